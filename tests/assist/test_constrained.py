"""A small model whose server holds it to a schema: its choices, its edits, and what follows them."""

import json
import sys

import pytest

from tests.support.mcp_server import entry, recorded
from tests.support.model_server import say
from tests.support.project import write, write_settings
from tui.core.events import TextDelta
from tui.core.messages import AssistantMessage, ToolMessage, UserMessage

ANSWER = say('{"name": "answer"}')
FARES = "CHILD_FARE = 4\n\n\ndef fare_for(age):\n    return CHILD_FARE if age < 12 else 9\n"


def pick(name, **arguments):
    return say(json.dumps({"name": name, "arguments": arguments}))


def code(text):
    return say(f"Here it is:\n```python\n{text}```\nThat should do it, I think.")


def choices(request):
    """The calls that a request's schema allows, by name."""
    calls = request["response_format"]["json_schema"]["schema"]["anyOf"]
    return {call["properties"]["name"]["const"]: call["properties"].get("arguments") for call in calls}


async def test_a_question_is_answered_in_plain_words_and_cannot_edit(start, small, project):
    small.script(pick("read_file", path="README.md"), ANSWER, say("Six."), ANSWER, say("Yes."))
    session = await start()
    await session.submit("How many berths are there?")
    await session.submit("Is that all?")

    assert [m.text for m in session.recorded(AssistantMessage)] == ["", "Six.", "Yes."]
    assert {"answer", "read_file", "run_command"} <= set(choices(small.requests[0]))
    assert not {"edit_file", "write_file", "task", "todo_write"} & set(choices(small.requests[0]))
    assert "response_format" not in small.requests[2]
    for before, after in zip(small.requests, small.requests[1:], strict=False):
        assert after["messages"][: len(before["messages"])] == before["messages"]


async def test_a_tool_that_brought_nothing_new_leaves_the_schema(start, small, project):
    small.script(pick("grep", pattern="berths"), pick("grep", pattern="berths = 6"), ANSWER, say("None."))
    await (await start()).submit("Where are the gulls?")
    assert ["grep" in choices(request) for request in small.requests[:3]] == [True, True, False]


async def test_a_command_that_is_denied_in_two_forms_leaves_the_schema(start, small, project):
    small.script(*(pick("run_command", command=f"fares --set {n}") for n in (5, 6)), ANSWER, say("No."))
    small.fallback = ANSWER
    session = await start()
    turn = session.submit("Change the child fare to 5")
    for _ in range(2):
        await session.choose("no")
    await turn
    assert ["run_command" in choices(request) for request in small.requests[:3]] == [True, True, False]
    assert "edit_file" in choices(small.requests[2]) and small.requests[0]["max_tokens"] == 1000


async def test_a_search_that_misses_gets_one_more_try(start, small, project):
    small.script(pick("grep", pattern="gulls"), pick("grep", pattern="gull"), say("Nowhere."))
    session = await start()
    await session.submit("Where are the gulls?")
    assert "grep" in choices(small.requests[1])
    assert [m.text for m in session.recorded(AssistantMessage)] == ["", "", "Nowhere."]


async def test_a_call_that_worked_is_not_made_twice(start, small, project):
    small.script(*[pick("run_command", command="date | tee -a booked")] * 2, say("Booked."))
    session = await start(mode="full-auto")
    await session.submit("Book a crossing")
    assert len((project / "booked").read_text().splitlines()) == 1
    assert session.recorded(AssistantMessage)[-1].text == "Booked."


async def test_an_answer_that_starts_as_a_call_is_asked_for_again(start, small, project):
    small.script(ANSWER, say('\n{"name": "answer", "arguments": {}}'), say('{"answer": "Six."}'))
    session = await start()
    await session.submit("How many berths are there?")
    assert "".join(event.text for event in session.events if isinstance(event, TextDelta)) == "Six."


