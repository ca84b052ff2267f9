"""Guided steps that go wrong or are cut short: what stays on disk, and what the user is told."""

import json
import subprocess

import pytest

from tests.support.guided import DONE, FARE_FOR, FARES, SECRET, answer, calls, code, edit, pick, question
from tests.support.hook_files import answers, on
from tests.support.model_server import hold, say
from tests.support.project import write, write_settings
from tests.support.waiting import until
from tui.core.messages import ToolMessage

EIGHT = FARE_FOR.replace("9", "8")
FREE = "def price(ages):\n    return 0\n"
REPAIR = edit("failing: Get the tests to pass.")


@pytest.mark.parametrize("step", ["set: Set the API timeout.", "change: Alter the API token's timeout."])
async def test_a_secret_in_a_long_line_is_masked_before_the_line_is_cut(start, small, project, step):
    write(project / "conf.py", f'API_TOKEN = "{SECRET * 20}"\n' + "API_TIMEOUT = 10\n" * 9)
    small.script(*edit(step))
    small.fallback = lambda request: pick(place="conf.py", line="no line")
    await (await start()).submit("api timeout 30")
    assert 'API_TOKEN = \\"[masked:' in json.dumps(small.requests) and SECRET not in json.dumps(
        small.requests
    )


async def test_a_secret_in_the_projects_guidance_is_masked(start, small, project):
    write(project / "AGENTS.md", f"Sign in with API_TOKEN={SECRET}\n")
    small.script(*question("What is fare_for?"), DONE, say("A fare."))
    await (await start(trust=True)).submit("What is fare_for?")
    assert "Sign in with" in json.dumps(small.requests) and SECRET not in json.dumps(small.requests)


async def test_undo_during_a_turn_means_that_turns_edit(start, small, fares, project):
    tickets = (project / "ferry/tickets.py").read_text()
    small.script(*edit("change: Alter fare_for."), code(EIGHT), DONE)
    small.script(*edit("change: Alter `price`."), writing := hold(f"```python\n{FREE}", "```"))
    small.script(*edit("undo: Take back the last change."), DONE)
    session = await start()
    await session.submit("Adults pay 8")
    turn = session.submit("price is free")
    await until(writing.reached.is_set)
    session.submit("no, undo that")
    writing.release()
    await turn
    assert fares.read_text() == FARES.replace("9", "8") and calls(session) == ["edit_file"] * 3
    assert (project / "ferry/tickets.py").read_text() == tickets


async def test_a_stop_during_a_repair_leaves_no_failed_try(start, small, fares, tested):
    tested("fare_for(12) == 4")
    small.script(*REPAIR, code(EIGHT), writing := hold("```python\n"))
    session = await start(mode="full-auto")
    turn = session.submit("ci is red")
    await until(writing.reached.is_set)
    session.cancel()
    assert (await turn).status == "stopped" and fares.read_text() == FARES


async def test_a_try_is_taken_back_after_a_formatter_has_altered_it(start, small, fares, tested):
    tested("fare_for(12) == 4")
    small.script(*REPAIR, code(FARE_FOR.replace("9", "7*7")))
    small.fallback = say("Hm.")
    session = await start(mode="full-auto", checks={"*.py": r"sed -i 's/7\*7/7 * 7/' ferry/fares.py"})
    await session.submit("ci is red")
    assert calls(session).count("edit_file") == 2 and fares.read_text() == FARES


async def test_a_try_that_may_not_be_taken_back_is_named(start, small, fares, tested):
    tested("fare_for(12) == 4")
    small.script(*REPAIR, code(EIGHT))
    session = await start(mode="ask", allow=["run_command(make test)"])
    turn = session.submit("ci is red")
    await session.choose("yes")
    await until(lambda: "edit_file" in calls(session))
    await session.choose("no")
    await turn
    assert "An edit of ferry/fares.py is still there, though it mends no test." in answer(session)


async def test_taking_a_try_back_costs_no_step(start, small, fares, tested):
    tested("fare_for(12) == 4")
    small.script(*REPAIR, code(EIGHT), code("    return CHILD_FARE if age <= 12 else 9\n"), DONE)
    end = await (await start(mode="full-auto", max_steps=4)).submit("ci is red")
    assert (end.status, end.report) == ("done", "The tests pass (make test).")


