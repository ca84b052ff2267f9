"""Skills and queries that other people wrote."""

import json
import tarfile

import pytest
import yaml

from tests.benchmarks.skill_search import EVERYDAY, SMALL_TALK, install, install_real, measure
from tests.support.skill_files import all_pages, begin_turn, page_text
from tui.text.tokens import estimate

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("window", [32768, 4096])
async def test_every_real_skill_and_bundled_file_can_be_read_whole(window, test_data, mine, library):
    with tarfile.open(test_data / "real-skills.tar.gz") as archive:
        archive.extractall(mine, filter="data")
    skills = library()
    turn = begin_turn(skills, window)
    assert len(skills.listing()) == 193
    assert {info.status for info in skills.listing()} == {"ready"}

    async def read(**arguments):
        results = await all_pages(turn, budget=window // 4, **arguments)
        assert all(estimate(result.content) <= window // 4 for result in results)
        assert max(len(result.content) for result in results) <= (12_000 if "resource" in arguments else 6000)
        return "".join(map(page_text, results))

    files = 0
    for info in skills.listing():
        front, _, body = info.path.read_text().removeprefix("---\n").partition("\n---\n")
        assert info.description == " ".join(yaml.safe_load(front)["description"].split())
        assert await read(name=info.name) == body.strip("\n")
        for path in info.path.parent.rglob("*"):
            if path.is_file() and path != info.path:
                files += 1
                resource = str(path.relative_to(info.path.parent))
                assert await read(name=info.name, resource=resource) == path.read_text()
    assert files == 241


async def test_search_and_hints_find_the_right_skill_often_enough(test_data, tmp_path):
    data = json.loads((test_data / "tool-search.json").read_text())
    turn = install(data["tools"], tmp_path)
    figures = await measure(turn, data["queries"])
    assert figures.in_five >= 0.71
    assert figures.hinted >= 0.25
    assert figures.hint_right >= 0.5
    assert [text for text in SMALL_TALK if turn.hints(text, None)] == []


async def test_meaning_finds_more_with_few_false_hints(test_data, tmp_path, load_meaning):
    data = json.loads((test_data / "tool-search.json").read_text())
    figures = await measure(install(data["tools"], tmp_path, load_meaning()), data["queries"])
    assert figures.in_five >= 0.82
    assert figures.hinted >= 0.5 and figures.hint_right >= 0.75
    turn = install_real(test_data, tmp_path / "real", load_meaning())
    assert [text for text in SMALL_TALK if turn.hints(text, None)] == []
    assert sum(bool(turn.hints(text, None)) for text in EVERYDAY) <= len(EVERYDAY) // 10


def test_real_skills_are_hinted_for_their_topic_and_seldom_for_everyday_requests(test_data, tmp_path):
    turn = install_real(test_data, tmp_path)
    assert [text for text in SMALL_TALK if turn.hints(text, None)] == []
    assert sum(bool(turn.hints(text, None)) for text in EVERYDAY) <= len(EVERYDAY) // 10
    for text, name in [
        ("write a helm chart for this service", "helm-chart-scaffolding"),
        ("add stripe checkout", "stripe-integration"),
        ("optimize this slow sql query", "sql-optimization-patterns"),
    ]:
        assert name in turn.hints(text, None)[0]
