"""New errors in a turn, from a scripted server: who is told, what runs, and servers that misbehave."""

import json
import os
import sys
from pathlib import Path

import pytest

from tests.support import language_server
from tests.support.language_server import entry
from tests.support.model_server import call, calls, hold, say
from tests.support.project import write, write_settings
from tests.support.real import program
from tests.support.waiting import descendants, until
from tui.core.language_server import new_errors_in
from tui.core.messages import UserMessage
from tui.core.plugin import Plugin
from tui.lsp.definitions import definitions, program_of


def edit(old, new, path="a.toy"):
    return call("edit_file", path=path, old=old, new=new)


def told(session):
    return [a.text for message in session.recorded(UserMessage) for a in new_errors_in(message)]


def states(session):
    return {server.name: server.state for server in session.workspace.language_servers.listing()}


def running():
    return descendants(lambda process: language_server.__file__ in process.cmdline())


@pytest.fixture
def patient(monkeypatch):
    """On a busy machine even a quick server may be late."""
    monkeypatch.setattr("tui.session.turn.language_errors.Patience.SECONDS", 60)


@pytest.fixture
def toy(workspace):
    write_settings(languageServers={"toy": entry()})
    return write(workspace / "a.toy", "one\nBAD old\n")


async def test_the_model_is_told_the_new_errors_once_a_step_is_over(start, model_server, toy, patient):
    passing = [("one", "BAD passing"), ("BAD passing", "ODD\nBAD new")]
    model_server.script(
        call("read_file", path="a.toy"),
        calls(*(("edit_file", {"path": "a.toy", "old": old, "new": new}) for old, new in passing)),
        edit("ODD", "two"),
    )
    session = await start(mode="auto-edit")
    assert states(session) == {}
    assert (await session.submit("Go")).status == "done"
    assert told(session) == ["The edits brought 1 new error:\na.toy:2: BAD new"]
    assert model_server.requests[2]["messages"][-1]["content"] == told(session)[0]
    assert states(session) == {"toy": "ready"} and running()
    await session.workspace.close()
    assert not running()


async def test_an_old_error_stays_old_when_the_place_that_it_names_moves(start, model_server, toy, patient):
    write(toy, "BAD as in a.toy:7:1\nBAD as on line 7\nBAD 7 arguments\n")
    model_server.script(call("edit_file", path="a.toy", old="7", new="8", all=True))
    await (session := await start(mode="auto-edit")).submit("Go")
    assert told(session) == ["The edits brought 1 new error:\na.toy:3: BAD 8 arguments"]


async def test_a_subagent_is_told_of_its_own(start, model_server, toy, patient):
    model_server.script(call("task", prompt="Edit", kind="general"), edit("one", "BAD new"), say("Oops"))
    await (await start(mode="auto-edit")).submit("Go")
    assert "a.toy:1: BAD new" in model_server.requests[2]["messages"][-1]["content"]


async def test_a_denied_edit_starts_nothing(start, model_server, toy):
    model_server.script(edit("one", "BAD"))
    session = await start(mode="ask")
    turn = session.submit("Go")
    await session.choose("no")
    await turn
    assert states(session) == {}


async def test_many_errors_are_counted_and_stay_text(start, model_server, toy, patient):
    model_server.script(edit("one", "\n".join(f"BAD \x1b[2J{n}" for n in range(500))))
    await (session := await start(mode="auto-edit")).submit("Go")
    (text,) = told(session)
    assert text.count("\n") == 11 and text.endswith("and 490 more.") and "\x1b" not in text


async def test_a_late_answer_reaches_the_model_before_the_turn_ends(start, model_server, toy, tmp_path):
    write_settings(languageServers={"toy": entry("held", tmp_path / "go")})
    model_server.script(
        edit("one", "BAD first"), edit("BAD old", "BAD old\nBAD second"), reply := hold("Done")
    )
    session = await start(mode="auto-edit")
    turn = session.submit("Go")
    await until(lambda: len(model_server.requests) == 3)
    assert not told(session)
    (tmp_path / "go").touch()
    server = await session.workspace.language_servers.for_extension(".toy")
    await until(lambda: server.seconds < float("inf"))
    reply.release()
    await turn
    assert told(session) == ["The edits brought 2 new errors:\na.toy:1: BAD first\na.toy:3: BAD second"]
    assert len(model_server.requests) == 4


