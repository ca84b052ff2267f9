"""Memory, as plain files: the user's own guidance and the project's, and adding a line to either."""

import asyncio
import contextlib
import os
import re
from collections.abc import AsyncIterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from tui.core.errors import UserError
from tui.session.turn.approved_text import consent_to, holds_nothing_foreign
from tui.session.workspace import Workspace
from tui.skills.guidance.document import is_within_reach
from tui.skills.guidance.sources import CHOICES, find_guides
from tui.system.app_dirs import abbreviate, config_folder, data_folder, make_private
from tui.system.files import decode, encode_like, read_bytes, write_atomically
from tui.system.state_file import locked_for_saving
from tui.text.sanitize import clean, encodable

Scope = Literal["user", "project"]
_SCOPE = re.compile(r"--(project|user)(?:\s+|$)", re.IGNORECASE)
_USAGE = "Say what to remember: /remember TEXT, or /remember --project TEXT for this project alone."


@dataclass(frozen=True)
class MemoryFile:
    """The file of guidance to which one scope's lines go. It may not exist yet."""

    scope: Scope
    path: Path
    opening: str = ""
    """What a new file starts with."""

    @property
    def reach(self) -> str:
        return "in every project" if self.scope == "user" else "in this project"


def memory_files(workspace: Workspace) -> dict[str, MemoryFile]:
    """The memory file of each scope. Blocks."""
    documents = [guide.document for guide in find_guides(workspace.path, ())]
    # The line joins the guidance that the project has, which a new AGENTS.md could shadow.
    choices = {os.path.join(workspace.path, name).lower() for name in CHOICES}
    in_use = (d.path for d in documents if d.foreign and str(d.path).lower() in choices)
    borrowed = any(d.path == Path.home() / ".claude/CLAUDE.md" for d in documents)
    opening = "@~/.claude/CLAUDE.md\n\n" if borrowed else ""
    return {
        "user": MemoryFile("user", config_folder() / "AGENTS.md", opening),
        "project": MemoryFile("project", next(in_use, workspace.path / "AGENTS.md")),
    }


async def remember(workspace: Workspace, typed: str) -> str:
    """Add `[--project] TEXT` as a line, and say where it went. Raises UserError."""
    flag = _SCOPE.match(typed)
    if not (text := " ".join(clean(encodable(typed[flag.end() if flag else 0 :])).split())):
        raise UserError(_USAGE)
    file = (await asyncio.to_thread(memory_files, workspace))[flag[1].lower() if flag else "user"]
    async with editing(workspace, file):
        added = await asyncio.to_thread(_append, file, f"- {text.removeprefix('- ')}")
    told = f"{'Remembered' if added else 'Already remembered'} {file.reach}: {abbreviate(file.path)}."
    return told if flag else f"{told} For this project alone, use /remember --project."


@contextlib.asynccontextmanager
async def editing(workspace: Workspace, file: MemoryFile) -> AsyncIterator[None]:
    """Around a change that the user makes to the file, which then needs no consent. Raises UserError."""
    real = Path(os.path.realpath(file.path))
    if file.scope == "project" and not is_within_reach(real, workspace.folders.root):
        raise UserError(f"{file.path} is a link to {real}, which is no guidance of this project. Remove it.")
    all_consented = file.scope == "project" and holds_nothing_foreign(workspace, file.path)
    async with workspace.sandbox.not_blaming_jobs():
        if file.scope == "user":
            await asyncio.to_thread(_append, file, "")  # makes its folder, and writes its opening
        yield
    await consent_to(workspace, [file.path] if all_consented else [])


def _append(file: MemoryFile, line: str) -> bool:
    """False if the file has that line already."""
    with locked_for_saving(file.path, data_folder() / "memory.lock"):
        try:
            data = read_bytes(file.path)
        except FileNotFoundError:
            data = b""
        old = decode(data)
        text = old if old.strip() else file.opening
        if is_new := bool(line) and line not in map(str.strip, text.splitlines()):
            if text and not text.endswith("\n"):
                text += "\n"
            text += f"{line}\n"
        make_private(file.path.parent)
        if text != old:
            write_atomically(file.path, encode_like(text, data, file.path))
        return is_new
