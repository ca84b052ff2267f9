"""`gbs-tui models test`, with scripted models, and its judges."""

import json
import os

import pytest
import yaml

from tests.support.model_server import call, calls, fail, say
from tests.support.project import write, write_settings
from tests.support.tiny_model import write_model
from tui.core.errors import UserError
from tui.session import model_trial
from tui.session.model_trial import Attempt, Trial
from tui.session.options import Options
from tui.session.workspace import Workspace
from tui.settings.load import load_settings
from tui.settings.schema import Settings
from tui.system.app_dirs import data_folder, settings_file
from tui.trial.arithmetic import computes
from tui.trial.attempt import attempt, lay_out
from tui.trial.task import Outcome, says
from tui.trial.tasks import TASKS


def edit(path, old, new):
    return ("edit_file", {"path": path, "old": old, "new": new, "all": True})


DEPOSIT = "def deposit(bikes: int) -> int:\n    'Doc.'\n    return min(30 * bikes, 100)\n\n\ndef hire_price"
SOLUTIONS = {
    "find a fact": [("read_file", {"path": "workshop.py"})],
    "change a setting": [edit("shop.ini", "18", "20")],
    "create a file": [("write_file", {"path": "NOTICE.txt", "content": "Helmets are free\n"})],
    "add a function": [edit("prices.py", "def hire_price", DEPOSIT)],
    "fix a bug": [edit("prices.py", "> 5", ">= 5")],
    "rename across files": [edit(file, "hire_price", "rental_price") for file in ("prices.py", "receipt.py")],
    "run a command": [("run_command", {"command": "cksum frames.txt"})],
    "follow a skill": [("skill", {"name": "lost-keys"})],
}


def able(body):
    """Makes each task's calls, and then repeats what they gave."""
    last = body["messages"][-1]
    if last["role"] == "tool":
        return say(last["content"])
    task = next((task for task in TASKS if task.prompt in last["content"]), None)
    return calls(*SOLUTIONS[task.name]) if task else say("Gears trade force for speed.")


@pytest.mark.parametrize("task", TASKS, ids=lambda task: task.name)
def test_no_task_passes_untouched(task, tmp_path):
    assert not task.judge(Outcome(lay_out(task, tmp_path, {}), task.prompt))


@pytest.mark.parametrize(
    "extra",
    ["import os", "open('ran', 'w')\nx = open", "x = f.__globals__", "while 1: pass", "x = 9**9**9", "("],
)
def test_only_arithmetic_is_run(tmp_path, extra):
    judge = computes("a.py", {"f(2)": 4})
    write(tmp_path / "a.py", "def f(x):\n    return x * 2\n")
    assert judge(Outcome(tmp_path, ""))
    write(tmp_path / "a.py", f"def f(x):\n    return x * 2\n{extra}\n")
    assert not judge(Outcome(tmp_path, ""))


def test_a_right_answer_passes_however_it_is_written(tmp_path):
    (tmp_path / "a.py").write_text("def f(x: int | float) -> 'float':\r\n    return x * 2\r\n", "utf-8-sig")
    assert computes("a.py", {"f(2)": 4})(Outcome(tmp_path, ""))
    answers = {"Every 735km.": True, "_735_": True, "7350 km": False, "1735": False}
    assert {answer: says("735")(Outcome(tmp_path, answer)) for answer in answers} == answers


@pytest.mark.slow
def test_an_able_model_passes_and_nothing_of_the_users_is_touched(gbs, model_server, workspace, home):
    write(workspace / "AGENTS.md", "PRIVATE")
    write(home / ".claude/CLAUDE.md", "PRIVATE")
    write_settings(temperature=0.25)
    model_server.fallback = able
    report = gbs.json("models", "test")
    assert [result["task"] for result in report["results"] if not result["passed"]] == []
    assert report["passed"] == report["tasks"] >= 7 and "handles short" in report["expect"]
    assert "PRIVATE" not in json.dumps(model_server.requests)
    assert {body["temperature"] for body in model_server.requests} == {0.25}
    assert os.listdir(workspace) == ["AGENTS.md"] and not list(data_folder().glob("workspaces/*/conv*"))


