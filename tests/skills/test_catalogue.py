"""Level 1: what the model is told of, what that costs, and how the rest stay reachable."""

import json
from dataclasses import asdict

import pytest

from tests.support.project import write, write_skill
from tests.support.skill_files import begin_turn, call_skill
from tui.core.errors import ToolError
from tui.core.tool import Contribution
from tui.text.tokens import estimate

LONG = "Turns rough notes into a tidy report with sections and a summary. " * 8


def fill(folder, numbers, description=LONG):
    for number in numbers:
        write_skill(folder, f"filler-{number:04}", description=description)


def cost(offer):
    return estimate(offer.section + json.dumps(asdict(offer.tools[0].spec)))


def test_with_no_usable_skill_nothing_is_offered(project, mine, library):
    write_skill(project, "untrusted")
    write_skill(mine, "manual", front="disable-model-invocation: true\nautoAttach: '*.py'\n")
    write_skill(mine, "off")
    write(mine / "broken.md", "No front matter.")
    turn = begin_turn(library(disabled_skills=("off",)))
    assert (turn.offer, turn.hints("helps with manual", "a.py")) == (Contribution(), [])


def test_a_thousand_skills_cost_about_as_much_as_twelve(mine, library):
    fill(mine, range(12))
    few = begin_turn(library()).offer
    fill(mine, range(12, 1000))
    many = begin_turn(library()).offer
    assert cost(many) - cost(few) <= 100
    assert len(few.costs) == len(many.costs) == 12
    assert max(len(few.section), len(many.section)) <= 2400
    assert "988 more" in many.section
    assert ["query" in offer.tools[0].spec.parameters["properties"] for offer in (few, many)] == [False, True]


def test_short_descriptions_leave_room_for_long_ones(mine, library):
    fill(mine, range(10), "Short.")
    fill(mine, [10], LONG)
    fill(mine, [11], LONG * 4)
    section = begin_turn(library()).offer.section
    assert section.count(": Short.\n") == 10
    assert f"filler-0010: {LONG.strip()}\n" in section
    assert section.endswith("…")
    assert 2350 < len(section) <= 2400


@pytest.mark.parametrize(
    "description", [LONG, "把零散的笔记整理成有章节和摘要的报告。" * 20], ids=["en", "zh"]
)
@pytest.mark.parametrize("window", [512, 2048, 4096])
async def test_a_small_window_shrinks_it_and_every_skill_stays_reachable(description, window, mine, library):
    fill(mine, range(12), description)
    turn = begin_turn(library(), window)
    assert estimate(turn.offer.section) <= window // 10
    assert "a tenth" in turn.notices[0]
    assert ("query" in turn.offer.tools[0].spec.parameters["properties"]) == (len(turn.offer.costs) < 12)
    assert "Follow these steps." in (await call_skill(turn, name="filler-0011")).content


def test_matches_of_the_open_file_lead_then_source_and_name(project, mine, library):
    write_skill(mine, "zz-python", front="autoAttach: src/**/*.{py,pyi}\n")
    write_skill(mine, "aa")
    write_skill(project, "yy")
    write_skill(project, "xx")
    offer = begin_turn(library(trusted=True), open_file="src/a/b.py").offer
    assert list(offer.costs) == ["zz-python", "xx", "yy", "aa"]
    starts = [line.partition(":")[0] for line in offer.section.splitlines()[2:]]
    assert starts[1].startswith("These are project")
    assert starts[4] == "These are the user's"


@pytest.mark.parametrize(
    ("glob", "matched"),
    [("*.py", ["a.py"]), ("**/*.py", ["a.py", "src/a.py"]), ("src/", ["src/a.py"]), ("./a.py", ["a.py"])],
)
def test_globs_start_at_the_workspace(glob, matched, mine, library):
    write_skill(mine, "python", front=f"autoAttach: {glob}\n")
    turn = begin_turn(library())
    assert [name for name in ("a.py", "src/a.py") if turn.hints("go on", name)] == matched


def test_it_stays_put_while_later_matches_arrive_as_hints(workspace, mine, library):
    fill(mine, range(12))
    write_skill(mine, "python", front="autoAttach: ['**/*.py', '!vendor/**']\n")
    write_skill(mine, "wild", front="autoAttach: '" + "{a,b}" * 30 + "'\n")
    skills = library()
    first = begin_turn(skills, rebuild=True).offer
    write_skill(mine, "filler-0000", description=LONG, body="Edited steps.")
    skills.refresh()
    later = begin_turn(skills, open_file="a.py")
    assert (later.offer.section, later.offer.tools[0].spec) == (first.section, first.tools[0].spec)
    assert later.hints("go on", "src/a.py") == ["Skills for src/a.py: python"]
    assert later.hints("go on", str(workspace / "a.py")) != []
    assert [later.hints("go on", name) for name in ("a.md", "../a.py", "vendor/a.py", None)] == [[]] * 4

    assert "python" in begin_turn(skills, open_file="a.py", rebuild=True).offer.costs
    write_skill(mine, "added")
    skills.refresh()
    assert "added" in begin_turn(skills).offer.costs


async def test_unlisted_skills_are_found_and_hinted_but_a_manual_one_never(mine, library):
    fill(mine, range(12))
    write_skill(mine, "zebra-care", description="Feed and groom zebras.")
    write_skill(mine, "zh", description="把文档翻译成英文")
    write_skill(
        mine,
        "zebra-sale",
        description="Sell a groomed zebra.",
        body="Haggle.",
        front="disableModelInvocation: yes\n",
    )
    turn = begin_turn(library())
    assert turn.hints("How do I groom my zebra?", None) == ["Skills that may help: zebra-care"]
    assert turn.hints("请帮我翻译这份文档", None) == ["Skills that may help: zh"]
    assert turn.hints("Tidy my rough notes into a report", None) == []
    found = await call_skill(turn, query="sell zebra")
    assert found.content.splitlines()[1:] == ["- zebra-care: Feed and groom zebras."]
    assert len((await call_skill(turn, query="tidy report")).content.splitlines()) == 1 + 5
    with pytest.raises(ToolError, match=r"no skill zebra-sale. Nearest: zebra-care\.$"):
        await call_skill(turn, name="zebra-sale")
    assert "Haggle." in turn.invoke("zebra-sale", "", 1000).text
