"""The workspace's files as assistance may see them: only what `read_file` would read without asking."""

import asyncio
import contextlib
import math
import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from tui.core.errors import ToolError
from tui.system.credentials import is_credential_file
from tui.system.files import Unreadable, read_bytes
from tui.system.ripgrep import scan
from tui.text.keyword_search import keywords
from tui.tools.files.paths import locate
from tui.tools.files.text_file import TextFile, is_binary
from tui.tools.search.grep_glob import search_flags

_MOST_FILES = 50_000
_LARGEST = 1_000_000
# Each keyword is a pass over all files, so a large project is searched for its most telling ones only.
_FILE_VISITS = 12_000
_MOST_SEARCHES = 12
_SECONDS = 2.0
_HUGE_PROJECT_SECONDS = 0.15
# Skills have a way of their own to the model, which needs the user's consent.
_FOR_AGENTS = (".agents", ".claude", ".gbs", "AGENTS.md", "CLAUDE.md", "SKILL.md", ".mcp.json")
_JUNK = ("node_modules", "__pycache__", ".venv")
_SKIPPED = (f"--max-filesize={_LARGEST}", *(f"--glob=!{name}" for name in _FOR_AGENTS + _JUNK))


@dataclass(frozen=True)
class Matches:
    """What a search for a request's keywords found."""

    weights: dict[str, float]
    """The weight of each keyword: the fewer files hold it, the more."""
    scores: dict[str, float]
    """The score of each file: the weights of the keywords in it."""


class Project:
    """Lists, searches and reads the workspace's files on behalf of a small model."""

    def __init__(self, workspace: Path, hidden: Callable[[Path], bool] = lambda _: False) -> None:
        self.workspace = workspace
        self._hidden = hidden
        self._flags: list[str] | None = None

    async def files(self) -> list[str]:
        return await self._paths(["--files"], b"\0", _SECONDS)

    async def holding(self, text: str, *flags: str, seconds: float = _SECONDS) -> list[str]:
        # A count ends in a line feed, so it leaves ripgrep's buffer before a search is cut short.
        search = ["--count", "--max-count=1", "--line-buffered", "--fixed-strings", f"--regexp={text}"]
        return await self._paths([*search, *flags], b"\n", seconds)

    async def search(self, request: str, files: int) -> Matches:
        words = keywords(request)
        searched = words[: min(max(_FILE_VISITS // max(files, 1), 1), _MOST_SEARCHES)]
        seconds = _SECONDS if files <= _FILE_VISITS else _HUGE_PROJECT_SECONDS
        searches = (self.holding(word, "--ignore-case", seconds=seconds) for word in searched)
        found = await asyncio.gather(*searches)
        weights = dict.fromkeys(words, 1.0)
        scores: defaultdict[str, float] = defaultdict(float)
        for word, paths in zip(searched, found, strict=True):
            weights[word] = math.log(1 + files / max(len(paths), 1))
            for path in paths:
                scores[path] += weights[word]
        return Matches(weights, scores)

    def text(self, path: str) -> str | None:
        return file.text if (file := self.file(path)) else None

    def file(self, path: str) -> TextFile | None:
        """None for a file that is missing, binary or huge, or that the user must be asked for. Blocking."""
        with contextlib.suppress(OSError, Unreadable, ToolError):
            target = locate(path, self.workspace)
            if target.inside and not is_credential_file(target.named) and not self._hidden(target.named):
                data = read_bytes(target.real, _LARGEST)
                return None if is_binary(data) else TextFile(data)
        return None

    async def _paths(self, flags: list[str], end: bytes, seconds: float) -> list[str]:
        """Relative to the workspace. A search that fails or is slow gives what it has found by then."""
        start, paths = len(os.path.join(self.workspace, "")), list[str]()

        def collect(records: Iterator[bytes]) -> None:
            for record in islice(records, _MOST_FILES):
                paths.append(os.fsdecode(record.partition(b"\0")[0])[start:])

        with contextlib.suppress(ToolError, TimeoutError):
            async with asyncio.timeout(seconds):
                if self._flags is None:
                    self._flags = [*await search_flags(locate(".", self.workspace)), *_SKIPPED]
                await scan(self.workspace, [*self._flags, *flags], end, collect)
        return sorted(filter(str.isprintable, list(paths)))
