"""Which way a model is helped, and the checks and the report for one that calls tools itself."""

import sys
from types import SimpleNamespace

import pytest

from tests.support.model_server import call, calls, say
from tests.support.project import write
from tui.assist import harm
from tui.assist.project import Project, Source
from tui.assist.report import report as report_on
from tui.assist.test_runs import SuiteRun, as_run
from tui.code.index import CodeIndex
from tui.code.store import FILE_NAME
from tui.core.messages import AssistantMessage, Result, ToolCall, ToolMessage
from tui.system.app_dirs import workspace_folder

NO_CALLS = {"chat_template_caps": {"supports_tool_calls": False}}


@pytest.mark.parametrize(
    ("billions", "props", "settings", "way"),
    [
        (3.1, {}, {}, "guided"),
        (4, {}, {}, "tools"),
        (8, NO_CALLS, {}, "guided"),
        (32, {}, {}, None),
        (0, {}, {}, None),
        (0, {}, {"assist": "on"}, "tools"),
        (3, {}, {"assist": "off"}, None),
        (3, {}, {"assist": "tools"}, "tools"),
        (3, {}, {"tool_protocol": "native"}, "tools"),
        (32, {}, {"assist": "guided"}, "guided"),
    ],
)
async def test_the_size_the_server_and_the_settings_decide(
    start, model_server, billions, props, settings, way
):
    model_server.pose_as("llama.cpp", billions=billions, **props)
    session = await start(**settings)
    await session.submit("Hello")
    assert session.workspace.models.info.assisted == way
    assert ("tools" in model_server.requests[0]) is (way != "guided")
    assert ("cannot call tools" in session.notices) is bool(props)


async def test_a_model_that_fails_with_tools_is_guided_from_then_on(start, model_server, project):
    model_server.pose_as("llama.cpp", billions=7)
    model_server.script(
        *[calls(("read_file", "{no json"))] * 3, say("question"), say("Berths?"), say("It is."), say("Six.")
    )
    session = await start()
    assert (await session.submit("How many berths?")).status == "done"
    assert "has failed with its tools" in session.notices
    assert session.workspace.models.info.assisted == "guided"
    assert "berths = 6" in model_server.requests[-1]["messages"][-1]["content"]


@pytest.mark.parametrize(
    ("harmful", "told"),
    [
        (call("edit_file", path="ferry/fares.py", old="else 9", new="else (9"), "not valid Python"),
        (call("edit_file", path="ferry/fares.py", old="CHILD_FARE = 4", new="def fare_for(): ..."), "twice"),
        (call("write_file", path="ferry/fares.py", content="CHILD_FARE = 5\n"), "leaves out fare_for"),
    ],
)
async def test_a_harmful_edit_lands_only_if_it_is_made_again(start, model_server, project, harmful, told):
    model_server.script(call("read_file", path="ferry/fares.py"), harmful, harmful, say("All is well."))
    session = await start(assist="tools")
    end = await session.submit("Change the fares")
    assert [result.status for result in session.results] == ["ok", "refused", "ok"]
    assert told in session.results[1].content
    assert ("ferry/fares.py does not parse (line 5)." in end.report) is ("valid" in told)


@pytest.mark.parametrize(
    ("allow", "report"),
    [
        (["run_command(make test)"], "The tests fail (make test): 1 failure."),
        ([], "The tests were not run after the last change."),
    ],
)
async def test_the_tests_run_after_an_edit_where_they_may(start, model_server, project, allow, report):
    write(project / "test_fares.py", "from ferry.fares import fare_for\n\nassert fare_for(30) == 9\n")
    write(project / "Makefile", f"test:\n\t{sys.executable} -B test_fares.py\n")
    model_server.script(call("edit_file", path="ferry/fares.py", old="9", new="8"), say("All tests pass."))
    end = await (await start(assist="tools", allow=allow)).submit("Adults pay 8")
    assert end.report == report
    assert ("AssertionError" in model_server.requests[1]["messages"][-1]["content"]) is bool(allow)


async def test_a_claim_with_no_change_stands_beside_the_fact(start, model_server, project):
    model_server.script(say("I have raised the fare."))
    assert (await (await start(assist="tools")).submit("Raise the fare")).report == "No file was changed."


@pytest.mark.parametrize(
    ("output", "failures"),
    [
        ("FAILED a.py::b\n2 failed, 7 passed, 1 error in 0.2s", 3),
        ("Ran 9 tests\n\nFAILED (failures=2, errors=1)", 3),
        ("9 runs, 20 assertions, 2 failures, 0 errors, 0 skips", 2),
        ("test result: FAILED. 7 passed; 2 failed; 0 ignored", 2),
        ("# pass 7\n# fail 2", 2),
        ("ℹ pass 7\nℹ fail 2", 2),
        ("FAILED (failures=1, expected failures=2)", 1),
        pytest.param(f"2 failed\n{'7' * 50_000} failed", 2, id="a long number"),
        ("--- FAIL: TestA\n--- FAIL: TestB", 2),
        ("Segmentation fault", 1),
    ],
)
def test_failures_are_counted_from_the_runners_totals(output, failures):
    assert SuiteRun("make test", Result(output, "failed", exit_code=1)).failures == failures


