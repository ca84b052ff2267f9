"""A skill, command or agent as one scan found it, and as listings show it."""

import hashlib
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import Literal

from tui.skills import front_matter
from tui.skills.front_matter import FrontMatter, normalise
from tui.system.files import decode, with_encoding_note
from tui.text.folder_variables import expand_folders

Kind = Literal["skill", "command", "agent"]
KINDS: tuple[Kind, ...] = ("skill", "command", "agent")
Source = Literal["project", "package", "user", "plugin"]
Status = Literal["ready", "manual", "needs-consent", "shadowed", "disabled", "invalid"]
SOURCES: tuple[Source, ...] = ("project", "package", "user", "plugin")
"""In the order in which they win a name."""

FOREIGN = "project guidance, not the user's words"
"""How the model is told of anything that the repository wrote."""


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def fold(name: str) -> str:
    """The form in which names are compared: case and punctuation do not count."""
    return re.sub(r"[\W_]+", "-", name.lower()).strip("-")


def label(kind: Kind, name: str) -> str:
    """A name that no other kind shares, under which its cost and its off switch are kept."""
    return {"skill": name, "command": f"/{name}", "agent": f"{name} (agent)"}[kind]


def nearest(name: str, names: Iterable[str]) -> list[str]:
    wanted, known = normalise(name[:200]), list(names)
    close = [other for other in known if wanted and wanted in other][:3] + get_close_matches(wanted, known, 3)
    return list(dict.fromkeys(close))[:5]


@dataclass(frozen=True, eq=False)
class Skill:
    """A skill as one scan found it. Commands and agents are kinds of it, each a single file.

    It holds the file's bytes, so that a turn keeps the skill that it began with.

    Paths are strings, since making three Path objects for each costs as much as reading the file.
    """

    name: str
    source: Source
    path: str
    """As it was reached, through any links."""
    real: str
    folder: str = ""
    """With links resolved. A single-file skill has none."""
    front: FrontMatter = FrontMatter()  # noqa: RUF009 (it is frozen)
    data: bytes = b""
    problem: str = ""
    written_name: str = ""
    """Before it was normalised, with the capitals that tell a search where its words begin."""
    kind: Kind = "skill"
    plugin: str = ""
    folders: Mapping[str, str] = field(default_factory=dict)
    """The values of `${CLAUDE_SKILL_DIR}` and its like."""

    @property
    def label(self) -> str:
        return label(self.kind, self.name)

    @property
    def foreign(self) -> bool:
        return self.source not in ("user", "plugin")

    @property
    def template(self) -> str:
        """The body as it is written."""
        body = front_matter.body(decode(self.data), optional=self.kind != "skill")
        return with_encoding_note(body, self.data)

    @property
    def body(self) -> str:
        return expand_folders(self.template, self.folders)

    @property
    def unused_keys(self) -> list[str]:
        """The keys of its front matter that steer Claude Code, and have no effect here."""
        honoured = ["model", "disallowed-tools", *(["permissionMode"] if self.front.read_only else [])]
        return [key for key in self.front.noted_keys if self.kind != "agent" or key not in honoured]

    @cached_property
    def digest(self) -> str:
        return digest(self.data)


@dataclass(frozen=True, slots=True)
class SkillInfo:
    """A skill's row in the skills pane and in `gbs-tui skills`."""

    name: str
    description: str
    path: Path
    source: Source
    status: Status
    problem: str = ""
    """Why it is invalid, shadowed or waiting for consent. For a usable one, what of it has no effect."""
    argument_hint: str = ""
    user_invocable: bool = True
    kind: Kind = "skill"
    plugin: str = ""

    @property
    def bare_name(self) -> str:
        prefix = f"{fold(self.plugin)}-" if self.kind == "skill" else f"{self.plugin}:"
        return self.name.removeprefix(prefix) if self.plugin else self.name

    @property
    def label(self) -> str:
        return label(self.kind, self.name)

    @property
    def usable(self) -> bool:
        return self.status in ("ready", "manual")