@pytest.mark.parametrize(
    ("request_text", "edits"),
    [
        ("Commit it with the message: Raise the fare", False),
        ("Create a branch for bikes", False),
        ("Run the linter and correct the rest", True),
    ],
)
async def test_a_request_for_a_command_cannot_edit(start, small, project, request_text, edits):
    small.script(pick("run_command", command="true"), ANSWER, say("Done."))
    await (await start(mode="full-auto")).submit(request_text)
    assert ("edit_file" in choices(small.requests[0])) is edits


async def test_a_rewrite_of_a_file_in_another_encoding_is_told_so_and_keeps_its_bytes(start, small, project):
    (path := project / "harbour.toml").write_bytes("# 港口\nberths = 6\n".encode("gbk"))
    small.script(pick("edit_file", path="harbour.toml"), code("berths = 7\n"), ANSWER, say("Done."))
    await (await start()).submit("Set the berths to 7")
    assert "Not UTF-8" in small.requests[1]["messages"][-1]["content"].partition("Do not call a tool")[2]
    assert path.read_bytes() == "# 港口\nberths = 7\n".encode("gbk")


async def test_sed_becomes_an_edit(start, small, project):
    small.script(pick("run_command", command="sed -i 's/6/7/' harbour.toml"), code("berths = 7\n"))
    small.script(ANSWER, say("Done."))
    session = await start()
    await session.submit("Set the berths to 7")
    assert [message.name for message in session.recorded(ToolMessage)] == ["edit_file"]
    assert (project / "harbour.toml").read_text() == "berths = 7\n"


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
async def test_an_edit_is_written_in_a_fence_and_approved_as_any_other(start, small, project, ending):
    (path := project / "ferry/fares.py").write_text(FARES, newline=ending)
    small.script(pick("edit_file", path="ferry/fares.py"), code("CHILD_FARE = 5\n" + FARES[15:]))
    small.script(ANSWER, say("Raised."))
    session = await start(mode="ask")
    turn = session.submit("Raise the child fare to 5")
    await session.cards()
    assert path.read_text() == FARES
    await session.choose("yes")

    assert [change.path for change in (await turn).changed] == ["ferry/fares.py"]
    assert path.read_bytes() == FARES.replace("4", "5").replace("\n", ending).encode()
    assert "answer" not in choices(small.requests[0])


async def test_a_new_file_is_written_and_an_unfinished_one_is_not(start, small, project):
    small.script(pick("edit_file", path="ferry/bikes.py"), say("```python\nBIKE"), code("ferry/bikes.py\n"))
    small.script(pick("edit_file", path="ferry/bikes.py"), pick("edit_file"), code("BIKE_FARE = 2\n"))
    small.script(ANSWER, say("Done."))
    session = await start()
    await session.submit("Create ferry/bikes.py")
    assert [result.ok for result in session.results] == [False, True]
    assert (project / "ferry/bikes.py").read_text() == "BIKE_FARE = 2\n"


async def test_a_rewrite_that_does_not_parse_is_asked_for_again(start, small, project):
    small.script(pick("edit_file", path="ferry/fares.py"), code(FARES.replace("4", "(5")))
    small.script(code(FARES.replace("4", "5")), ANSWER, say("Raised."))
    session = await start()
    await session.submit("Raise the child fare to 5")
    assert len(session.results) == 1
    assert (project / "ferry/fares.py").read_text() == FARES.replace("4", "5")


async def test_many_matches_in_one_file_are_cut_to_a_few_and_their_count(start, small, project):
    write(project / "sailings.log", "late\n" * 40)
    small.script(pick("grep", pattern="late"), ANSWER, say("Forty."))
    await (await start()).submit("How many were late?")
    shown = small.requests[1]["messages"][-1]["content"]
    assert shown.count("sailings.log:") == 3 and "40 in all" in shown


async def test_an_edit_does_not_show_a_credential_file(start, small, project):
    write(project / ".env", "KEY=private\n")
    small.script(pick("edit_file", path=".env"), ANSWER, say("I cannot."), ANSWER, say("I cannot."))
    await (await start()).submit("Change the key")
    assert "private" not in json.dumps(small.requests)
    assert (project / ".env").read_text() == "KEY=private\n"


