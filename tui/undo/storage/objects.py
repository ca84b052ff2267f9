"""Keeping the objects of the user's repositories, so that no command can destroy a commit.

Git never changes an object's file, so each is copied once. A large one is hard-linked, which takes no room
and withstands all but a write into the file itself.
"""

import contextlib
import filecmp
import hashlib
import os
import shutil
import time
from pathlib import Path

from tui.system.app_dirs import make_private
from tui.system.file_clock import is_settled
from tui.undo.file_state import SIZE_LIMIT

# What git is still writing, and what it rewrites and can do without.
_PASSING = ("tmp_", ".tmp", "multi-pack-index", "commit-graph", "maintenance.lock", "packs")


class ObjectMirror:
    """A copy of one `objects` folder. `present` follows it, and `gone` takes what it has lost."""

    def __init__(self, workspace: Path, objects: str, mirrors: Path) -> None:
        """`objects` is a path from the workspace."""
        self.unkept: set[Path] = set()
        """Folders with a file that can be neither linked nor, for its size, copied."""
        self._objects = Path(os.path.normpath(workspace / objects))
        self._folder = mirrors / hashlib.sha256(os.fsencode(objects)).hexdigest()[:16]
        self._listed: dict[str, tuple[int, list[str]]] = {}
        """Each folder's change time when it was last mirrored, and the folders in it."""

    def catch_up(self) -> bool:
        """Whether an object has been deleted or replaced since the last time. Raises OSError."""
        lost, waiting = False, [""]
        for folder in waiting:  # the list grows by each folder's own
            try:
                changed = os.lstat(f"{self._objects}/{folder}").st_ctime_ns
            except (FileNotFoundError, NotADirectoryError):
                changed = 0
            if folder not in self._listed or self._listed[folder][0] != changed:
                settled = is_settled(changed)
                lost_here, inside = self._mirror(folder)
                lost |= lost_here
                self._listed[folder] = changed if settled else -1, inside
            waiting += self._listed[folder][1]
        return lost

    def restore(self) -> None:
        """Give the repository back every object that it has lost. Raises OSError."""
        self._listed.clear()  # a write into a file leaves its folder's time as it is
        self.catch_up()
        gone = self._folder / "gone"
        for kept in (path for path in gone.rglob("*") if path.is_file()):
            target = self._objects / kept.relative_to(gone)
            target.parent.mkdir(parents=True, exist_ok=True)
            # A name stands for one content, so a file that has taken its place is the same or is damaged.
            _copy(kept, target)
            (self._folder / "present" / kept.relative_to(gone)).unlink(missing_ok=True)
            self._listed.clear()
        for index in ("info/commit-graph", "pack/multi-pack-index") if gone.exists() else ():
            (self._objects / index).unlink(missing_ok=True)  # it may be damaged too, and git makes it again
        self.catch_up()
        shutil.rmtree(gone, ignore_errors=True)

    def _mirror(self, folder: str) -> tuple[bool, list[str]]:
        present = self._folder / "present" / folder
        theirs, ours = _entries(self._objects / folder), _entries(make_private(present))
        inside = {name for name, entry in (ours | theirs).items() if entry.is_dir(follow_symlinks=False)}
        lost = False
        for name in ours.keys() - inside:
            if name not in theirs or not _is_same(theirs[name], ours[name]):
                gone = make_private(self._folder / "gone" / folder) / name
                if gone.exists():  # the first to go is the one that git wrote
                    os.unlink(ours.pop(name))
                else:
                    os.rename(ours.pop(name), gone)
                lost = True
        self.unkept.discard(self._objects / folder)
        for name in theirs.keys() - ours.keys() - inside:
            with contextlib.suppress(FileNotFoundError):  # git has packed it meanwhile
                if theirs[name].stat(follow_symlinks=False).st_size <= SIZE_LIMIT:
                    _copy(Path(theirs[name]), present / name)
                    continue
                try:
                    os.link(theirs[name], present / name)
                except OSError:  # as to another disk
                    self.unkept.add(self._objects / folder)
        return lost, [f"{folder}/{name}".lstrip("/") for name in inside]


def forget_lost_objects(mirrors: Path, days: float) -> None:
    """Delete those that were lost longer ago than any turn is kept."""
    for path in mirrors.glob("*/gone/**/*"):
        if path.is_file() and path.stat().st_ctime < time.time() - days * 86_400:
            path.unlink()


def _copy(source: Path, target: Path) -> None:
    unfinished = target.with_name(f"tmp_{os.urandom(4).hex()}")
    try:
        shutil.copy2(source, unfinished, follow_symlinks=False)
        unfinished.replace(target)
    except BaseException:
        unfinished.unlink(missing_ok=True)
        raise


def _entries(folder: Path) -> dict[str, os.DirEntry[str]]:
    with contextlib.suppress(FileNotFoundError, NotADirectoryError), os.scandir(folder) as entries:
        return {entry.name: entry for entry in entries if not entry.name.startswith(_PASSING)}
    return {}


def _is_same(theirs: os.DirEntry[str], ours: os.DirEntry[str]) -> bool:
    if theirs.inode() == ours.inode():
        return True
    try:
        return filecmp.cmp(theirs, ours)
    except FileNotFoundError:
        return False