async def test_no_edit_is_tried_that_the_limit_of_steps_would_strand(start, small, fares, tested):
    tested("fare_for(3) == 4")
    small.script(*edit("change: Alter fare_for."), code("def fare_for(age):\n    return 8\n"))
    session = await start(mode="full-auto", max_steps=2)
    await session.submit("Adults pay 8")
    assert fares.read_text() == FARES and "raise maxSteps" in answer(session)


async def test_a_hooks_remark_is_a_note_and_no_new_request(start, small, fares, project):
    write_settings(hooks=on("PostToolBatch", answers({"additionalContext": "Lint is clean."})))
    small.script(*edit("change: Alter fare_for.\nchange: Alter `price`."), code(EIGHT), code(FREE), DONE)
    assert (await (await start()).submit("Adults pay 8; price is free")).status == "done"
    assert (project / "ferry/tickets.py").read_text().endswith(FREE)
    assert "Lint is clean." in small.requests[-1]["messages"][-1]["content"]


async def test_a_command_waits_for_the_edit_before_it(start, small, fares):
    small.script(*edit("change: Alter fare_for.\nrun: Commit it."), say("No code."), say("No code."), DONE)
    session = await start(mode="full-auto")
    await session.submit("Adults pay 8, then commit")
    assert not calls(session) and answer(session).endswith("since an edit before it failed: Commit it.")


async def test_a_failed_edit_is_told_beside_the_models_claim(start, small, fares):
    small.script(*edit("run: Look.\nchange: Alter fare_for."), code("ls\n"), say("No code."), say("No code."))
    small.script(DONE, say("I changed it."))
    session = await start(mode="full-auto")
    await session.submit("Look, then let adults pay 8")
    assert answer(session).startswith("I changed it.\n\nNot done: Alter fare_for.")


async def test_a_stop_lists_the_steps_that_were_left(start, small, fares):
    small.script(*edit("change: Alter fare_for.\nrun: Commit it."), code(EIGHT))
    session = await start(mode="ask")
    turn = session.submit("Adults pay 8, then commit")
    await session.choose("no")
    await turn
    assert answer(session).endswith("Not done: Commit it.")


async def test_a_place_can_be_edited_again_once_its_test_is_up_to_date(start, small, fares, tested):
    tested("fare_for(30) == 9")
    steps = "change: Alter fare_for.\nchange: Update test_fares.py:3-3.\nchange: Raise the age in fare_for."
    small.script(*edit(steps), code(EIGHT), code(EIGHT), code("assert fare_for(30) == 8\n"))
    small.script(code(EIGHT.replace("12", "14")), DONE)
    await (await start(mode="full-auto")).submit("Adults pay 8; update the test; children are under 14")
    assert "age < 14 else 8" in fares.read_text()


async def test_a_word_that_only_holds_test_starts_no_repair(start, small, project, tested):
    tested("fare_for(12) == 4")
    log = write(project / "log.py", "def latest_entry(entries):\n    return entries[0]\n")
    small.script(*edit("fix: Fix latest_entry."), code(log.read_text().replace("0", "-1")), DONE)
    await (await start(mode="full-auto")).submit("latest_entry gives the first")
    assert "entries[-1]" in log.read_text()


async def test_a_repair_is_shown_what_differs_in_two_long_values(start, small, project):
    fields = "".join(f"  field_{n}: {n},\n" for n in range(60))
    output = f"FAIL fares\nFare {{\n{fields}  fare_for: 9\n}}\nis not\nFare {{\n{fields}  fare_for: 4\n}}\n"
    write(project / "output.txt", output)
    write(project / "Makefile", "test:\n\t@cat output.txt; exit 1\n")
    small.script(*REPAIR)
    small.fallback = say("Hm.")
    await (await start(mode="full-auto")).submit("ci is red")
    assert (
        "FAIL fares\n  fare_for: 9\nis not\n  fare_for: 4\n" in small.requests[2]["messages"][-1]["content"]
    )


async def test_a_repair_leaves_a_modules_docstring_alone(start, small, project, tested):
    write(project / "ferry/notes.py", '"""\nAssertionError: fare_for(12) == 4\nassert fare_for\n"""\n')
    tested("fare_for(12) == 4")
    small.script(*REPAIR)
    small.fallback = say("Hm.")
    await (await start(mode="full-auto")).submit("ci is red")
    assert "This is from ferry/fares.py" in json.dumps(small.requests)
    assert "This is from ferry/notes.py" not in json.dumps(small.requests)


