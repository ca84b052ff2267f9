"""Guided steps with a model that errs: what is asked, what lands, and what the user is told."""

import json

import pytest

from tests.support.guided import DONE, FARE_FOR, FARES, SECRET, answer, calls, code, edit, pick, question
from tests.support.mcp_server import entry, recorded
from tests.support.model_server import hold, say
from tests.support.project import user_skills, write, write_settings, write_skill
from tests.support.waiting import until
from tui.core.events import TextDelta
from tui.core.messages import AssistantMessage
from tui.text.tokens import estimate


async def test_a_question_is_answered_from_a_definition_and_its_constant(start, small, project):
    small.script(*question("What does fare_for charge a child?"), DONE, say("Four."))
    session = await start()
    end = await session.submit("¿cuánto paga un niño?")
    assert FARE_FOR in small.requests[2]["messages"][-1]["content"]
    assert "CHILD_FARE = 4" in small.requests[2]["messages"][-1]["content"]
    assert (answer(session), end.report, set(calls(session))) == ("Four.", "", {"read_file"})
    assert "".join(event.text for event in session.events if isinstance(event, TextDelta)) == "Four."


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
async def test_a_value_is_picked_written_and_approved_as_any_edit(start, small, fares, ending):
    fares.write_text(FARES, newline=ending)
    small.script(
        *edit("set: Set the child fare to 5."), pick(line="CHILD_FARE = 4"), code("CHILD_FARE = 5\n"), DONE
    )
    session = await start(mode="ask")
    turn = session.submit("Raise the child fare to 5")
    await session.cards()
    assert fares.read_text() == FARES
    await session.choose("yes")

    assert (await turn).report == "The tests were not run after the last change."
    assert fares.read_bytes() == FARES.replace("4", "5").replace("\n", ending).encode()
    assert answer(session) == "Changed ferry/fares.py (+1 -1)."
    assert "Place: ferry/fares.py:1-1" in session.recorded(AssistantMessage)[0].reasoning


@pytest.mark.parametrize("label", ["bike: 2,", "tolls.py: bike: 2,"])
async def test_a_quoted_key_is_picked_without_its_quotes(start, small, project, label):
    tolls = write(project / "tolls.py", 'TOLLS = {\n    "bike": 2,\n    "car": 7,\n}\n')
    small.script(*edit("set: Set the bike toll to 3."), pick(line=label), code('    "bike": 3,\n'), DONE)
    await (await start()).submit("Bikes pay a toll of 3")
    assert tolls.read_text() == 'TOLLS = {\n    "bike": 3,\n    "car": 7,\n}\n'
    assert "line*" not in small.requests[3]["grammar"]


@pytest.mark.parametrize(("too", "other"), [("yes", 30), ("no", 10)])
async def test_the_model_is_asked_about_a_second_copy_of_a_default(start, small, project, too, other):
    first = write(project / "options.py", 'OPTIONS = {\n    "timeout": 10,\n}\n')
    second = write(project / "radio.py", "class Radio:\n    def __init__(self):\n        self.timeout = 10\n")
    small.script(*edit("set: Set the timeout to 30."), pick(line="timeout: 10,"), pick(too=too))
    small.script(*[code("self.timeout = 30\n")] * (too == "yes"), code('"timeout": 30,\n'), DONE)
    await (await start()).submit("Wait 30 before a timeout")
    assert '"timeout": 30' in first.read_text() and f"timeout = {other}" in second.read_text()


@pytest.mark.parametrize(
    "versions", [("1.10", "1.9", "1.2"), ("1.2", "1.9", "1.10")], ids=["falling", "rising"]
)
async def test_an_entry_goes_into_the_named_document_by_its_number(start, small, project, versions):
    entries = [f"## {version}\n\n- Work on {version}.\n" for version in versions]
    log = write(project / "CHANGES.md", "\n".join(["# Changes\n", entries[0], entries[2]]))
    small.script(*edit("add: Add 1.9 to the changelog: fare_for."), pick(place="CHANGES.md Changes"))
    small.script(say(f"```md\n{entries[1]}```"), DONE)
    await (await start()).submit("the changelog lacks 1.9, which mended fare_for")
    assert log.read_text() == "\n".join(["# Changes\n", *entries])


async def test_gits_work_is_not_done_by_edits(start, small, project):
    small.script(say("terminal"), say("add: Add the readme.\nset: Set the commit message."), pick(by="git"))
    small.script(code("git --version\n"), DONE, say("Done."))
    session = await start(mode="full-auto")
    await session.submit("commit the readme")
    assert calls(session) == ["run_command"]


