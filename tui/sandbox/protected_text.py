"""The content of protected files, as the guard keeps it while a confined program runs."""

import base64
import contextlib
import json
import os
import stat
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from tui.core.errors import UserError
from tui.system.files import read_bytes, write_atomically
from tui.system.jsonl import read_header

_MOST_FILES = 1000
_MOST_BYTES = 5_000_000
"""Of one protected file or folder. A larger one stays read-only."""
_VERSION = 1


class Content(NamedTuple):
    """A file's bytes or a link's target. None stands for what is too large, or cannot be read."""

    mode: int
    data: bytes | None


@dataclass
class Baseline:
    """The protected files when a program starts."""

    files: dict[Path, Content]
    """Those that it can change."""
    frozen: set[Path]
    """The files and folders that it cannot."""

    def save(self, path: Path) -> None:
        """So that the next run can check the program's work, should this one be killed."""
        files = {str(p): (c.mode, base64.b64encode(c.data or b"").decode()) for p, c in self.files.items()}
        record = {"version": _VERSION, "files": files, "frozen": list(map(str, self.frozen))}
        write_atomically(path, json.dumps(record).encode(), new_mode=0o600)

    @classmethod
    def load(cls, path: Path) -> "Baseline":
        """Raises OSError or UserError."""
        try:
            record = read_header(path, path.read_bytes(), _VERSION)
            files = record["files"].items()
            contents = {Path(name): Content(mode, base64.b64decode(data)) for name, (mode, data) in files}
            return cls(contents, set(map(Path, record["frozen"])))
        except (ValueError, KeyError, TypeError, AttributeError):
            raise UserError(f"{path} is damaged.") from None


def read_protected(top: Path, frozen: Collection[Path] = ()) -> dict[Path, Content] | None:
    """The files and links that `top` is or holds. None if they are too many or too large to keep."""
    found, waiting, room = {}, [top], _MOST_BYTES
    for path in waiting:  # the list grows by each folder's entries
        if len(waiting) > _MOST_FILES:
            return None
        try:
            with contextlib.suppress(FileNotFoundError, NotADirectoryError):
                mode = path.lstat().st_mode
                if stat.S_ISDIR(mode):
                    waiting += [
                        entry for entry in path.iterdir() if entry not in frozen and not _is_inert(entry)
                    ]
                else:
                    data = os.readlink(os.fsencode(path)) if stat.S_ISLNK(mode) else read_bytes(path, room)
                    found[path], room = Content(mode, data), room - len(data)
        except (OSError, UserError):
            return None
    return found


def write_protected(path: Path, content: Content) -> None:
    """Raises OSError."""
    assert content.data is not None
    path.parent.mkdir(parents=True, exist_ok=True)
    if stat.S_ISLNK(content.mode):
        os.symlink(content.data, os.fsencode(path))
    else:
        write_atomically(path, content.data, new_mode=stat.S_IMODE(content.mode))


def _is_inert(path: Path) -> bool:
    """Git's sample hooks, and what an agent's hooks leave as they run, steer nothing."""
    if path.parent.name == "hooks" and path.suffix == ".sample":
        return True
    return path.parent.name == ".claude" and (path.name == "logs" or path.suffix in (".log", ".jsonl"))
