"""The installed `gbs-tui` command, and other Python code, as a child process."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.forked import Forked

GBS_TUI = str(Path(sys.executable).with_name("gbs-tui"))


class Command:
    def __init__(self, workspace):
        self.workspace = workspace

    def start(self, *words, **options):
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen([GBS_TUI, *map(str, words)], cwd=self.workspace, text=True, **pipes | options)

    def fork(self, *words):
        return Forked([*map(str, words)], self.workspace)

    def __call__(self, *words, code=0, input=None, **options):
        """With `input` or options for Popen it is the installed command; else, for speed, a fork."""
        options |= {} if input is None else {"stdin": subprocess.PIPE}
        process = self.start(*words, **options) if options else self.fork(*words)
        out, err = process.communicate(input, timeout=150)
        assert "Traceback" not in err and "fault of its own" not in out + err, err
        assert process.returncode == code, out + err
        return subprocess.CompletedProcess(words, code, out, err)

    def json(self, *words, **options):
        return json.loads(self(*words, "--json", **options).stdout)

    def events(self, *words, **options):
        return [json.loads(line) for line in self(*words, "--json", **options).stdout.splitlines()]


@pytest.fixture
def gbs(workspace, model_server, monkeypatch):
    """Runs the command in the workspace, against the scripted model server."""
    monkeypatch.setenv("GBS_BASE_URL", model_server.url)
    monkeypatch.setenv("GBS_MODEL", "scripted")
    return Command(workspace)


@pytest.fixture
def child(workspace):
    """Starts Python code in a process of its own, with `workspace` defined."""
    started = []

    def start(code):
        prelude = f"import pathlib; workspace = pathlib.Path({str(workspace)!r})\n"
        process = subprocess.Popen(
            [sys.executable, "-uc", prelude + code],
            cwd=Path(__file__).parents[2],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        started.append(process)
        return process

    yield start
    for process in started:
        with process:
            process.kill()
