"""One task, given to `gbs-tui -p` in a scratch folder.

The child gets a home folder of its own there, so it sees none of the user's settings, skills, hooks or
servers, and leaves no history.
"""

import asyncio
import json
import os
import site
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tui.core.messages import Json
from tui.text.json_values import parse_json
from tui.trial.task import Outcome, Task

_ON_WINDOWS = "AppData/Local"
# -P: no file of the task may shadow a module.
_GBS_TUI = (sys.executable, "-P", "-c", "import sys; from tui.cli.main import main; sys.exit(main())")
_OWN_VARIABLES = ("GBS_", "XDG_", "CLAUDE_", "CODEX_", "GIT_")
_STEPS = ("text", "tool_call", "tool_result")
_SECONDS_TO_END = 10


@dataclass(frozen=True)
class Attempt:
    """How a task went."""

    task: Task
    passed: bool
    seconds: float
    timed_out: bool
    events: list[Json]
    """As `-p --json` prints them."""
    failure: str
    """Why the turn failed before the model had said anything, if it did."""


def lay_out(task: Task, scratch: Path, settings: Json) -> Path:
    """Write the task's files into the empty folder `scratch`, and return its workspace. Blocking."""
    workspace, home = scratch / "project", scratch / "home"
    workspace.mkdir()
    files = {workspace / name: text for name, text in task.files.items()}
    for name, (description, body) in task.skills.items():
        text = f"---\nname: {name}\ndescription: {description}\n---\n{body}\n"
        files[home / "skills" / name / "SKILL.md"] = text
    settings = {**settings, "mode": "auto-edit", "allow": [*settings.get("allow", ()), *task.allow]}
    settings["skillsPath"] = [str(home / "skills")] if task.skills else []
    for folder in (".config", "Library/Application Support", _ON_WINDOWS):
        files[home / folder / "gbs-tui/config.yaml"] = json.dumps(settings)
    for path, text in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8", newline="")  # a task asks for a checksum of these bytes
    return workspace


async def attempt(task: Task, workspace: Path, api_key: str | None, seconds: float) -> Attempt:
    """`workspace` comes from `lay_out`."""
    began = time.monotonic()
    child = await asyncio.create_subprocess_exec(
        *_GBS_TUI,
        *("-p", task.prompt, "--json"),
        cwd=workspace,
        env=_environment(workspace.parent / "home", api_key),
        stdin=asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.PIPE,
    )
    output = asyncio.ensure_future(child.communicate())
    try:
        _, timed_out = await asyncio.wait([output], timeout=seconds)
    finally:
        for end in (child.terminate, child.kill):
            if not output.done():
                with suppress(ProcessLookupError):
                    end()
                await asyncio.wait([output], timeout=_SECONDS_TO_END)
    printed, errors = await output
    events = [event for event in map(parse_json, printed.splitlines()) if isinstance(event, dict)]
    steps = [event for event in events if event["type"] in _STEPS]
    failure = ""
    if child.returncode and not (steps or timed_out):
        said = [event["text"] for event in events if event.get("level") == "error"]
        failure = said[-1] if said else errors.decode(errors="replace").strip() or "It ended without a word."
    answer = steps[-1]["text"] if steps and steps[-1]["type"] == "text" else ""
    passed = await asyncio.to_thread(task.judge, Outcome(workspace, answer))
    return Attempt(task, passed, time.monotonic() - began, bool(timed_out), events, failure)


def _environment(home: Path, api_key: str | None) -> Mapping[str, str]:
    kept = {name: value for name, value in os.environ.items() if not name.startswith(_OWN_VARIABLES)}
    # Python finds what `pip install --user` installed by way of the home folder.
    own = {"HOME": str(home), "PYTHONUSERBASE": site.getuserbase(), "GBS_DISCOVERY_PORTS": ""}
    own["WIN_PD_OVERRIDE_LOCAL_APPDATA"] = str(home / _ON_WINDOWS)  # which platformdirs reads
    return kept | own | ({"GBS_API_KEY": api_key} if api_key else {})
