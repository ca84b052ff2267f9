"""What changed between two snapshots."""

import contextlib
import os
from pathlib import Path

from tui.undo.file_state import Change, FileState, is_folder, join, parents, stamp_of
from tui.undo.storage.index import Folder, Tree

_EMPTY = Folder()


def covers(tree: Tree, path: str) -> bool:
    """Whether a snapshot holds the path's content."""
    folder, _, name = path.rpartition("/")
    version = tree.get(folder, _EMPTY).versions.get(name)
    return version is not None and not version.gap


def compare(workspace: Path, old: Tree, new: Tree) -> dict[str, Change]:
    """Changes by path, straight after `new` was taken.

    Below a folder that either side could not see into, nothing counts as created or deleted.
    That folder is reported as a gap, under its path and a final `/`.
    """
    changes = {}
    waiting = [""]
    while waiting:
        path = waiting.pop()
        before, after = old.get(path, _EMPTY), new.get(path, _EMPTY)
        if before.gap or after.gap:
            if before.gap != after.gap:
                changes[f"{path or '.'}/"] = Change(None, FileState(0, "", before.gap or after.gap))
            continue
        children = set(after.children)
        if before is not after:
            children.update(before.children)
            for name in before.versions.keys() | after.versions.keys():
                change = Change(before.versions.get(name), after.versions.get(name))
                if change.before != change.after:
                    changes[join(path, name)] = change
                    if any(version and version.gap and is_folder(version) for version in change):
                        children.discard(name)
        waiting += [join(path, name) for name in children]
    _spare_moved(workspace, changes)
    _drop_caches(new, changes)
    return changes


def _spare_moved(workspace: Path, changes: dict[str, Change]) -> None:
    """What was renamed from an uncovered place looks new, but deleting it would lose the only copy."""
    vanished = {before.data for before, _ in changes.values() if before and before.gap and before.data}
    if not vanished:
        return
    moved: set[str] = set()
    for path, (before, after) in sorted(changes.items()):
        if before is None and after and not after.gap:
            if not moved.isdisjoint(parents(path)):
                del changes[path]
                continue
            with contextlib.suppress(OSError):
                if (stamped := stamp_of(os.lstat(workspace / path))) in vanished:
                    moved.add(path)
                    changes[path] = Change(None, FileState(after.mode, stamped, "moved"))


def _drop_caches(tree: Tree, changes: dict[str, Change]) -> None:
    """A new folder that holds only what is not covered, such as a tool's cache, is nothing to undo."""
    created = [path for path, (before, after) in changes.items() if before is None and is_folder(after)]
    for path in sorted(created, reverse=True):
        inside = [changes.get(join(path, name)) for name in tree.get(path, _EMPTY).versions]
        if inside and changes[path].reversible and not any(c and c.reversible for c in inside):
            del changes[path]
