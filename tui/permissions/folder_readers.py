"""The credential files that a well-known program would print from the folders that it is given."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from tui.system.credentials import is_credential_path
from tui.system.files import real_path

_GREP = r"-[A-Za-z]*[rR]\w*|--(?:rec|der)[a-z-]*|(?:-\w*d|--di\w*=)?rec(?:urse)?"
# With these arguments the program reads whole folders. Without them `rg` skips dot files and ignored ones.
_RECURSES = {
    **dict.fromkeys(("grep", "egrep", "fgrep"), _GREP),
    "rg": r"-[A-Za-z]*[u.]\w*|--hidden|--unrestricted|--no-ignore.*",
    "rgrep": ".*",
    "diff": ".*",
}
_TAKES_VALUE = re.compile(r"-[A-Za-z]*[ABCDdmgt]|--(?:include|exclude|exclude-dir|glob|type|\w*-?context)")


def reads_folders(program: str, arguments: Sequence[str]) -> bool:
    recurses = _RECURSES.get(os.path.basename(program))
    return bool(recurses and any(re.fullmatch(recurses, argument) for argument in arguments))


def credentials_below(
    folder: Path, program: str, arguments: Sequence[str], names: Callable[[Path], list[str]]
) -> Iterator[str]:
    """By name alone. `folder` is where the program runs, and `names` lists a folder."""
    joined: list[str] = []
    for argument in arguments:
        if joined and _TAKES_VALUE.fullmatch(joined[-1]):
            joined[-1] += f"={argument}"
        else:
            joined.append(argument)

    def fits(name: str, option: str) -> bool:
        return any(fnmatchcase(name, w.partition("=")[2]) for w in joined if w.startswith(f"--{option}="))

    # In grep the first of these options decides for a file that fits none.
    first = next((word for word in joined if word.startswith(("--include=", "--exclude="))), "")
    operands = [word for word in joined if not word.startswith("-")]
    # The first is the pattern. If no other is a path, a search reads the folder that it runs in.
    has_paths = program.endswith("diff") or any(os.path.lexists(folder / word) for word in operands[1:])
    waiting = [word for word in operands if word and os.path.isdir(folder / word)]
    if not has_paths:
        waiting.append(".")
    seen = set()
    for start in waiting:  # the list grows by each folder's folders
        if (real := real_path(folder / start)) in seen:
            continue
        seen.add(real)
        for name in names(folder / start):
            path = os.path.join(start, name).removeprefix("./")
            if os.path.isdir(f"{real}/{name}"):
                waiting += [] if name in (".", "..", ".git") or fits(name, "exclude-dir") else [path]
            elif is_credential_path(f"{real}/{name}") and (
                fits(name, "include") or not (first.startswith("--include") or fits(name, "exclude"))
            ):
                yield path