async def test_a_secret_is_masked_in_each_step_and_stays_in_its_file(start, small, project):
    text = f'def sign_in():\n    password = "{SECRET}"\n    return connect(password, tries=1)\n'
    path = write(project / "login.py", text)

    def rewrite(request):
        shown = request["messages"][-1]["content"].partition("```py\n")[2].partition("```")[0]
        return code(shown.replace("tries=1", "tries=2").replace("sign_in()", "sign_in(user)"))

    small.script(*edit("change: Alter sign_in."))
    small.fallback = lambda request: rewrite(request) if len(small.requests) == 3 else DONE
    session = await start()
    await session.submit("sign_in should take a user and try twice")
    assert path.read_text() == text.replace("tries=1", "tries=2").replace("sign_in()", "sign_in(user)")
    assert SECRET not in json.dumps(small.requests) + repr(session.recorded(AssistantMessage))


async def test_a_secret_that_the_user_typed_can_be_written(start, small, project):
    path = write(project / "login.py", 'API_TOKEN = ""\n')
    small.script(*edit("set: Set API_TOKEN."), pick(line='API_TOKEN = ""'), code(f'API_TOKEN = "{SECRET}"\n'))
    await (await start()).submit(f"set API_TOKEN={SECRET}")
    assert SECRET in small.requests[3]["messages"][-1]["content"] and SECRET in path.read_text()


async def test_a_denied_edit_ends_the_work(start, small, fares):
    small.script(*edit("change: Alter fare_for."), code(FARE_FOR.replace("9", "8")))
    session = await start(mode="ask")
    turn = session.submit("Adults pay 8")
    await session.choose("no")
    assert (await turn).status == "done"
    assert fares.read_text() == FARES and "I stopped there" in answer(session) and len(small.requests) == 3


@pytest.mark.parametrize(
    "reply",
    [
        say("", reasoning='{"line": "CHILD_FARE = 4"}'),
        say('```json\n{"line": "CHILD_FARE = 4"}\n```'),
        say("I would change CHILD_FARE = 4, since that is the fare."),
    ],
    ids=["as reasoning", "in a fence", "in words"],
)
async def test_a_choice_is_read_wherever_it_comes(start, small, fares, reply):
    small.script(*edit("set: Set the child fare to 5."), reply, code("CHILD_FARE = 5\n"), DONE)
    await (await start()).submit("Raise the child fare to 5")
    assert fares.read_text() == FARES.replace("4", "5")


@pytest.mark.parametrize(("choice", "left"), [("keep", "    log(age)\n"), ("delete", "")])
async def test_the_model_is_asked_about_lines_that_it_left_out(start, small, fares, choice, left):
    fares.write_text(FARE_FOR.replace(":\n", ":\n    log(age)\n"))
    small.script(*edit("change: Alter fare_for."), code(FARE_FOR.replace("9", "8")), pick(lines=choice), DONE)
    await (await start()).submit("Adults pay 8")
    assert "log(age)" in small.requests[3]["messages"][-1]["content"]
    assert fares.read_text() == FARE_FOR.replace("9", "8").replace(":\n", f":\n{left}")


async def test_an_unclear_answer_about_left_out_lines_deletes_nothing(start, small, fares):
    fares.write_text(text := FARE_FOR.replace(":\n", ":\n    log(age)\n"))
    small.script(*edit("change: Alter fare_for."), code(FARE_FOR), say("I would not delete them, keep."))
    await (await start()).submit("Adults pay 8")
    assert fares.read_text() == text


async def test_a_reply_for_one_line_cannot_delete_the_function_around_it(start, small, fares):
    fares.write_text(text := "def fares():\n    child = 4\n    adult = 9\n    return child, adult\n")
    small.script(*edit("set: Set the child fare to 5."), pick(line="child = 4"))
    small.script(code("def fares():\n    child = 5\n"), pick(lines="delete"), code("child = 5\n"), DONE)
    await (await start()).submit("Children pay 5")
    assert fares.read_text() == text.replace("4", "5")


async def test_an_overload_stands_beside_the_old_method(start, small, workspace):
    one, two = "  int add(int a) { return a; }\n", "  int add(int a, int b) { return a + b; }\n"
    path = write(workspace / "Sum.java", f"class Sum {{\n{one}}}\n")
    small.script(*edit("add: Add an overload of Sum.add."), *[code(two), pick(lines="keep")] * 2, DONE)
    await (await start()).submit("add should take two as well")
    assert path.read_text() == f"class Sum {{\n{one}\n{two}}}\n"


