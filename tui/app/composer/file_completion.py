"""The workspace's files and folders, for completing `@`. Listing and searching stay off the event loop."""

import asyncio
import contextlib
import time
from pathlib import Path

from tui.app.composer.fuzzy import FuzzyMatcher
from tui.core.errors import UserError
from tui.system.ripgrep import ripgrep

_FRESH_SECONDS = 3
_PATIENCE_SECONDS = 5
_MOST_BYTES = 30_000_000


def _index(listing: bytes) -> FuzzyMatcher:
    paths = set()
    for raw in listing.split(b"\0")[:-1]:
        path = raw.decode(errors="surrogateescape")
        while path and path not in paths and path.isprintable():
            paths.add(path)
            path = path[: path.rfind("/", 0, -1) + 1]
    return FuzzyMatcher(paths)


class FileCompleter:
    """Completes `@` mentions from a cached listing of the workspace."""

    def __init__(self, workspace: Path) -> None:
        self._workspace = workspace
        self._names: FuzzyMatcher | None = None
        self._good_until = 0.0

    async def refresh(self) -> bool:
        """List again unless that was just done, and say whether it did. Raises UserError."""
        started = time.monotonic()
        if started < self._good_until:
            return False
        # Rules from above that hide the whole workspace, such as a dotfiles repository's, have no say in it.
        listing = await self._list() or await self._list("--no-ignore-parent")
        self._names = await asyncio.to_thread(_index, listing)
        now = time.monotonic()
        self._good_until = now + max(_FRESH_SECONDS, 20 * (now - started))
        return True

    async def best(self, query: str, limit: int) -> list[str]:
        return await asyncio.to_thread(self._names.best, query, limit) if self._names else []

    async def _list(self, *flags: str) -> bytes:
        """As much as comes in a few seconds, should the workspace be a whole disk."""
        try:
            process = await asyncio.create_subprocess_exec(
                ripgrep(),
                *("--no-config", "--files", "--null", "--hidden", "--no-require-git"),
                *("--glob=!.git", "--glob=!node_modules", "--path-separator=/", *flags),
                cwd=self._workspace,
                stdin=asyncio.subprocess.DEVNULL,
                stdout=asyncio.subprocess.PIPE,
                stderr=asyncio.subprocess.DEVNULL,
            )
        except OSError as error:
            raise UserError(
                f"Could not list {self._workspace}: {error.strerror}. Type the whole path."
            ) from None
        assert process.stdout
        listing = bytearray()
        try:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_PATIENCE_SECONDS):
                    while len(listing) < _MOST_BYTES and (chunk := await process.stdout.read(1 << 20)):
                        listing += chunk
        finally:
            if not process.stdout.at_eof():
                with contextlib.suppress(ProcessLookupError):
                    process.kill()
            await process.communicate()
        return bytes(listing)
