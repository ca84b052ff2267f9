"""Follows some files and folders, present or not yet, and reports once a change has settled."""

import asyncio
import contextlib
import os
import sys
from collections import deque
from collections.abc import Awaitable, Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from tui.core.events import Emit, Notice
from tui.system.background_import import import_aside

_STILL_SECONDS = 0.3
_POLL_MS = 100
_MOST_FOLDERS = 2000  # inotify's watches are shared with the user's other programs
_MOST_LINKS = 10
# Setting up a watch holds every thread, so a thousand at once would stall typing.
_BATCH = 250
_BATCH_PAUSE = 0.03


@dataclass(frozen=True)
class _WatchPlan:
    targets: frozenset[str]
    folders: frozenset[tuple[str, int]]
    """Each is watched without its subfolders. The inode tells a folder from one made in its place."""
    trees: frozenset[tuple[str, int]]

    def batches(self) -> Iterator[tuple[set[str], bool]]:
        """Folders to watch together, and whether with their subfolders."""
        for group, recursive in ((self.folders, False), (self.trees, True)):
            names = sorted(name for name, _ in group)
            for start in range(0, len(names), _BATCH):
                yield set(names[start : start + _BATCH]), recursive

    def concerns(self, path: str) -> bool:
        """Whether a path is a target, lies in one, or is a folder on the way to one."""
        if any(str(parent) in self.targets for parent in (Path(path), *Path(path).parents)):
            return True
        return any(target.startswith(path + os.sep) for target in self.targets)


class Watcher:
    """Watches files and folders, and calls `on_change` once a change has settled."""

    def __init__(
        self, paths: Callable[[], Iterable[Path]], on_change: Callable[[], Awaitable[None]], emit: Emit
    ) -> None:
        self._paths = paths
        self._on_change = on_change
        self._emit = emit
        self._changed = asyncio.Event()
        self._watch_lost = False
        """A watch ended with its folder. One made in its place often gets the same inode."""

    async def run(self) -> None:
        # Also the modules that watchfiles would import at its first use, on the event loop.
        await import_aside("watchfiles", "anyio._backends._asyncio", "anyio.to_thread")
        while True:
            self._watch_lost = False
            plan = await self._plan()
            stop = asyncio.Event()
            listeners = []
            try:
                for folders, recursive in plan.batches():
                    listeners.append(asyncio.create_task(self._listen(plan, folders, recursive, stop)))
                    await asyncio.sleep(_BATCH_PAUSE)
                # A first pass catches whatever changed while nothing was listening.
                await self._settle()
                while True:
                    await self._on_change()
                    if self._watch_lost or await self._plan() != plan:
                        break
                    await self._changed.wait()
                    await self._settle()
            finally:
                stop.set()
                await asyncio.gather(*listeners)

    async def _plan(self) -> _WatchPlan:
        return await asyncio.to_thread(lambda: _make_plan(self._paths()))

    async def _settle(self) -> None:
        with contextlib.suppress(TimeoutError):
            while True:
                self._changed.clear()
                async with asyncio.timeout(_STILL_SECONDS):  # wait_for can swallow a cancellation
                    await self._changed.wait()

    async def _listen(self, plan: _WatchPlan, names: set[str], recursive: bool, stop: asyncio.Event) -> None:
        from watchfiles import Change, awatch  # `run` has loaded it in a thread

        try:
            async for changes in awatch(
                *names,
                watch_filter=lambda _, path: plan.concerns(path),
                debounce=_POLL_MS,
                step=_POLL_MS,
                stop_event=stop,
                recursive=recursive,
                ignore_permission_denied=True,
            ):
                self._watch_lost |= any(
                    change is Change.deleted and path in names for change, path in changes
                )
                self._changed.set()
        except FileNotFoundError:  # a folder went away since the plan was made
            self._watch_lost = True
            self._changed.set()
        except (OSError, RuntimeError, UnicodeError) as error:
            self._emit(Notice(f"Files cannot be watched ({error}). Use /reload after a change.", "warning"))


def _make_plan(paths: Iterable[Path]) -> _WatchPlan:
    targets = {name for path in paths for name in _names(path)}
    # An editor's save by rename replaces a file, so it is the folder around it that must be watched.
    folders = {
        next(p for p in Path(name).parents if os.path.isdir(p)) for name in targets if Path(name).parents
    }
    trees = sorted(name for name in targets if os.path.isdir(name) and not os.path.islink(name))
    if sys.platform == "linux":
        # A recursive inotify watch would follow every link, also one to `/`.
        return _WatchPlan(frozenset(targets), _identified([*map(str, folders), *_below(trees)]), frozenset())
    return _WatchPlan(frozenset(targets), _identified(map(str, folders)), _identified(trees))


def _names(path: Path) -> set[str]:
    """Each place whose change would alter what `path` leads to: the links on the way, and the end."""
    names = {os.path.realpath(path)}
    for _ in range(_MOST_LINKS):
        name = os.path.join(os.path.realpath(path.parent), path.name)
        names.add(name)
        try:
            path = Path(os.path.dirname(name), os.readlink(name))
        except OSError:
            break
    return names


def _below(roots: Iterable[str]) -> list[str]:
    found: list[str] = []
    queue = deque(roots)
    while queue and len(found) < _MOST_FOLDERS:
        found.append(queue.popleft())
        with contextlib.suppress(OSError), os.scandir(found[-1]) as entries:
            inner = (e for e in entries if not e.name.startswith(".") and e.name != "node_modules")
            queue += sorted(entry.path for entry in inner if entry.is_dir(follow_symlinks=False))
    return found


def _identified(folders: Iterable[str]) -> frozenset[tuple[str, int]]:
    found = set()
    for folder in folders:
        with contextlib.suppress(OSError, UnicodeError):
            folder.encode()  # watchfiles refuses the whole list over one name that is not UTF-8
            found.add((folder, os.stat(folder).st_ino))
    return frozenset(found)
