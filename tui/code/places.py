"""Cutting a file into places: the pieces that a search finds, and that a model is shown."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Literal

from tui.code.grammars import grammar_of
from tui.code.outline import Definition

Role = Literal["code", "test", "doc", "other"]

_MOST_LINES = 60
_PIECE_LINES = 40
_LICENCE_LINES, _HOLDER_LINES = 40, 10
_LONG_VALUE_LINES = 5
_TABLE_LINES = 4  # shown more of a table, a model counts its rows by eye, and miscounts
_TABLE = re.compile(r"(?i)\.(?:csv|tsv|jsonl|ndjson|log)$")
_TEST = re.compile(
    r"(?i:(?:^|/)(?:tests|testing|specs?|__tests__|testdata)/|^test/|/src/test/|(?:^|/)(?:test_|conftest\.)"
    r"|(?:^|[/._-])(?:tests?|spec)\.\w+$)|[a-z]Tests?\.\w+$"
)
_DOC = re.compile(
    r"(?i:\.(?:md|mdx|rst|adoc|rdoc)$|(?<!requirements)(?<!cmakelists)\.txt$|(?:^|/)(?:docs?|man|examples?)/)"
    r"|(?:^|/)[A-Z]+$"
)
_PROSE = re.compile(
    r"(?i:\.(?:md|mdx|rst|adoc|rdoc)$)|(?:^|/)(?:README|CHANGE[A-Z]+|HISTORY|NEWS)(?:\.txt)?$"
)
_COMMENT_TEXT = re.compile(r"\s*(#|//|/?\*) +\S")
_HOLDER = re.compile(r"(?i)\W*(?:copyright\b.*\d|SPDX-)")
_LEGAL_WORDS = re.compile(r"(?i)permission (?:is|notice)|warrant|redistribut|(?<!SPDX-)\blicen[cs]e")
_VENDORED = re.compile(r"(?i)^(?:vendor|deps)/|(?:^|/)(?:_vendor|third[_-]?party)/")
_UNDERLINE = re.compile(r"([-=~^*#])\1{2,}\s*")


@dataclass(frozen=True)
class Place:
    """Some lines of a file, counted from 1, with the name of the definition or section that they lie in."""

    path: str
    first: int
    last: int
    name: str = ""

    @classmethod
    def of(cls, path: str, definition: Definition) -> "Place":
        return cls(path, definition.first, definition.last, definition.qualified)

    def __str__(self) -> str:
        return f"{self.path}:{self.first}-{self.last} {self.name}".rstrip()

    def holds(self, line: int) -> bool:
        return self.first <= line <= self.last

    def covers(self, other: "Place") -> bool:
        return self.path == other.path and self.first <= other.first and other.last <= self.last

    def overlaps(self, other: "Place") -> bool:
        return self.path == other.path and self.first <= other.last and other.first <= self.last


def role_of(path: str) -> Role:
    """By the conventions of the common build tools."""
    if _TEST.search(path):
        return "test"
    if _DOC.search(path):
        return "doc"
    return "code" if grammar_of(path) and not _VENDORED.search(path) else "other"


def is_prose(path: str) -> bool:
    return bool(_PROSE.search(path))


def is_table(path: str) -> bool:
    return bool(_TABLE.search(path))


def places(path: str, lines: Sequence[str], found: Sequence[Definition]) -> Iterator[Place]:
    """Each line that is not blank lies in one place: a function, or a run of the lines between functions.

    Of a licence above the code only the holders' lines do, since its everyday words would match any request.
    """
    if is_table(path) and len(lines) > 3 * _TABLE_LINES:
        yield Place(path, 1, _TABLE_LINES)
        return
    terms = licence_lines(lines) if grammar_of(path) else set()
    lines = ["" if n in terms and not _HOLDER.match(line) else line for n, line in enumerate(lines)]
    owners: list[tuple[int, str]] = [(0, "")] * len(lines)
    spans = [(d.first, d.last, d.qualified) for d in found if _stands_alone(d)]
    for first, last, name in _sections(lines) if is_prose(path) else spans:
        owners[first - 1 : last] = [(first, name)] * (min(last, len(lines)) - first + 1)
    start = 0
    # A place ends at the licence's terms, so that they are not among its words.
    for (_, name, _), run in groupby((*owner, n in terms) for n, owner in enumerate(owners)):
        end = start + len(list(run))
        for first, last in _pieces(lines, start, end):
            yield Place(path, first, last, name)
        start = end


def licence_lines(lines: Sequence[str]) -> set[int]:
    """The positions of the paragraphs of a licence, in the comments at the start of a file of code."""
    opening, found = lines[:_LICENCE_LINES], set[int]()
    marks = [comment[1] if (comment := _COMMENT_TEXT.match(line)) else "" for line in opening]
    begun = any(map(_HOLDER.match, opening[:_HOLDER_LINES]))
    for mark, run in groupby(range(len(opening)) if begun else (), lambda n: marks[n]):
        paragraph = list(run)
        text = "\n".join(opening[n] for n in paragraph)
        if mark and _LEGAL_WORDS.search(text):
            found.update(paragraph)
        elif not mark and found and any(map(str.isalpha, text)):  # the code has begun
            break
    return found


def _stands_alone(definition: Definition) -> bool:
    return definition.kind != "value" or definition.last - definition.first >= _LONG_VALUE_LINES


def _sections(lines: Sequence[str]) -> Iterator[tuple[int, int, str]]:
    """The headings of Markdown and reStructuredText, each with its lines."""
    starts, fenced = [], False
    for number, (line, following) in enumerate(zip(lines, [*lines[1:], ""], strict=False), 1):
        fenced ^= line.startswith("```")
        underlined = line[:1].isalnum() and _UNDERLINE.fullmatch(following)
        if not fenced and (underlined or re.match(r"#+ \S", line)):
            starts.append((number, line.strip("# \r")[:80]))
    for (first, title), (after, _) in zip(starts, [*starts[1:], (len(lines) + 1, "")], strict=False):
        yield first, after - 1, title


def _pieces(lines: Sequence[str], start: int, end: int) -> Iterator[tuple[int, int]]:
    """The first and last line of each piece of `lines[start:end]`. A long run is cut where a block starts."""

    def badness(index: int) -> tuple[bool, int, bool, int]:
        line = lines[index]
        opens = line.strip()[:1] not in ")]}"  # also false for a blank line
        return not opens, len(line) - len(line.lstrip()), bool(lines[index - 1].strip()), -index

    while start < end:
        cut = end
        if end - start > _MOST_LINES:
            cut = min(range(start + _PIECE_LINES // 2, start + _PIECE_LINES + 1), key=badness)
        filled = [index for index in range(start, cut) if lines[index].strip()]
        if any(character.isalnum() for index in filled for character in lines[index]):
            yield filled[0] + 1, filled[-1] + 1
        start = cut
