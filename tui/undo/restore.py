"""Changing the workspace's files from one version to another, and no file that is at neither."""

import contextlib
import errno
import os
import stat
from collections.abc import Callable, Mapping
from pathlib import Path

from tui.core.errors import UserError
from tui.system.files import temporary_beside
from tui.undo.file_state import Change, FileState, capture, examine, is_folder, parents, stamp_of

SAVE_LIMIT = 256 * 2**20
"""The largest file that undo replaces. It must store it first, for redo."""

CHANGED = "changed since"
NOT_EMPTY = "holds other files"
_NO_FOLDER = "its folder is now a file or a link"


def matches(workspace: Path, path: str, version: FileState | None) -> bool:
    if not (version and version.gap):
        return capture(workspace, path, limit=SAVE_LIMIT if version else 0) == version
    try:
        info = examine(workspace, path)
    except OSError:
        return False
    return info is not None and (info.st_mode, stamp_of(info)) == version[:2]


def find_ready(workspace: Path, changes: Mapping[str, Change]) -> tuple[set[str], dict[str, str]]:
    """The paths that can go from `before` to `after`, and why others cannot. The rest are there already."""
    ready: set[str] = set()
    blocked: dict[str, str] = {}
    for path, (before, after) in sorted(changes.items()):
        if matches(workspace, path, before):
            obstacle = after and next((p for p in parents(path) if _in_the_way(workspace, p)), None)
            if obstacle and obstacle not in ready:
                blocked[path] = _NO_FOLDER
            elif after and after.gap:
                blocked[path] = "its content was never stored"
            else:
                ready.add(path)
        elif not matches(workspace, path, after):
            blocked[path] = CHANGED
    for path in sorted(ready, reverse=True):
        if is_folder(changes[path].before) and not is_folder(changes[path].after):
            with contextlib.suppress(OSError):
                if any(f"{path}/{name}" not in ready for name in os.listdir(workspace / path)):
                    ready.remove(path)
                    blocked[path] = NOT_EMPTY
    return ready, blocked


class Restore:
    """Writes a set of changes to the workspace, and records which were `done` and which `failed`."""

    def __init__(self, workspace: Path, read: Callable[[str], bytes]) -> None:
        self._workspace = workspace
        self._read = read
        self._modes: dict[Path, int] = {}
        """Folders get their modes last: a read-only one could not be filled."""
        self.failed: dict[str, str] = {}
        self.done: set[str] = set()

    def run(self, changes: Mapping[str, Change], ready: set[str]) -> None:
        """Carry out the `ready` changes. The others are those that seemed to be there already."""
        try:
            for path in sorted(ready, reverse=True):
                self._try(self._clear, path, changes[path])
            for path, change in sorted(changes.items()):
                # Where names ignore case, `A` seems to be there already until `a` is cleared away.
                if path not in self.failed and (path in ready or not self._exists(path)):
                    self._try(self._put, path, change)
                    if path not in self.failed and (path in ready or change.after):
                        self.done.add(path)
        finally:
            for folder, mode in sorted(self._modes.items(), reverse=True):
                with contextlib.suppress(OSError):
                    folder.chmod(stat.S_IMODE(mode))

    def _try(self, step: Callable[[str, Change], None], path: str, change: Change) -> None:
        try:
            step(path, change)
        except UserError as problem:
            self.failed[path] = str(problem)
        except OSError as error:
            self.failed[path] = NOT_EMPTY if error.errno == errno.ENOTEMPTY else error.strerror or str(error)

    def _exists(self, path: str) -> bool:
        return os.path.lexists(self._workspace / path)

    def _clear(self, path: str, change: Change) -> None:
        """Remove what cannot simply be replaced."""
        before, after = change
        if before is None or (after and is_folder(before) == is_folder(after)):
            return
        target = self._reach(path)
        if is_folder(before):
            target.rmdir()
            self._modes.pop(target, None)
        else:
            self._check(path, before)
            target.unlink()

    def _put(self, path: str, change: Change) -> None:
        before, after = change
        if after is None:
            return
        target = self._reach(path)
        if is_folder(after):
            if not is_folder(capture(self._workspace, path, limit=0)):
                target.mkdir(0o700)
            self._modes[target] = after.mode
            return
        temporary = temporary_beside(target)
        try:
            self._write(temporary, target, after)
            if self._exists(path):
                self._check(path, before)
            os.replace(temporary, target)
        finally:
            temporary.unlink(missing_ok=True)

    def _write(self, temporary: Path, target: Path, version: FileState) -> None:
        content = self._read(version.data)
        if stat.S_ISLNK(version.mode):
            os.symlink(content, os.fsencode(temporary))
            return
        with open(temporary, "xb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            file.write(content)
        with contextlib.suppress(OSError, AttributeError):
            owner = target.lstat()
            os.chown(temporary, owner.st_uid, owner.st_gid)
        temporary.chmod(stat.S_IMODE(version.mode))

    def _check(self, path: str, version: FileState | None) -> None:
        """A last look, as the user may be saving files while a long restore runs."""
        if not matches(self._workspace, path, version):
            raise UserError(CHANGED)

    def _reach(self, path: str) -> Path:
        """Make sure that real folders, not links, lead to a path, and that the last can be written to."""
        for parent in parents(path):
            if _in_the_way(self._workspace, parent):
                raise UserError(_NO_FOLDER)
            if not self._exists(parent):
                (self._workspace / parent).mkdir()
        target = self._workspace / path
        if not os.access(target.parent, os.W_OK):
            mode = target.parent.stat().st_mode
            target.parent.chmod(mode | stat.S_IRWXU)
            self._modes.setdefault(target.parent, mode)
        return target


def _in_the_way(workspace: Path, folder: str) -> bool:
    try:
        return not stat.S_ISDIR(os.lstat(f"{workspace}/{folder}").st_mode)
    except OSError:
        return False