async def test_a_run_that_finds_no_test_starts_no_repair(start, small, project):
    write(project / "Makefile", "test:\n\t@echo no tests ran; exit 5\n")
    small.script(*edit("fix: Fix fare_for, as its test says."), code(EIGHT), DONE)
    end = await (await start(mode="full-auto")).submit("fare_for is wrong")
    assert "The tests fail" not in json.dumps(small.requests) and end.report == "No test ran (make test)."


async def test_a_repair_that_is_lost_is_not_offered_the_test(start, small, tested):
    tested("fare_for(12) == 4")
    small.script(*REPAIR)
    small.fallback = pick(search="assert fare_for", place="somewhere else")
    session = await start(mode="full-auto")
    await session.submit("ci is red")
    sent = json.dumps(small.requests)
    assert "Give other words" in sent and "- test_fares.py" not in sent


async def test_a_model_that_failed_and_talks_on_gets_no_further_step(start, small):
    small.script(*edit("change: Alter fare_for."), say("No code."), say("No code."), say("MORE.\n\nTo do so"))
    await (await start()).submit("Adults pay 8")
    assert len(small.requests) == 5


async def test_a_repair_starts_where_the_wrong_field_is_spelled(start, small, project):
    write(
        project / "radio.py",
        "def tune(radio):\n    radio.retries = 3\n\n\ndef load(log):\n    log.retry = 30\n",
    )
    write(project / "output.txt", "FAIL: the fare for a child in fare_for\n-  retry: 30,\n+  retry: 3,\n")
    write(project / "Makefile", "test:\n\t@cat output.txt; exit 1\n")
    small.script(*REPAIR)
    small.fallback = say("Hm.")
    await (await start(mode="full-auto")).submit("ci is red")
    assert "def load" in small.requests[2]["messages"][-1]["content"]


@pytest.mark.parametrize(("last", "passes"), [("5", True), ("FIVE", False)])
async def test_a_line_that_breaks_the_tests_stays_only_if_no_sample_differs(
    start, small, fares, tested, last, passes
):
    tested("fare_for(30) == 9")
    small.script(*edit("set: Set the child fare to 5."), pick(line="CHILD_FARE = 4"))
    small.script(*[code("CHILD_FARE = FIVE\n")] * 4, code(f"CHILD_FARE = {last}\n"), DONE)
    end = await (await start(mode="full-auto")).submit("Children pay 5")
    assert fares.read_text() == FARES.replace("4", last) and ("tests pass (" in end.report) == passes


async def test_a_model_that_talks_on_after_a_command_gets_no_edit(start, small, fares):
    small.script(say("terminal"), say("run: List the files."), code("ls\n"), say("MORE.\n\nThe files are"))
    small.script(pick(done="no"), say("change: Alter fare_for."), say("There are four."))
    session = await start(mode="full-auto")
    await session.submit("Which files are there?")
    assert (answer(session), calls(session)) == ("There are four.", ["run_command"])


async def test_a_model_whose_commands_all_failed_and_that_talks_on_stops(start, small):
    small.script(say("terminal"), say("run: Push."), *[code("false\n"), pick(wrong="yes")] * 3)
    small.script(say("MORE.\n\nTo push"), say("It failed."))
    session = await start(mode="full-auto")
    await session.submit("Push it")
    assert answer(session) == "It failed."


async def test_a_makefile_whose_test_program_is_missing_is_passed_over(start, small, project):
    write(project / "Makefile", "test:\n\tno-such-runner -q\n")
    write(project / "test_fares.py", "import unittest\n")
    small.script(*edit("failing: Get the tests to pass."))
    session = await start(mode="full-auto")
    await session.submit("ci is red")
    assert session.recorded(ToolMessage)[0].subject == "python3 -m unittest"


async def test_nothing_is_edited_for_tests_that_cannot_start(start, small, project):
    write(project / "Makefile", "test:\n\tcd . && no-such-runner\n")
    small.script(*edit("failing: Get the tests of fare_for to pass."), DONE)
    session = await start(mode="full-auto")
    await session.submit("ci is red")
    assert calls(session) == ["run_command"] and "`make test` did not run the tests" in answer(session)


async def test_a_command_about_commits_is_written_with_the_changed_files_in_view(start, small, project):
    subprocess.run(["git", "init", "-q", project], check=True)
    small.script(say("terminal"), say("run: Commit the readme."), code("true\n"), DONE)
    await (await start(mode="full-auto")).submit("commit the readme")
    assert "README.md (new)" in small.requests[2]["messages"][-1]["content"]
