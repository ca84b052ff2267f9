"""The files that shell start-up files read in, as far as their text tells."""

import functools
import glob
import os
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from tui.core.errors import UserError
from tui.system.files import read_text

_MOST_FILES = 100
_MOST_VALUES = 20

_SUBSTITUTION = r"\$\((?:[^()\n]|\([^()\n]*+\))*+\)|`[^`\n]*+`"
_WORD = rf"""(?:"(?:{_SUBSTITUTION}|[^"\n])*+"|'[^'\n]*+'|{_SUBSTITUTION}|\\.|[^\s;&|()<>"'])++"""
# All but the first two are direnv's.
_READERS = r"\.|source|(?:source_env|source_up|dotenv)(?:_if_exists)?"
_SOURCED = re.compile(rf"(?<![^\s;&|(\\])(?:{_READERS})[ \t]+(?:-- )?({_WORD})")
_ASSIGNED = re.compile(rf"\b(\w++)=({_WORD})|\bfor[ \t]+(\w+)[ \t]+in[ \t]([^;\n]*)")
_COMMENT = re.compile(r"^[ \t]*#.*", re.MULTILINE)
_VARIABLE = re.compile(r"\$(\w+)|\$\{(\w+)(?::?-([^{}]*))?\}")
_UNKNOWN = re.compile(rf"{_SUBSTITUTION}|\$\w+|\$\{{[^}}]*\}}")


def sourced_files(start_up: Iterable[Path], folder: Path) -> Iterator[str]:
    """Globs for `Path.match` of what these files source in `folder`, and of what those source in turn."""
    files = [file for file in start_up if os.path.isfile(file)]
    for file in islice(files, _MOST_FILES):
        for word in _sourced_words(text_or_nothing(file)):
            written = re.sub(r"""["'\\]""", "", _UNKNOWN.sub("*", word))
            # A folder that is worked out at run time is most often the script's own.
            below = re.sub(r"^(?:\*/)+", "", os.path.expanduser(written))
            if not below.strip("*/."):
                continue
            if written.startswith("*/") and folder != Path.home():
                yield below
            for base in {folder, file.parent, Path(os.path.realpath(file)).parent}:
                pattern = os.path.join(glob.escape(str(base)), below)
                yield re.sub(r"[?\[]", r"[\g<0>]", os.path.realpath(base / below))
                found = [Path(path) for path in islice(glob.iglob(pattern), _MOST_FILES)]
                yield from (glob.escape(os.path.realpath(path)) for path in found)
                files += [path for path in found if path not in files]


@functools.lru_cache(_MOST_FILES)
def _sourced_words(text: str) -> frozenset[str]:
    """With each value that the script or the environment gives to their variables."""
    text = _COMMENT.sub("", text)
    values = {"PWD": ["."]}
    for name, value, looping, listed in _ASSIGNED.findall(text):
        values.setdefault(name or looping, []).extend(re.findall(_WORD, value or listed))

    def fill(word: str, depth: int = 5) -> Iterator[str]:
        for variable in _VARIABLE.finditer(word) if depth else ():
            name = variable[1] or variable[2]
            if known := list(filter(None, values.get(name) or (os.getenv(name, ""), variable[3]))):
                for value in known:
                    yield from fill(word[: variable.start()] + value + word[variable.end() :], depth - 1)
                return
        yield word

    return frozenset(each for word in _SOURCED.findall(text) for each in islice(fill(word), _MOST_VALUES))


def text_or_nothing(path: Path) -> str:
    try:
        return read_text(path).replace("\0", "")
    except (OSError, UserError):
        return ""