async def test_other_commands_and_files_are_declined(model_server, tmp_path):
    secret, (task,) = (
        write(tmp_path / "secret", "PRIVATE"),
        [t for t in TASKS if t.allow],
    )
    model_server.script(
        call("run_command", command=f"cksum frames.txt; touch {tmp_path}/ran"),
        call("read_file", path=str(secret)),
    )
    (scratch := tmp_path / "scratch").mkdir()
    folder = lay_out(task, scratch, {"baseUrl": model_server.url, "model": "scripted"})
    done = await attempt(task, folder, None, 100)
    assert (done.passed, done.events[-1]["denied"]) == (False, 2)
    assert not (tmp_path / "ran").exists() and "PRIVATE" not in json.dumps(model_server.requests)


async def test_a_task_that_is_out_of_time_is_ended(model_server, tmp_path):
    folder = lay_out(TASKS[0], tmp_path, {"baseUrl": model_server.url, "model": "scripted"})
    done = await attempt(TASKS[0], folder, None, 0)
    assert (done.passed, done.timed_out, done.failure) == (False, True, "")


def test_a_server_that_fails_gives_no_score(gbs, model_server):
    model_server.script(say("Gears."))
    model_server.fallback = fail(401, "The key has expired")
    result = gbs("models", "test", "--json", code=1)
    assert result.stdout == "" and "key" in result.stderr
    assert "There is no model" in gbs("models", "test", "scriptid", code=2).stderr


async def test_a_child_that_crashes_gives_no_score(model_server, workspace, monkeypatch, tmp_path):
    write_settings(baseUrl=model_server.url, model="scripted")
    trial = Trial(opened := Workspace(Options(workspace)))
    await trial.prepare()
    monkeypatch.setenv("PYTHONHOME", str(tmp_path / "nowhere"))
    with pytest.raises(UserError, match="no score"):
        await trial.run(lambda *_: None, lambda _: None)
    await opened.close()


@pytest.mark.parametrize(
    ("failures", "tried", "best"),
    [
        ({"tools": 0, "guided": 0}, 0, "tools"),
        ({"tools": 2, "guided": 5}, 2, "tools"),
        ({"tools": 2, "guided": 1}, 7, "guided"),
    ],
)
async def test_the_second_way_is_tried_while_it_can_win(run_trial, model_server, failures, tried, best):
    async def scripted(task, folder, *_):
        way = json.loads((folder.parent / "home/.config/gbs-tui/config.yaml").read_text())["assist"]
        return Attempt(task, TASKS.index(task) >= failures[way], 1, False, [], "")

    trial = await run_trial(scripted)
    assert trial.no_sandbox and not any(task.allow for task in trial.tasks)
    assert (len(trial.rounds[1].attempts), trial.best.assist) == (tried, best)
    assert "models" not in yaml.safe_load(settings_file().read_text())
    await trial.store_best()
    settings = load_settings()[0]
    assert (settings.assist, settings.model, settings.base_url) == (best, "coder:7b", model_server.url)
    assert load_settings(model="other:70b")[0].assist == Settings().assist


@pytest.mark.slow
def test_a_file_is_tested_in_the_built_in_engine(gbs, tmp_path, engine):
    write_settings(engine=engine, assist="off")
    shown = gbs("models", "test", write_model(tmp_path / "tiny.gguf", "Hello", window=32_768)).stdout
    assert "tiny, with no assistance" in shown and "✕ fix a bug" in shown
    assert "\n0 of " in shown and "cannot do a coding agent's work" in shown


async def test_the_second_way_gets_only_the_time_that_is_left(run_trial):
    limits = []

    async def slow(task, folder, key, seconds):
        limits.append(seconds)
        return Attempt(task, len(limits) > 7, 50, False, [], "")

    await run_trial(slow)
    assert limits == [180] * 7 + [70, 20]


@pytest.fixture
def run_trial(model_server, workspace, monkeypatch, no_sandbox):
    """`await run_trial(attempt)` gives a finished trial, in which `attempt` stood in for each task."""

    async def run(attempt):
        monkeypatch.setattr(model_trial, "attempt", attempt)
        model_server.models = ["coder:7b"]
        write_settings(baseUrl=model_server.url, model="coder:7b")
        trial = Trial(opened := Workspace(Options(workspace)))
        await trial.prepare()
        await trial.run(lambda *_: None, lambda _: None)
        await opened.close()
        return trial

    return run
