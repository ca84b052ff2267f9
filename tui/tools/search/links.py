"""Finding the symbolic links that ripgrep passes over without a word."""

import contextlib
import os
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

_MOST_FOLDERS = 5000


def links_below(root: Path, searched: Iterable[str]) -> Iterator[Path]:
    """The links in the folders of the `searched` files, and in folders without files. Blocking."""
    visited = {str(root)}
    for path in searched:
        while (path := os.path.dirname(path)) not in visited:
            visited.add(path)
    folders = [str(root)]
    for folder in islice(folders, _MOST_FOLDERS):  # the list grows by each folder's own
        with contextlib.suppress(OSError), os.scandir(folder) as listing:
            entries = [entry for entry in listing if entry.name != ".git"]
            # A folder that has files, of which none was searched, is an ignored one.
            if folder in visited or not any(entry.is_file(follow_symlinks=False) for entry in entries):
                folders += [entry.path for entry in entries if entry.is_dir(follow_symlinks=False)]
                yield from (Path(entry) for entry in entries if entry.is_symlink())