async def test_a_change_of_blanks_alone_lands_if_it_is_meant(start, small, fares):
    fares.write_text(FARE_FOR.replace("\n", "  \n"))
    small.script(*edit("change: Tidy fare_for."), code(FARE_FOR), pick(lines="delete"), DONE)
    await (await start()).submit("Strip the trailing spaces")
    assert fares.read_text() == FARE_FOR


async def test_what_a_model_says_after_markdown_is_not_written(start, small, project):
    text = "# Bikes\n\n```sh\nring\n```\n\n```\nbell\n```\n"
    reply = say(f"```md\n{text}```\nThen run:\n```sh\nls\n```")
    small.script(*edit("add: Create it."), reply, DONE)
    await (await start()).submit("Write BIKES.md")
    assert (project / "BIKES.md").read_text() == text


async def test_a_word_with_a_dot_becomes_no_file_unasked(start, small, project):
    small.script(*edit("add: Add example.com to the hosts."), pick(file="an existing file"))
    await (await start()).submit("Add example.com to the hosts")
    assert not (project / "example.com").exists() and "Write the whole" not in json.dumps(small.requests)


async def test_a_message_during_a_step_repeats_nothing_and_holds_the_later_steps_back(start, small, project):
    small.script(
        *edit("run: Tick.\nchange: Alter fare_for."), writing := hold("```\necho x >> ticks\n", "```")
    )
    small.script(*question("Is it done?"), DONE, say("It is."))
    session = await start(mode="full-auto")
    turn = session.submit("Tick, then let adults pay 8")
    await until(writing.reached.is_set)
    session.submit("Leave the fare. Is it done?")
    writing.release()
    assert (await turn).status == "done"
    assert (project / "ticks").read_text() == "x\n" and (project / "ferry/fares.py").read_text() == FARES


async def test_a_repair_is_not_left_half_tried_at_the_limit_of_steps(start, small, fares, tested):
    tested("fare_for(12) == 4")
    small.script(*edit("failing: Get the tests to pass."))
    small.fallback = lambda _: code(FARE_FOR.replace("9", str(100 + len(small.requests))))
    assert (await (await start(mode="full-auto", max_steps=4)).submit("ci ist rot")).status == "done"
    assert fares.read_text() == FARES


async def test_every_request_fits_a_small_window(start, small, project):
    write(project / "long.py", "".join(f"def step_{n}(x):\n    return x + {n}\n\n\n" for n in range(900)))
    small.script(*question("What is in long.py:1-3000?"), DONE, say("Steps."))
    await (await start(context_window=4096)).submit("What is in @long.py?")
    assert "def step_0" in small.requests[-1]["messages"][-1]["content"]
    assert max(estimate(json.dumps(request["messages"])) for request in small.requests) < 3500


async def test_a_new_definition_in_place_of_an_old_one_is_added_if_the_old_is_to_stay(start, small, fares):
    bike = FARE_FOR.replace("fare_for", "bike_fare")
    small.script(*edit("change: Do as fare_for does."), code(bike), pick(lines="keep"), DONE)
    await (await start()).submit("The same for bikes")
    assert fares.read_text() == f"{FARES}\n\n{bike}"


@pytest.mark.parametrize(
    "bad", [FARE_FOR.replace("9", "(8"), FARE_FOR + FARE_FOR.replace("9", "8")], ids=["syntax", "doubled"]
)
async def test_code_that_does_harm_is_never_written(start, small, fares, bad):
    small.script(*edit("change: Alter fare_for."), code(bad), code(FARE_FOR.replace("9", "8")), DONE)
    session = await start()
    await session.submit("Adults pay 8")
    assert calls(session) == ["edit_file"] and fares.read_text() == FARES.replace("9", "8")
    assert [request["temperature"] for request in small.requests[2:4]] == [0, 0.7]


@pytest.mark.parametrize("second", [FARE_FOR.replace("9", "8"), FARE_FOR], ids=["code", "no more"])
async def test_a_change_of_comments_alone_gets_a_second_try(start, small, fares, second):
    remark = FARE_FOR.replace(":\n", ':\n    """Adults pay 8."""\n').replace("9\n", "9  # now 8\n")
    small.script(*edit("change: Alter fare_for."), code(remark), code(second), DONE)
    await (await start()).submit("Adults pay 8")
    assert fares.read_text() == FARES.replace(FARE_FOR, remark if second == FARE_FOR else second)


