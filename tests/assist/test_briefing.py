"""What goes with a small model's request."""

import pytest

from tests.support.mcp_server import entry
from tests.support.model_server import call
from tests.support.project import user_skills, write, write_settings, write_skill
from tui.core.messages import UserMessage
from tui.text.tokens import estimate


def added(session, number=0):
    """The labels of what assistance added to a message."""
    return [a.label for a in session.recorded(UserMessage)[number].attachments if a.automatic]


def sent(model_server):
    return "\n".join(message["content"] for message in model_server.requests[-1]["messages"])


async def test_files_are_listed_and_the_matching_one_is_shown_once(start, model_server, project):
    session = await start(assist="on")
    await session.submit("How many berths are there?")
    await session.submit("And are the berths enough?")
    assert (added(session), added(session, 1)) == (["list of 4 files", "harbour.toml:1-1"], [])
    assert "ferry/tickets.py" in sent(model_server) and "CHILD_FARE" not in sent(model_server)
    first, second = (request["messages"] for request in model_server.requests)
    assert second[: len(first)] == first


async def test_a_long_file_shows_the_part_that_defines_the_name(start, model_server, workspace):
    filler = "".join(f"def step_{n}(x):\n    return x + {n}\n\n\n" for n in range(200))
    write(workspace / "steps.py", f"{filler}def moor_boat():\n    return 'rope'\n\n\n{filler}")
    session = await start(assist="on")
    await session.submit("What does moor_boat return?")
    assert added(session)[-1] == "steps.py:801-802 moor_boat"
    assert "'rope'" in sent(model_server) and "step_100" not in sent(model_server)


async def test_a_definition_brings_the_constants_that_it_uses(start, model_server, project):
    write(project / "ferry/desk.py", "from ferry.limits import *\n\n\ndef sell(n):\n    return n < MOST\n")
    write(project / "ferry/limits.py", "MOST = 40\nLEAST = 1\n")
    await (await start(assist="on")).submit("What does sell do?")
    assert "MOST = 40" in sent(model_server) and "LEAST" not in sent(model_server)


async def test_a_follow_up_shows_the_place_that_was_just_edited(start, model_server, project):
    model_server.script(call("edit_file", path="ferry/fares.py", old="else 9", new="else 8"))
    session = await start(assist="on")
    await session.submit("Adults pay 8")
    await session.submit("make it 22")
    assert "ferry/fares.py:4-5 fare_for" in added(session, 1)


@pytest.mark.parametrize(
    "saved",
    [
        b"\xef\xbb\xbfberths = 6\n",
        b"x = 1\r\nberths = 6\r\n",
        b"\n\nBERTHS = 6",
        "berths = 6".encode("utf-16"),
    ],
)
async def test_a_file_is_found_however_it_was_saved(start, model_server, workspace, saved):
    (workspace / "harbour.ini").write_bytes(saved)
    await (await start(assist="on")).submit("How many berths are there?")
    assert "berths = 6" in sent(model_server).lower()
    assert "\r" not in sent(model_server) and "\ufeff" not in sent(model_server)


async def test_nothing_is_shown_that_read_file_would_ask_for(start, model_server, project, tmp_path):
    write(project / ".env", "BERTHS_KEY=private-1\n")
    write(project / "id_rsa", "berths private-2\n")
    (project / "berths.txt").symlink_to(write(tmp_path / "outside.txt", "berths private-3\n"))
    (project / "berths.cfg").symlink_to(project / ".env")
    write_skill(project / ".agents/skills", "berths", "berths private-4")
    session = await start(assist="on", no_skills=True)
    await session.submit("How many berths are in .env, id_rsa, berths.txt and berths.cfg?")
    assert "private-" not in sent(model_server)


async def test_it_fits_a_small_window_in_a_large_project(start, model_server, workspace):
    for number in range(100):
        write(workspace / f"deck{number % 9}/cabin_{number}.py", f"cabin_size = {number}\n" * 40)
    session = await start(assist="on", context_window=4096)
    assert (await session.submit("What is cabin_size?")).status == "done"
    assert "cabin_size = " in sent(model_server) and estimate(sent(model_server)) < 2048


async def test_the_skill_that_matches_is_loaded(start, model_server, workspace):
    write_skill(user_skills(), "refunds", "Refunds go to desk Puffin.", "How to refund a ticket.")
    write_skill(user_skills(), "weather", "Stay in above force 8.", "When storms cancel a crossing.")
    session = await start(assist="on")
    await session.submit("Good morning")
    await session.submit("Who can refund my ticket?")
    assert (added(session), added(session, 1)) == ([], ["skill refunds"])
    assert [load.skill for load in session.recorded(UserMessage)[1].loads] == ["refunds"]
    assert "Puffin" in sent(model_server) and "force 8" not in sent(model_server)


async def test_the_matching_tool_among_many_is_named(start, model_server, workspace):
    tide = {"name": "tide_table", "description": "High and low tide at a harbour."}
    write_settings(mcpServers={"sea": entry(tools=[tide], generate=200)})
    session = await start(assist="on")
    await session.submit("When is high tide?")
    assert added(session) == ["tool mcp__sea__tide_table"]
    assert "High and low tide" in sent(model_server)
