"""A task for a model, and the ways to judge what came of it."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Outcome:
    """What a turn left behind."""

    workspace: Path
    answer: str
    """The model's last reply, if the turn ended with one."""

    def file(self, name: str) -> str | None:
        path = self.workspace / name
        return path.read_text("utf-8-sig", errors="replace") if path.is_file() else None


Judge = Callable[[Outcome], bool]


@dataclass(frozen=True)
class Task:
    """One request, in a workspace of its own."""

    kind: str
    name: str
    prompt: str
    judge: Judge
    files: Mapping[str, str] = field(default_factory=dict)
    allow: tuple[str, ...] = ()
    """Standing permissions. Edits in the workspace need none, and all else that would ask is declined."""
    skills: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    """The description and the body of each."""


def says(fact: str) -> Judge:
    """For a fact that is in neither the prompt nor the tools' descriptions."""
    # A unit may follow a number, and Markdown may put underscores around a word.
    adjacent = r"\d" if fact.isdigit() else r"[^\W_]"
    pattern = re.compile(rf"(?<![^\W_]){re.escape(fact)}(?!{adjacent})", re.IGNORECASE)
    return lambda outcome: bool(pattern.search(outcome.answer))


def holds(name: str, text: str) -> Judge:
    return lambda outcome: (outcome.file(name) or "").strip() == text.strip()


def all_of(*judges: Judge) -> Judge:
    return lambda outcome: all(judge(outcome) for judge in judges)