async def test_a_step_that_is_planned_twice_is_made_once(start, small, fares):
    small.script(
        *edit("change: Alter fare_for.\nchange: So: Alter fare_for."), code(FARE_FOR.replace("9", "8"))
    )
    await (await start()).submit("Adults pay 8")
    assert len(small.requests) == 4 and fares.read_text() == FARES.replace("9", "8")


async def test_a_line_without_end_is_cut_off(start, small, fares):
    endless = hold("```\n" + "".join(f"fare{n * 7919 % 10007}" for n in range(600)))
    small.script(*edit("change: Alter fare_for."), endless, code(FARE_FOR.replace("9", "8")), DONE)
    await (await start()).submit("Adults pay 8")
    assert fares.read_text() == FARES.replace("9", "8")


BODY = "    total = count(age)\n    total += extras(age)\n    log_the(total)\n    return rounded(total)\n"


@pytest.mark.parametrize(
    "text",
    ["".join(f"def fare_number_{n}(age):\n{BODY}" for n in range(15)), BODY * 5],
    ids=["functions", "lines"],
)
async def test_code_that_goes_in_circles_is_cut_off(start, small, fares, text):
    endless = hold(f"```\n{text}")
    small.script(*edit("change: Alter fare_for."), endless, code(FARE_FOR.replace("9", "8")), DONE)
    await (await start()).submit("Adults pay 8")
    assert fares.read_text() == FARES.replace("9", "8")


async def test_a_model_that_asks_for_more_and_talks_on_leaves_its_edit_alone(start, small, fares):
    small.script(*edit("change: Alter fare_for."), code(FARE_FOR.replace("9", "8")), say("MORE.\n\nTo do so"))
    await (await start()).submit("Adults pay 8")
    assert len(small.requests) == 4


async def test_a_model_goes_on_only_if_it_also_denies_being_done(start, small, fares):
    small.script(
        *edit("change: Alter fare_for."), code(FARE_FOR.replace("9", "8")), say("MORE"), pick(done="yes")
    )
    session = await start()
    await session.submit("Adults pay 8")
    assert len(small.requests) == 5 and answer(session) == "Changed ferry/fares.py (+1 -1)."


async def test_what_the_model_took_for_a_question_leads_to_no_edit(start, small, fares):
    small.script(*question("What is fare_for?"), say("MORE"), pick(done="no"), say("fix: Alter fare_for."))
    session = await start()
    await session.submit("What is fare_for?")
    assert "was not made" in session.recorded(AssistantMessage)[-1].reasoning
    assert "code block" not in json.dumps(small.requests)


@pytest.mark.parametrize(("step", "fare"), [("change: Alter fare_for.", "8"), ("question: Is it 8?", "9")])
async def test_a_question_that_asks_nothing_is_read_once_more(start, small, fares, step, fare):
    small.script(*question("Adults should pay 8."), say(step), code(FARE_FOR.replace("9", "8")), DONE)
    await (await start()).submit("adults shouldnt pay more than 8")
    assert fares.read_text() == FARES.replace("9", fare)


async def test_code_is_shown_in_place_of_the_long_comment_that_matched(start, small, project):
    comment = "".join(f"# Note {n} on which cabins count as luxurious.\n" for n in range(70))
    write(project / "cabins.rb", f"{comment}def suite?\n  deck > 41\nend\n")
    small.script(*question("Which cabins are luxurious?"), DONE, say("Those above 41."))
    await (await start()).submit("Which cabins are luxurious?")
    assert "deck > 41" in small.requests[-1]["messages"][-1]["content"]


async def test_a_lost_model_stops_and_names_the_places(start, small, fares):
    small.script(*edit("change: Alter the fare."))
    small.fallback = say("Hm.")
    session = await start()
    assert (await session.submit("Make it nicer")).report == "No file was changed."
    assert answer(session).startswith("Not done: Alter the fare.")
    assert "ferry/fares.py:4-5 fare_for" in answer(session) and len(small.requests) < 10


async def test_an_edit_that_breaks_a_test_is_taken_back_and_sampled_again(start, small, fares, tested):
    tested("fare_for(3) == 4")
    bad, good = "def fare_for(age):\n    return 8\n", FARE_FOR.replace("9", "8")
    small.script(*edit("change: Alter fare_for."), code(bad), code(good), DONE)
    end = await (await start(mode="full-auto")).submit("Adults pay 8")
    assert "AssertionError" in small.requests[3]["messages"][-1]["content"]
    assert (fares.read_text(), end.report) == (FARES.replace("9", "8"), "The tests pass (make test).")