async def test_a_tool_that_is_not_listed_is_called_by_its_name(start, small, workspace, tmp_path):
    schema = {"type": "object", "properties": {"harbour": {"type": "string"}}, "required": ["harbour"]}
    tide = {"name": "tide_table", "description": "High and low tide.", "inputSchema": schema}
    write_settings(mcpServers={"sea": entry(tools=[tide], generate=400, record=tmp_path / "seen")})
    small.script(pick("mcp__sea__tide_table", harbour="Oban"), ANSWER, say("At noon."))
    await (await start(mode="full-auto")).submit("When is high tide in Oban?")
    assert choices(small.requests[0])["mcp__sea__tide_table"]["required"] == ["harbour"]
    assert [call["arguments"] for call in recorded(tmp_path / "seen", "tools/call")] == [{"harbour": "Oban"}]


async def test_a_server_that_ignores_the_schema_still_answers(start, small, project):
    small.script(say("There are six."))
    session = await start()
    assert (await session.submit("How many berths are there?")).status == "done"
    assert [m.text for m in session.recorded(AssistantMessage)] == ["There are six."]


async def test_done_with_nothing_changed_is_questioned_once(start, model_server, project):
    model_server.fallback = say("Done.")
    session = await start(assist="on")
    await session.submit("Raise the child fare to 5")
    assert len(model_server.requests) == 2
    assert "nothing has changed" in model_server.requests[1]["messages"][-1]["content"]


async def test_a_rename_is_followed_to_the_other_files(start, small, project):
    small.script(pick("edit_file", path="ferry/fares.py"), code(FARES.replace("fare_for", "fare_at")))
    small.script(ANSWER, say("Done."))
    session = await start()
    await session.submit("Rename fare_for to fare_at")
    assert "fare_for is still used in ferry/tickets.py" in session.recorded(UserMessage)[1].content


@pytest.mark.parametrize(
    ("path", "goes_on"), [("ferry/fares.py", False), ("README.md", False), ("ferry/tickets.py", True)]
)
async def test_after_an_edit_only_another_file_of_the_subject_is_edited(start, small, project, path, goes_on):
    small.script(pick("edit_file", path="ferry/fares.py"), code(FARES.replace("4", "5")))
    small.script(pick("edit_file", path=path), code("EXTRA = 1\n"))
    session = await start()
    await session.submit("Raise the child fare to 5")
    assert len(session.results) == 1 + goes_on


@pytest.fixture
def failing(project):
    write(project / "test_fares.py", "from ferry.fares import fare_for\n\nassert fare_for(12) == 4\n")
    write(project / "Makefile", f"test:\n\t{sys.executable} -B test_fares.py\n")


async def test_failing_tests_are_run_before_and_after_an_edit_of_the_code(start, small, project, failing):
    small.script(code(FARES.replace("<", "<=")), say("Fixed."))
    session = await start(allow=["run_command(make test)"])
    await session.submit("The tests fail, please fix that")
    assert [result.ok for result in session.results] == [False, True, True]
    assert "AssertionError" in small.requests[0]["messages"][-1]["content"]


async def test_a_repair_that_did_not_help_is_taken_back(start, small, project, failing):
    small.script(code(FARES.replace("9", "8")), code(FARES.replace("<", "<=")), say("Fixed."))
    await (await start(mode="full-auto")).submit("The tests fail, please fix that")
    assert FARES in small.requests[1]["messages"][-1]["content"]
    assert (project / "ferry/fares.py").read_text() == FARES.replace("<", "<=")


async def test_tests_are_not_run_unasked(start, small, project, failing):
    small.script(ANSWER, say("I may not run them."))
    session = await start()
    turn = session.submit("The tests fail, please fix that")
    card = await session.choose("no")
    await turn
    assert "make test" in card.body[0].text
    assert [result.summary for result in session.results] == ["denied"]
