"""A task for a real model, and the ways to judge what came of it."""

import json
import re
import subprocess
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Outcome:
    workspace: Path
    answer: str
    """The model's last reply, if the turn ended with one."""
    server_calls: list[dict]

    def file(self, name):
        path = self.workspace / name
        return path.read_text(errors="replace") if path.is_file() else None


@dataclass(frozen=True)
class Task:
    kind: str
    name: str
    prompt: str
    judge: Callable[[Outcome], bool]
    files: Mapping[str, str] = field(default_factory=dict)
    allow: tuple[str, ...] = ()
    setup: str = ""
    """Shell commands that are run in the workspace first."""


def says(fact):
    """For a fact that is in neither the prompt nor the tools' descriptions."""
    return lambda outcome: bool(re.search(rf"\b{re.escape(fact)}\b", outcome.answer, re.IGNORECASE))


def holds(name, text):
    return lambda outcome: (outcome.file(name) or "").strip() == text.strip()


def succeeds(command):
    shell = ["bash", "-ec", command]
    return lambda outcome: not subprocess.run(shell, cwd=outcome.workspace, capture_output=True).returncode


def served(tool, **arguments):
    wanted = json.dumps([tool, arguments], sort_keys=True).lower()
    return lambda outcome: any(
        json.dumps([call["name"], call.get("arguments")], sort_keys=True).lower() == wanted
        for call in outcome.server_calls
    )


def both(first, second):
    return lambda outcome: first(outcome) and second(outcome)


def tool(name, description, result, **properties):
    typed = {key: {"type": kind} for key, kind in properties.items()}
    return {
        "name": name,
        "description": description,
        "inputSchema": {"type": "object", "properties": typed, "required": list(typed)},
        "result": {"content": [{"type": "text", "text": result}]},
    }
