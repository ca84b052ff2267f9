"""What one confined program may touch, in terms that hold on every system."""

import functools
import os
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol

from tui.system.files import real_path

MOST_SINGLE_PATHS = 500
"""Each path with a limit of its own costs a mount, and this many take 0.7 s."""
_FEW_PATHS = 60
_CROWD = 20  # paths in one folder, from which the folder may stand for them

Reach = Literal["writable", "read-only", "hidden", "absent"]


@dataclass
class Limits:
    """All paths have their links resolved. Where two overlap, the deeper one counts."""

    folder: Path
    """Where the program starts."""
    network: bool
    writable: list[Path] = field(default_factory=list)
    read_only: list[Path] = field(default_factory=list)
    hidden: list[Path] = field(default_factory=list)
    """The program sees that these are there, and is refused when it opens them."""
    absent: list[Path] = field(default_factory=list)
    """Folders that hold nothing for the program, except the deeper paths of the other lists."""
    scratch: list[Path] = field(default_factory=list)
    """Those of the absent folders that it may write. The writes are thrown away."""
    links: list[Path] = field(default_factory=list)
    """Symbolic links in those folders that it needs."""
    caches: list[Path] = field(default_factory=list)
    """The program may write these, but the writes are thrown away."""
    gpu: bool = False

    def reach(self, path: Path) -> Reach:
        """What the program can do with a path. Ask only once the lists are complete."""
        return next((self._rules[p] for p in (path, *path.parents) if p in self._rules), "read-only")

    @functools.cached_property
    def _rules(self) -> dict[Path, Reach]:
        kinds: list[tuple[Reach, list[Path]]] = [
            ("absent", self.absent),
            ("read-only", [self.folder]),
            ("writable", [*self.writable, *self.caches]),
            ("read-only", self.read_only),
            ("hidden", self.hidden),
        ]
        return {path: kind for kind, paths in kinds for path in paths}


class Backend(Protocol):
    """One system's way of holding a program to its limits."""

    temporary: Path
    """The sandbox's temporary folder, as the program sees it."""
    overlays: bool
    """Whether it can provide `Limits.caches`."""

    def wrap(self, argv: list[str], environment: dict[str, str], limits: Limits) -> list[str]:
        """The command line that runs `argv` confined. Blocks. Raises OSError."""

    def publish_ports(self) -> list[int]:
        """Let the user reach the ports on which confined programs listen. Gives those newly found taken."""

    def close(self) -> None: ...


class Unavailable(Exception):
    """No sandbox works here. The message names the cause and the cure."""


def existing(*paths: Path) -> list[Path]:
    """Those that exist, with their links resolved."""
    return [real_path(path) for path in paths if os.path.exists(path)]


def within(path: Path, folders: Iterable[Path]) -> bool:
    return any(path.is_relative_to(folder) for folder in folders)


def outermost(paths: Iterable[Path]) -> list[Path]:
    given = dict.fromkeys(paths)
    return [path for path in given if given.keys().isdisjoint(path.parents)]


def fewest(paths: Iterable[Path], roots: Collection[Path]) -> list[Path]:
    """If there are many, folders that are crowded with them take their place. A root never does."""
    kept = outermost(paths)
    above_roots = {folder for root in roots for folder in (root, *root.parents)}
    while len(kept) > _FEW_PATHS:
        counts = Counter(folder for path in kept for folder in path.parents if folder not in above_roots)
        if (most := max(counts.values(), default=0)) < _CROWD:
            break
        deepest = max((f for f, count in counts.items() if 2 * count > most), key=lambda f: len(f.parts))
        kept = outermost([deepest, *kept])
    return kept
