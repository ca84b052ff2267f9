"""A workspace's code index, as the rest of gbs-tui asks it. It catches up with the disk before it answers."""

import asyncio
import contextlib
import os
import sqlite3
import subprocess
import sys
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import TypeVar

from tui.code import store
from tui.code.outline import Definition
from tui.code.places import Place, Role
from tui.code.search import search
from tui.code.store import Store
from tui.core.errors import ToolError
from tui.system.app_dirs import abbreviate, workspace_folder
from tui.system.ripgrep import ignore_flags, scan

T = TypeVar("T")

_MOST_FILES = 100_000
_FEW_FILES = 150  # more are indexed by a child process, since parsing in a thread would hold up the keys
# Skills and guidance have a way of their own to the model, which needs the user's consent.
_FOR_AGENTS = ".agents .claude .gbs AGENTS.md CLAUDE.md SKILL.md .mcp.json"
_GENERATED = """node_modules __pycache__ .venv .tox *.egg-info PKG-INFO *.lock package-lock.json
    pnpm-lock.yaml go.sum *.min.js *.min.css *.map *.po *.mo *.svg"""
_LISTING = (
    "--files",
    f"--max-filesize={store.LARGEST}",
    *(f"--glob=!{name}" for name in f"{_FOR_AGENTS} {_GENERATED}".split()),
)


class CodeIndex:
    """Holds only what `read_file` may read unasked. Its methods raise ToolError if it cannot be kept."""

    def __init__(self, workspace: Path, hidden: Callable[[], Callable[[Path], bool]]) -> None:
        """`hidden` gives the test for files that a deny rule covers, and a new one when the rules change."""
        self.workspace = workspace
        self._file = workspace_folder(workspace) / store.FILE_NAME
        self._hidden = hidden
        self._judged: tuple[object, dict[str, bool]] = (None, {})
        self._lock = asyncio.Lock()
        self._build: asyncio.Task[None] | None = None
        self._steps = 0
        self._caught_up = False
        """Whether it has caught up with the disk since the latest `one_step` block began."""

    @property
    def building(self) -> bool:
        """Many files are being indexed in the background, and a question would wait for that."""
        return bool(self._build and not self._build.done())

    @contextlib.contextmanager
    def one_step(self) -> Iterator[None]:
        """For work that changes no file: only its first question catches up with the disk."""
        self._steps, self._caught_up = self._steps + 1, False
        try:
            yield
        finally:
            self._steps -= 1

    async def begin(self) -> None:
        """Catch up with a few changes, or start on many in the background."""
        async with self._lock:
            if self.building or (self._steps and self._caught_up):
                return
            changed = await self._with_store(self._changes, await self._listed())
            if len(changed) > _FEW_FILES:
                self._build = asyncio.create_task(self._update_aside(changed))
                return
            if changed:
                await self._with_store(Store.update, changed)
            self._caught_up = True

    async def files(self) -> list[str]:
        """Relative to the workspace, and sorted."""
        return await self._ask(Store.files)

    async def search(self, query: str, limit: int = 10, wanted: Role | None = None) -> list[Place]:
        return await self._ask(search, query, limit, wanted)

    async def definitions(self, *names: str) -> list[tuple[str, Definition]]:
        """Those of these plain or qualified names, each with its file."""
        return await self._ask(lambda opened: [found for name in names for found in opened.definitions(name)])

    async def completions(self, prefix: str, limit: int) -> list[tuple[str, Definition]]:
        """The definitions whose names start so. It does not wait for a first index."""
        await self.begin()
        return await self._with_store(Store.completions, prefix, limit)

    async def close(self) -> None:
        if self._build:
            self._build.cancel()
            await asyncio.wait([self._build])

    async def _ask(self, question: Callable[..., T], *arguments: object) -> T:
        await self.begin()
        if self._build and self.building:
            await asyncio.wait([self._build])
            # The files may have changed meanwhile. If the child failed, this also brings out why.
            async with self._lock:
                changed = await self._with_store(self._changes, await self._listed())
                await self._with_store(Store.update, changed)
        return await self._with_store(question, *arguments)

    async def _listed(self) -> list[str]:
        start = len(os.path.join(self.workspace, ""))

        def collect(records: Iterator[bytes]) -> list[str]:
            paths = (os.fsdecode(record)[start:] for record in islice(records, _MOST_FILES))
            return [path.replace(os.sep, "/") for path in paths if path.isprintable()]

        return await scan(self.workspace, [*await ignore_flags(self.workspace), *_LISTING], b"\0", collect)

    def _changes(self, opened: Store, listed: list[str]) -> list[str]:
        """Forgets the files that are gone or denied, and returns those that are new or changed."""
        if (hides := self._hidden()) != self._judged[0]:
            self._judged = (hides, {})
        hidden, known, start = self._judged[1], opened.stamps(), os.path.join(self.workspace, "")
        hidden.update((path, hides(self.workspace / path)) for path in listed if path not in hidden)
        shown = [path for path in listed if not hidden[path]]
        opened.forget(known.keys() - set(shown))
        return sorted(path for path in shown if known.get(path) != store.stamp(start + path))

    async def _update_aside(self, paths: list[str]) -> None:
        # With -P, no module is imported from the working folder, which may be the repository.
        command = [sys.executable, "-P", "-m", store.__name__, str(self.workspace), str(self._file)]
        quiet = subprocess.DEVNULL
        with (
            contextlib.suppress(OSError),  # the next question indexes the files in a thread
            subprocess.Popen(command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet) as child,
        ):
            try:
                await asyncio.to_thread(child.communicate, "\0".join(paths).encode())
            finally:
                child.kill()

    async def _with_store(self, work: Callable[..., T], *arguments: object) -> T:
        def attempt() -> T:
            with Store.opened(self.workspace, self._file) as opened:
                return work(opened, *arguments)

        try:
            return await asyncio.to_thread(attempt)
        except (OSError, sqlite3.Error) as error:
            damaged = getattr(error, "sqlite_errorcode", 0) & 0xFF in (
                sqlite3.SQLITE_CORRUPT,
                sqlite3.SQLITE_NOTADB,
            )
            if damaged and work == self._changes:  # which then finds every file to be new
                with contextlib.suppress(OSError, sqlite3.Error):
                    for suffix in ("", "-wal", "-shm"):
                        Path(f"{self._file}{suffix}").unlink(missing_ok=True)
                    return await asyncio.to_thread(attempt)
            raise ToolError(
                f"The code index {abbreviate(self._file)} cannot be used: {error}. "
                "It is safe to delete. Meanwhile, search with grep."
            ) from None
