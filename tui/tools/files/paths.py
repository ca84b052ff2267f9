"""Turning the path that a model wrote into the file that it means."""

import contextlib
import difflib
import hashlib
import os
import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path

from tui.core.errors import ToolError
from tui.core.messages import FileVersion
from tui.system.files import real_path
from tui.system.ripgrep import files_named
from tui.text.sanitize import encodable, one_line

FIND_IT = "Find it with glob."
_LONGEST = 4096
_BLANKS = re.compile(r"[\s\u200b\ufeff]")


@dataclass(frozen=True)
class Target:
    """A path that a call names, both as written and with its links resolved."""

    workspace: Path
    named: Path
    """Absolute, with its links and `..` as written."""
    real: Path

    @property
    def inside(self) -> bool:
        return self.real.is_relative_to(self.workspace)

    @property
    def label(self) -> str:
        return label(self.real, self.workspace)

    def version(self, text: str, part: tuple[int, ...] = ()) -> FileVersion:
        digest = hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:16]
        return FileVersion(self.label, digest, part)

    def confirm(self) -> None:
        """What was judged must be what is opened, though an earlier call may have moved a link since."""
        if real_path(self.named) != self.real:
            raise ToolError(f"{self.named} now leads to another file, so nothing was done. Call again.")

    def missing(self) -> ToolError:
        absent = self.real
        while not os.path.exists(absent.parent):
            absent = absent.parent
        names = []
        if (
            self.inside
        ):  # the names beside a path outside the workspace were no part of what the user approved
            with contextlib.suppress(OSError):
                names = os.listdir(absent.parent)
        similar = difflib.get_close_matches(absent.name, names[:5000])
        near = [label(absent.with_name(name), self.workspace) for name in similar]
        if elsewhere := [label(path, self.workspace) for path in files_named(self.workspace, self.real.name)]:
            near = sorted(elsewhere, key=lambda path: (not path.endswith(self.label), len(path), path))[:3]
        # Models take the workspace for the root.
        if not self.inside and os.path.exists(self.workspace.joinpath(*self.real.parts[1:])):
            near = ["/".join(self.real.parts[1:])]
        advice = f"Did you mean {' or '.join(near)}? If not, use glob." if near else FIND_IT
        return ToolError(f"{self.label} does not exist. {advice}")


def locate(written: str, workspace: Path) -> Target:
    """Never reads a file, nor tells whether it exists: the call has not been allowed yet."""
    if "\0" in written or len(written) > _LONGEST or encodable(written) != written:
        raise ToolError(f"{one_line(written, 80)} is not a valid path.")
    padded = written.strip("\r\n")
    named = workspace / os.path.expanduser(padded if os.path.lexists(workspace / padded) else padded.strip())
    if named.is_relative_to(workspace):
        named = _as_stored(named, workspace)
    try:
        return Target(workspace, named, Path(os.path.realpath(named)))
    except OSError:
        raise ToolError(f"{one_line(written, 80)} leads through a link that cannot be read.") from None


def _as_stored(named: Path, workspace: Path) -> Path:
    """A model cannot type a name that is not UTF-8, and may change the spaces or accents of one that is."""
    path = workspace
    for part in named.relative_to(workspace).parts:
        alike = []
        if not os.path.lexists(path / part) and real_path(path).is_relative_to(workspace):
            with contextlib.suppress(OSError):
                alike = [name for name in os.listdir(path) if _looks(name) == _looks(part)]
        path /= alike[0] if len(alike) == 1 else part
    return path


def _looks(name: str) -> str:
    return _BLANKS.sub("", unicodedata.normalize("NFKC", encodable(name)))


def label(path: Path, workspace: Path) -> str:
    return encodable((path.relative_to(workspace) if path.is_relative_to(workspace) else path).as_posix())