@pytest.mark.parametrize(
    ("command", "runs_tests"),
    [
        ("python3 -m unittest -q", True),
        (".venv/bin/pytest tests/test_a.py::test_b", True),
        ("npm run test", True),
        ('cd api && pytest -k "a"', True),
        ("node test/index.js", True),
        ("python tests/test_a.py", True),
        ("python tests/runtests.py", True),
        ("python tests/make_data.py", False),
        ("pytest --fixtures", False),
        ("python latest.py", False),
        ("pytest --collect-only", False),
        ("rm -r test/data", False),
        ("grep test a.py", False),
        ("pytest && git push", False),
    ],
)
def test_only_a_test_runner_counts_as_tests(command, runs_tests):
    assert bool(as_run(ToolCall("", "run_command", {"command": command}), Result(""))) is runs_tests


def test_a_suite_that_no_longer_loads_is_worse_for_all_its_one_error():
    before, after = (
        SuiteRun("pytest", Result(text, "failed", exit_code=1)) for text in ("5 failed, 9 passed", "1 error")
    )
    assert after.worse_than(before) and not after.better_than(before)


async def test_an_index_that_cannot_be_kept_does_not_end_a_turn(start, model_server, project):
    (workspace_folder(project) / FILE_NAME).mkdir(parents=True)
    model_server.script(call("write_file", path="new.py", content="A = 1\n"), say("Written."))
    assert (await (await start(assist="tools")).submit("Write it")).status == "done"


PASS, FAIL, SED, EDIT = (
    ("pytest", "1 passed", 0),
    ("pytest", "1 failed", 1),
    ("sed -i s/a/b/ a.py", "", 0),
    (),
)


@pytest.mark.parametrize(
    ("steps", "said"),
    [
        ([PASS, SED, FAIL, EDIT, FAIL], "The tests fail (pytest): 1 failure. They passed before the change."),
        ([PASS, SED, FAIL], "The tests fail (pytest): 1 failure. They passed before the change."),
        ([SED, FAIL, EDIT, FAIL], "The tests fail (pytest): 1 failure."),
        ([EDIT, ("pytest", "no tests ran in 0.01s", 5)], "No test ran (pytest)."),
        ([EDIT, ("make test", "Ran 0 tests in 0.000s\n\nOK", 0)], "No test ran (make test)."),
        ([EDIT, ("go test", "?  a [no test files]", 0)], "No test ran (go test)."),
        ([EDIT, ("go test", "?  a [no test files]\nok  b 0.1s", 0)], "The tests pass (go test)."),
        ([EDIT, ("cargo test", "ok. 2 passed;\nrunning 0 tests", 0)], "The tests pass (cargo test)."),
    ],
)
def test_the_report_claims_no_more_than_the_runs_show(workspace, steps, said):
    turn = []
    for step in steps:
        made = ToolCall("1", "run_command", {"command": step[0]}) if step else ToolCall("1", "edit_file", {})
        result = Result(step[1], exit_code=step[2]) if step else Result("", diff="+b")
        turn += [AssistantMessage(calls=(made,)), ToolMessage(call_id="1", name=made.name, result=result)]
    project = Project(CodeIndex(workspace, lambda: lambda _: False), lambda _: False)
    assert report_on(project, turn, [SimpleNamespace(path="a.py")]) == said


@pytest.mark.parametrize(
    ("path", "around", "first", "second"),
    [
        ("a.py", "class A:\n§", " @property\n def x(a): ...\n", " @x.setter\n def x(a, b): ...\n"),
        ("a.py", "§", "def f(a): ...\n", "@overload\ndef f(a: int): ...\n"),
        ("a.js", "class A {\n§}", "get x() {}\n", "set x(a) {}\n"),
        (
            "a.js",
            "§",
            "describe('a', () => {\nit('x', () => {})\n})\n",
            "describe('b', () => {\nit('x', () => {})\n})\n",
        ),
        ("a.rb", "class A\n§end", "def x; end\n", "def self.x; end\n"),
        ("A.java", "class A {\n§}", "void f() {}\n", "void f(int a) {}\n"),
        ("a.cpp", "§", "void f() {}\n", "void f(int a) {}\n"),
        ("a.rs", "struct A;\n§", "impl B for A {\nfn f() {}\n}\n", "impl C for A {\nfn f() {}\n}\n"),
    ],
)
def test_a_namesake_that_the_language_allows_is_not_a_double(path, around, first, second):
    one, allowed, twice = (Source(path, around.replace("§", first + more)) for more in ("", second, first))
    assert not harm.doubled(one, allowed) and harm.doubled(one, twice)


def test_other_parameters_make_no_overload_in_c():
    first = "void f() {}\n"
    assert harm.doubled(Source("a.c", first), Source("a.c", first + "void f(int a) {}\n")) == ["f"]