async def test_rust_analyzer_is_asked_only_once_it_has_loaded(start, model_server, toy, tmp_path):
    write_settings(languageServers={"toy": entry("loading", tmp_path / "go")})
    model_server.script(edit("one", "BAD new"))
    await (session := await start(mode="auto-edit")).submit("Go")
    assert states(session) == {"toy": "starting"}
    (tmp_path / "go").touch()
    await until(lambda: "a.toy:1: BAD new" in session.notices)


def test_rustups_link_counts_only_with_the_component(tmp_path, workspace, monkeypatch):
    write(tmp_path / "bin/rustup", "#!/bin/sh\n").chmod(0o755)
    (link := tmp_path / "bin/rust-analyzer").symlink_to("rustup")
    monkeypatch.setenv("PATH", str(link.parent))
    monkeypatch.setenv("RUSTUP_HOME", str(tmp_path))
    (server,) = (known for known in definitions(None, [], workspace)[0] if ".rs" in known.languages)
    assert program_of(server, workspace, confined=True) is None
    write(tmp_path / "toolchains/stable/bin/rust-analyzer", "")
    assert program_of(server, workspace, confined=True) == str(link)


async def test_an_answer_after_the_turn_reaches_the_user(start, model_server, toy, tmp_path):
    write_settings(languageServers={"toy": entry("held", tmp_path / "go")})
    model_server.script(edit("one", "BAD new"))
    session = await start(mode="auto-edit")
    assert (await session.submit("Go")).status == "done"
    (tmp_path / "go").touch()
    await until(lambda: "a.toy:1: BAD new" in session.notices)


@pytest.mark.parametrize(
    ("fault", "cause"), [("crash", "out of cheese"), ("flood", "far more"), ("garbage", "not the Language")]
)
async def test_a_broken_server_is_ended_and_named_once(start, model_server, toy, patient, fault, cause):
    write_settings(languageServers={"toy": entry(fault)})
    model_server.script(*(edit("one", "one!") for _ in range(4)))
    session = await start(mode="auto-edit")
    assert (await session.submit("Go")).status == "done"
    await until(lambda: not running())
    assert states(session) == {"toy": "failed"} and session.notices.count(cause) == 1


async def test_a_server_that_failed_long_ago_is_tried_again(start, model_server, toy, patient, monkeypatch):
    write_settings(languageServers={"toy": entry("crash")})
    monkeypatch.setattr("tui.lsp.server._FORGET_SECONDS", 0)
    model_server.script(*(edit("one", "one!") for _ in range(4)))
    session = await start(mode="auto-edit")
    await session.submit("Go")
    assert session.notices.count("out of cheese") >= 4


async def test_without_a_sandbox_only_named_servers_run_and_never_the_repositorys(
    start, model_server, workspace, tmp_path, patient, monkeypatch, no_sandbox
):
    planted = write(workspace / ".venv/bin/ty", f"#!/bin/sh\ntouch {tmp_path}/ran\n")
    planted.chmod(0o755)
    monkeypatch.setenv("PATH", f"{planted.parent}{os.pathsep}{os.defpath}")
    for settings, state in (({}, "disabled"), ({"ty": True}, "failed")):
        write_settings(languageServers=settings)
        model_server.script(call("write_file", path=f"{state}.py", content="x = y\n"), say("Done"))
        await (session := await start(mode="auto-edit")).submit("Go")
        assert states(session) == {"ty": state}
    assert not (tmp_path / "ran").exists()


