"""The app as a process on a real terminal: its first keys, and what each way of ending leaves behind."""

import contextlib
import os
import re
import select
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from tests.support.mcp_server import entry, recorded
from tests.support.model_server import call, hold, say, typed
from tests.support.project import write_settings
from tests.support.waiting import alive, wait_until

termios = pytest.importorskip("termios")
pyte = pytest.importorskip("pyte")
pytestmark = pytest.mark.slow

MAIN = "import sys; from tui.cli.main import main; sys.exit(main())"
CRASHING = """
from tui.app.main_screen import MainScreen
def crash(self):
    key = "hunter" + "2-secret"
    raise ZeroDivisionError
MainScreen.action_next_mode = crash
"""
LEAKING = """
import os
from tui.app.main_screen import MainScreen
def crash(self):
    settings = self.app.workspace.settings()
    raise ValueError(settings.api_key, os.environ["SHOP_TOKEN"], settings.mcp_servers["s"]["env"])
MainScreen.action_next_mode = crash
"""
CONTINUED_WHILE_CLOSING = """
import os, signal
from tui.session.session import Session
close = Session.close
async def continued(self):
    os.kill(os.getpid(), signal.SIGCONT)
    await close(self)
Session.close = continued
"""
NOT_ITS_TERMINAL = """
import signal
signal.signal(signal.SIGHUP, signal.SIG_IGN)
fcntl.ioctl(0, termios.TIOCNOTTY)
"""
NOTING_BLUR = """
import os, pathlib
from tui.app.app import GbsApp
def note(self, focused):
    if not focused:
        pathlib.Path(os.environ["BLURRED"]).touch()
GbsApp.watch_app_focus = note
"""