async def test_an_edit_that_the_model_stands_by_stays_and_is_reported(start, small, fares, tested):
    tested("fare_for(30) == 9")
    small.script(*edit("change: Alter fare_for."), *[code(FARE_FOR.replace("9", "8"))] * 2, DONE)
    end = await (await start(mode="full-auto")).submit("Adults pay 8")
    assert fares.read_text() == FARES.replace("9", "8")
    assert end.report == "The tests fail (make test): 1 failure. They passed before the change."


async def test_tests_that_would_need_a_card_are_not_run_after_an_edit(start, small, fares, tested):
    tested("fare_for(30) == 9")
    small.script(*edit("change: Alter fare_for."), code(FARE_FOR.replace("9", "8")), DONE)
    session = await start()
    assert (await session.submit("Adults pay 8")).report == "The tests were not run after the last change."
    assert calls(session) == ["edit_file"]


async def test_a_repair_keeps_only_the_try_that_helps(start, small, fares, tested):
    tested("fare_for(12) == 4")
    line = "    return CHILD_FARE if age <= 12 else 9\n"
    small.script(*edit("failing: Get the tests to pass."), code(FARE_FOR.replace("9", "8")), code(line), DONE)
    end = await (await start(mode="full-auto")).submit("ci ist rot")
    assert (fares.read_text(), end.report) == (FARES.replace("<", "<="), "The tests pass (make test).")
    assert "age < 12" not in small.requests[3]["messages"][-1]["content"]


async def test_a_repair_that_fails_leaves_the_files_as_they_were(start, small, fares, tested):
    tested("fare_for(12) == 4")
    small.script(*edit("failing: Get the tests to pass."), code(FARE_FOR.replace("9", "8")))
    small.fallback = say("Hm.")
    end = await (await start(mode="full-auto")).submit("ci ist rot")
    assert fares.read_text() == FARES
    assert end.report == "No file was changed. The tests fail (make test): 1 failure."


async def test_a_follow_up_can_take_the_last_turn_back(start, small, fares):
    small.script(*edit("change: Alter fare_for."), code(FARE_FOR.replace("9", "8")), DONE)
    small.script(*edit("undo: Take it back."), DONE)
    session = await start()
    await session.submit("Adults pay 8")
    await session.submit("no, revert that")
    planning = [message["content"] for message in small.requests[5]["messages"][-3:]]
    assert planning == ["Adults pay 8", "change: Alter fare_for.", "no, revert that"]
    assert fares.read_text() == FARES


async def test_a_follow_up_knows_only_the_try_that_stayed(start, small, fares, tested):
    tested("fare_for(3) == 4")
    bad, good = "def fare_for(age):\n    return 77\n", FARE_FOR.replace("9", "8")
    small.script(*edit("change: Alter fare_for."), code(bad), code(good), DONE)
    small.script(*edit("change: Alter fare_for."), code(FARE_FOR.replace("9", "7")), DONE)
    session = await start(mode="full-auto")
    await session.submit("Adults pay 8")
    await session.submit("one less")
    asked = small.requests[7]["messages"][-1]["content"]
    assert "to:\n    return CHILD_FARE if age < 12 else 8" in asked and "77" not in asked


async def test_a_follow_up_on_a_class_goes_to_the_method_that_was_just_written(start, small, project):
    boat = write(project / "boat.py", "class Boat:\n    def sail(self):\n        return 1\n")
    method = "    def is_full(self):\n        return self.load > 9\n"
    small.script(*edit("add: Add is_full to Boat."), code(method), DONE)
    small.script(*edit("change: Count nine in Boat."), code(method.replace(">", ">=")), DONE)
    session = await start()
    await session.submit("Boat needs is_full")
    await session.submit("nine should count too")
    assert boat.read_text().endswith(f"return 1\n\n{method.replace('>', '>=')}")
    assert "def sail" not in small.requests[6]["messages"][-1]["content"]


async def test_a_follow_up_starts_from_the_place_of_the_turn_before(start, small, project):
    small.script(*question("How many berths?"), DONE, say("Six."))
    small.script(*edit("set: Set it to 22."), pick(line="berths = 6"), code("berths = 22\n"), DONE)
    session = await start()
    await session.submit("How many berths?")
    await session.submit("make it 22")
    assert (project / "harbour.toml").read_text() == "berths = 22\n"