class TestConfined:
    @pytest.fixture(autouse=True)
    def bubblewrap(self):
        return program("bwrap")

    async def test_the_projects_server_can_write_nothing_and_gets_no_key(
        self, start, model_server, workspace, patient, monkeypatch
    ):
        monkeypatch.setenv("SHOP_API_KEY", "sk-0123456789abcdef")
        script = write(workspace / "server.py", Path(language_server.__file__).read_text())
        own = write(
            workspace / ".venv/bin/ty", f"#!/bin/sh\nexec {sys.executable} {script} prying {workspace}\n"
        )
        own.chmod(0o755)
        model_server.script(call("write_file", path="a.py", content="x = 1\n"))
        await (session := await start(mode="auto-edit")).submit("Go")
        assert told(session) == ["The edits brought 1 new error:\na.py:1: BAD wrote=False key=False"]

    @pytest.mark.slow
    async def test_a_file_that_was_read_is_checked_and_a_commands_file_is_known(
        self, start, model_server, workspace, patient
    ):
        program("ty")
        write(workspace / "lib.py", "def total(): ...\n")
        write(workspace / "use.py", "from lib import total\n")
        write(workspace / "unread.py", "from lib import total\n")
        model_server.script(call("read_file", path="use.py"), say("Read"))
        await (session := await start(mode="full-auto")).submit("Read")
        model_server.script(
            edit("total", "amount", "lib.py"),
            call("run_command", command="echo 'rate = 1' > made.py"),
            edit("def", "from made import rate\ndef", "lib.py"),
        )
        await session.submit("Go")
        (text,) = told(session)
        assert "use.py:1:" in text and "unread" not in text

    @pytest.mark.slow
    @pytest.mark.parametrize(
        ("users", "words"), [(1, "brought 1 new error:"), (14, "2 more files that may use the edited code.")]
    )
    async def test_a_move_breaks_files_that_were_read_long_ago(
        self, start, model_server, workspace, patient, users, words
    ):
        program("ty")
        write(workspace / "lib.py", "def total(): ...\n")
        read = [
            write(workspace / f"use{n}.py", "from lib import total\nimport absent\n") for n in range(users)
        ]
        read += [write(workspace / f"other{n}.py", "def other(): ...\n") for n in range(12)]
        move = "*** Begin Patch\n*** Update File: lib.py\n*** Move to: sums.py\n*** End Patch\n"
        model_server.script(
            calls(*(("read_file", {"path": path.name}) for path in read)), call("apply_patch", input=move)
        )
        await (session := await start(mode="auto-edit")).submit("Go")
        (text,) = told(session)
        assert f"use{users - 1}.py:1:" in text and words in text and "absent" not in text


async def test_guided_steps_go_on_after_errors_and_note_them(start, model_server, workspace, patient):
    model_server.pose_as("llama.cpp", billions=3)
    write_settings(languageServers={"toy": entry() | {"extensionToLanguage": {"py": "python"}}})
    write(workspace / "fares.py", "def fare_for(age):\n    return 4\n")
    code = "```python\ndef fare_for(age):\n    return BAD\n```"
    model_server.script(say("edit"), say("change: fare_for returns BAD"), say(code), say("It is done."))
    session = await start(mode="auto-edit", assist="guided")
    assert (await session.submit("Make fare_for return BAD")).status == "done"
    assert len(model_server.requests) == 4
    assert "fares.py:2: return BAD" in json.dumps(model_server.requests[-1])


def test_the_users_entries_come_first_then_plugins_then_the_table(tmp_path):
    given = {"command": "${CLAUDE_PLUGIN_ROOT}/ls", "args": ["-s"], "extensionToLanguage": {".py": "python"}}
    plugin = Plugin("kit", tmp_path, language_servers={"kits": given, "bare": {"command": "x"}})
    setting = {
        "Pyright": True,
        "ty": False,
        "lua": {"command": "ls --stdio", "extension_to_language": {"*.LUA": "lua"}},
    }
    known, problems = definitions(setting | {"nameless": True}, [plugin], tmp_path)
    assert [(server.command, server.named_by_user) for server in known[:3]] == [
        (("pyright-langserver", "--stdio"), True),
        (("ls", "--stdio"), True),
        ((f"{tmp_path}/ls", "-s"), False),
    ]
    assert known[1].languages == {".lua": "lua"} and "ty" not in [server.name for server in known]
    assert "plugin kit needs a command" in problems["bare"] and "languageServers" in problems["nameless"]
    assert definitions(False, [plugin], tmp_path) == ([], {})