class Terminal:
    def __init__(self, workspace, *arguments, prelude="", **environment):
        self.master, self.slave = os.openpty()
        termios.tcsetwinsize(self.slave, (24, 80))
        self.settings = termios.tcgetattr(self.slave)
        self.output = b""
        self._screen = pyte.Screen(80, 24)
        self._stream = pyte.ByteStream(self._screen)
        own_it = "import fcntl, termios; fcntl.ioctl(0, termios.TIOCSCTTY, 0)\n"
        self.process = subprocess.Popen(
            [sys.executable, "-c", own_it + prelude + MAIN, "-C", workspace, *arguments],
            stdin=self.slave,
            stdout=self.slave,
            stderr=self.slave,
            start_new_session=True,
            env={**os.environ, "TERM": "xterm-256color", **environment},
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process.poll() is None:
            for process in (*psutil.Process(self.process.pid).children(recursive=True), self.process):
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.kill()
        self.process.wait()
        self.close()

    def close(self):
        if self.master is not None:
            os.close(self.master)
            os.close(self.slave)
            self.master = None

    def read(self):
        while self.master is not None and select.select([self.master], [], [], 0)[0]:
            data = os.read(self.master, 65536)
            self.output += data
            self._stream.feed(data)
        return "\n".join(self._screen.display)

    def type(self, text):
        with open(self.master, "wb", closefd=False) as keyboard:
            keyboard.write(text.encode(errors="surrogateescape"))

    def see(self, text):
        wait_until(lambda: text in self.read(), 60)

    def exit_code(self):
        wait_until(lambda: self.read() and self.process.poll() is not None)
        self.read()
        return self.process.returncode

    def is_sane(self):
        self.read()
        modes = dict(re.findall(rb"\x1b\[\?(25|1000|1049|2004)([hl])", self.output))
        restored = modes == {b"25": b"h", b"1000": b"l", b"1049": b"l", b"2004": b"l"}
        return restored and termios.tcgetattr(self.slave) == self.settings


@pytest.mark.parametrize("ending", ["quit", "SIGTERM", "SIGHUP", "closed"])
def test_early_keys_arrive_and_the_end_leaves_no_child(workspace, model_server, tmp_path, ending):
    seen = tmp_path / "seen"
    write_settings(
        baseUrl=model_server.url, model="scripted", mcpServers={"s": entry(grandchild=True, record=seen)}
    )
    command = "sleep 600 & echo $! > pid; while :; do echo be''gun $RANDOM; sleep 0.02; done"
    model_server.script(call("run_command", command=command))
    with Terminal(workspace, "--mode", "full-auto") as terminal:
        terminal.type("typed before the first paint")
        terminal.see("› typed before the first paint")
        terminal.type("\r")
        terminal.see("begun")
        pids = [child.pid for child in psutil.Process(terminal.process.pid).children(recursive=True)]
        pids += [int((workspace / "pid").read_text()), recorded(seen, "grandchild")[0]["pid"]]
        if ending == "quit":
            terminal.type("\x11")
        elif ending == "closed":
            terminal.close()
        else:
            terminal.process.send_signal(getattr(signal, ending))
        assert terminal.exit_code() == (0 if ending == "quit" else 130)
        assert [pid for pid in pids if alive(pid)] == []
        assert ending == "closed" or terminal.is_sane()


def test_a_crash_restores_the_terminal_and_prints_no_locals(workspace, model_server):
    with Terminal(workspace, "--base-url", model_server.url, prelude=CRASHING, NO_COLOR="1") as terminal:
        terminal.see("f1 help")
        terminal.type("\x1b[Z")
        assert terminal.exit_code() == 1
        assert terminal.is_sane()
        assert b".log" in terminal.output and b"hunter2" not in terminal.output
        assert not re.search(rb"\x1b\[[\d;]*[34]8;[25];", terminal.output), "NO_COLOR was set"


def test_a_crash_in_mid_turn_keeps_the_conversation_and_logs_no_secret(workspace, model_server):
    secrets = {"MY_MODEL": "key-of-the-model", "SHOP_TOKEN": "token-in-the-environment"}
    write_settings(
        baseUrl=model_server.url,
        model="scripted",
        apiKeyEnv="MY_MODEL",
        mcpServers={"s": {**entry(), "env": {"DB_PASSWORD": "password-in-the-settings"}}},
    )
    model_server.script(say("The first answer."), call("run_command", command="echo be''gun; sleep 600"))
    with Terminal(workspace, "--mode", "full-auto", prelude=LEAKING, **secrets) as terminal:
        terminal.see("f1 help")
        terminal.type("The first question\r")
        terminal.see("The first answer.")
        terminal.type("The second question\r")
        terminal.see("begun")
        pids = [child.pid for child in psutil.Process(terminal.process.pid).children(recursive=True)]
        terminal.type("\x1b[Z")
        assert terminal.exit_code() == 1
        assert terminal.is_sane()
        assert [pid for pid in pids if alive(pid)] == []
    log = Path(re.search(rb"The details are in (.+\.log)", terminal.output)[1].decode())
    assert "ValueError" in log.read_text() and "in crash" in log.read_text()
    assert log.stat().st_mode & 0o777 == 0o600
    for secret in (*secrets.values(), "password-in-the-settings"):
        assert secret not in log.read_text() and secret.encode() not in terminal.output

    with Terminal(workspace, "--continue", **secrets) as terminal:
        terminal.see("The second question")
        terminal.type("Go on\r")
        terminal.see("Okay.")
    sent = model_server.requests[-1]["messages"]
    assert "The first question" in sent[1]["content"] and sent[2]["content"] == "The first answer."
    assert sent[4]["tool_calls"] and sent[5]["role"] == "tool"


def test_a_malformed_permission_ends_the_app_with_its_message(workspace):
    with Terminal(workspace, "--allow", "run_command(ls") as terminal:
        assert terminal.exit_code() == 2
        assert terminal.is_sane()
        assert b"run_command(ls" in terminal.output and b"Traceback" not in terminal.output


def test_wide_characters_are_typed_deleted_and_sent(workspace, model_server):
    with Terminal(workspace, "--base-url", model_server.url, "--model", "scripted") as terminal:
        terminal.see("f1 help")
        terminal.type("你好吗\x7f 🎉 한글\r")
        terminal.see("Okay.")
    assert typed(model_server.requests[0]["messages"][-1]).endswith("你好 🎉 한글")


def test_sigcont_during_shutdown_does_not_take_the_terminal_again(workspace, model_server):
    with Terminal(workspace, "--base-url", model_server.url, prelude=CONTINUED_WHILE_CLOSING) as terminal:
        terminal.type("/hel")
        terminal.see("/help")
        terminal.process.send_signal(signal.SIGHUP)
        assert terminal.exit_code() == 130
        assert terminal.is_sane()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux lets a session's leader give up its terminal")
def test_a_terminal_that_closes_with_no_signal_ends_the_app(workspace, model_server):
    with Terminal(workspace, "--base-url", model_server.url, prelude=NOT_ITS_TERMINAL) as terminal:
        terminal.see("f1 help")
        terminal.close()
        assert terminal.exit_code() == 130


def test_a_stopped_app_goes_on_when_continued_and_ends_if_its_terminal_closes(workspace, model_server):
    def stop(how):
        terminal.process.send_signal(how)
        wait_until(lambda: terminal.read() and psutil.Process(terminal.process.pid).status() == "stopped")

    with Terminal(workspace, "--base-url", model_server.url, "--model", "scripted") as terminal:
        terminal.type("draft")
        terminal.see("› draft")
        for how in (signal.SIGSTOP, signal.SIGTSTP):
            stop(how)
            os.write(terminal.slave, b"\x1b[2Ja shell")
            terminal.see("a shell")
            terminal.output = b""
            terminal.process.send_signal(signal.SIGCONT)
            # A frame from before the stop may still arrive. The one that counts follows the alternate screen.
            wait_until(lambda: terminal.read() and b"draft" in terminal.output.partition(b"\x1b[?1049h")[2])
        terminal.type(" goes on")
        terminal.see("› draft goes on")
        stop(signal.SIGTSTP)
        assert terminal.is_sane()
        terminal.close()
        assert terminal.exit_code() == 130


def test_a_terminal_that_closes_under_the_editor_ends_the_app(workspace, model_server):
    editor = "sh -c 'echo editing; read line'"
    with Terminal(workspace, "--base-url", model_server.url, VISUAL=editor) as terminal:
        terminal.see("f1 help")
        terminal.type("\x07")
        terminal.see("editing")
        terminal.close()
        assert terminal.exit_code() == 130


def test_pastes_key_codes_and_stray_bytes_make_one_message(workspace, model_server):
    with Terminal(workspace, "--base-url", model_server.url, "--model", "scripted") as terminal:
        terminal.see("f1 help")
        terminal.type("\x1b[200~" + "too long\r" * 1_200_000 + "\x1b[201~")
        terminal.see("10,000,000")
        terminal.type("\x1b[200~one\r\x1b[31mtwo\x1b[0m\rcaf\udce9 \x1b[201~")
        terminal.type("\x1b[44u\x1b[113;5:3u\x1b[27;2;13~\x1b[57413;129u\x1b\rend\x1b[57414;129u")
        terminal.see("Okay.")
    assert typed(model_server.requests[0]["messages"][-1]).endswith("one\ntwo\ncaf\ufffd ,\n+\nend")


@pytest.mark.parametrize(("notify", "focus", "sent"), [(True, "O", 1), (True, "I", 0), (False, "O", 0)])
def test_the_title_says_the_state_and_a_card_notifies_a_user_who_looks_away(
    workspace, model_server, tmp_path, notify, focus, sent
):
    write_settings(baseUrl=model_server.url, model="scripted", notify=notify)
    model_server.script(reply := hold("Building", calls=(("run_command", {"command": "make"}),)))
    blurred = tmp_path / "blurred"
    with Terminal(workspace, prelude=NOTING_BLUR, BLURRED=str(blurred)) as terminal:
        terminal.see("Ask anything")
        terminal.type("Build\r")
        terminal.see("Building")
        terminal.type(f"\x1b[{focus}")
        wait_until(lambda: terminal.read() and blurred.exists() == (focus == "O"))
        reply.release()
        terminal.see("Approval 1")
        assert len(re.findall(rb"\x1b\](?:9|777);[^\x07]*Waiting for you", terminal.output)) == sent
        terminal.type("\x11")
        assert terminal.exit_code() == 0
        titles = re.findall(r"\x1b\]2;(?:. (\w+))?", terminal.output.decode())
        assert titles[:3] == ["idle", "working", "waiting"] and titles[-1] == ""
        assert terminal.output.count(b"\x1b[22;2t") == terminal.output.count(b"\x1b[23;2t") == 1