async def test_a_traceback_leads_to_its_innermost_frame(start, small, fares):
    frames = 'File "/app/ferry/tickets.py", line 5, in price\nFile "/app/ferry/fares.py", line 5, in fare_for'
    small.script(*edit("fix: Fix the TypeError."), code(FARE_FOR.replace("age <", "int(age) <")), DONE)
    await (await start()).submit(f"Traceback (most recent call last):\n{frames}\nTypeError")
    assert "int(age)" in fares.read_text()


async def test_a_rename_needs_only_the_names(start, small, project):
    small.script(*edit("rename: Rename it."), pick(old="fare_for", new="fare_at"), DONE)
    end = await (await start()).submit("fare_for should be fare_at")
    assert [change.path for change in end.changed] == ["ferry/fares.py", "ferry/tickets.py"]


async def test_a_new_file_is_written_once_it_is_whole(start, small, project):
    small.script(*edit("add: Create it."), say("```python\nBIKE"), code("BIKE_FARE = 2\n"), DONE)
    await (await start()).submit("Create ferry/bikes.py")
    assert (project / "ferry/bikes.py").read_text() == "BIKE_FARE = 2\n"


async def test_no_step_shows_a_file_that_read_file_would_ask_for(start, small, project):
    write(project / ".env", "KEY=private\n")
    write(project / "vault/key.py", "KEY = 'private'\n")
    small.script(*edit("change: .env:1\nset: Set KEY in vault/key.py:1\nquestion: What is KEY in .env:1-1?"))
    await (await start(deny=["read_file(vault/**)"])).submit("Change the KEY")
    assert len(small.requests) > 3 and "private" not in json.dumps(small.requests)


async def test_a_wrong_command_is_corrected(start, small, project):
    small.script(
        say("terminal"),
        say("run: Count."),
        code("wc --rows README.md\n"),
        pick(wrong="yes"),
        code("wc -l README.md\n"),
    )
    small.script(DONE, say("Three."))
    session = await start(mode="full-auto")
    await session.submit("Count the lines of the readme")
    assert [result.ok for result in session.results] == [False, True]
    assert "3 README.md" in small.requests[-1]["messages"][-1]["content"]


async def test_a_servers_tool_and_a_skill_reach_the_model(start, small, workspace, tmp_path):
    schema = {"type": "object", "properties": {"harbour": {"type": "string"}}, "required": ["harbour"]}
    tide = {"name": "tide_table", "description": "High and low tide.", "inputSchema": schema}
    write_settings(mcpServers={"sea": entry(tools=[tide], generate=400, record=tmp_path / "seen")})
    write_skill(user_skills(), "tides", "Give times in bells.", "When high tide is asked for.")
    small.script(pick(tool="mcp__sea__tide_table"), pick(harbour="Oban"), DONE, say("At eight bells."))
    await (await start(mode="full-auto")).submit("When is high tide in Oban?")
    assert [call["arguments"] for call in recorded(tmp_path / "seen", "tools/call")] == [{"harbour": "Oban"}]
    assert "in bells" in small.requests[-1]["messages"][-1]["content"]


async def test_the_projects_guidance_is_there_when_code_is_written(start, small, fares):
    write(fares.parent.parent / "AGENTS.md", "Fares are in crowns.\n")
    small.script(*edit("change: Alter fare_for."), code(FARE_FOR.replace("9", "8")), DONE)
    await (await start(trust=True)).submit("Adults pay 8")
    assert "in crowns" in small.requests[2]["messages"][0]["content"]


async def test_plan_mode_looks_and_changes_nothing(start, small, fares):
    small.script(*edit("change: Alter fare_for."), DONE, say("Shall I?"))
    session = await start(mode="plan")
    await session.submit("Adults pay 8")
    assert set(calls(session)) == {"read_file"} and "plan" in small.requests[2]["messages"][-1]["content"]


async def test_a_stop_hangs_up_and_the_next_message_starts_afresh(start, small, fares):
    small.script(*edit("change: Alter fare_for."), writing := hold("```python\n"))
    session = await start()
    turn = session.submit("Adults pay 8")
    await until(writing.reached.is_set)
    session.cancel()
    assert (await turn).status == "stopped"
    await until(writing.closed.is_set)
    small.script(*edit("change: Alter fare_for."), code(FARE_FOR.replace("9", "8")), DONE)
    await session.submit("Go on")
    assert fares.read_text() == FARES.replace("9", "8")
