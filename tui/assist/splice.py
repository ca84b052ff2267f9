"""Fitting a model's rewrite to the text that it was shown, of which it often gives only the changed part."""

import re
import textwrap
from collections.abc import Callable
from difflib import Match, SequenceMatcher

_ALIKE = 0.6


def splice(old: str, new: str, *, may_remove: bool) -> str:
    """`new`, indented as `old` is, and with the start and the end of `old` that it leaves out."""
    before, after = old.split("\n"), new.strip("\n").split("\n")
    filled = [number for number, line in enumerate(before) if line.strip()] or [0]
    start, end = filled[0], filled[-1] + 1
    if blocks := _common(before, after, str.strip) or _common(before, after, _subject):
        first, last = blocks[0], blocks[-1]
        pairs = zip(before[first.a :], after[first.b :], strict=False)
        was, now = next((_indent(a), _indent(b)) for a, b in pairs if a.strip())
        if was.endswith(now):
            after = textwrap.indent("\n".join(after), was.removesuffix(now)).split("\n")
        if not may_remove:
            start = max(start, _reach(before, first.a, after[: first.b][::-1], -1))
            end = min(end, _reach(before, last.a + last.size, after[last.b + last.size :], 1))
    elif not may_remove and _likeness(old, new) < _ALIKE:  # only what is to be added
        start = end
        methods = [line for line in before if "(self" in line and "(self" in after[0]]
        if methods and not _indent(after[0]):
            after = textwrap.indent("\n".join(after), _indent(methods[0])).split("\n")
        after = [""] * (len(after) > 1) + after
    return "\n".join([*before[:start], *after, *before[end:]])


def _common(before: list[str], after: list[str], key: Callable[[str], str]) -> list[Match]:
    """The runs of lines that both have. Blank lines and lone brackets match anywhere, so do not count."""
    blocks = SequenceMatcher(_trivial, [*map(key, before)], [*map(key, after)], False).get_matching_blocks()
    return [block for block in blocks if not all(map(_trivial, before[block.a : block.a + block.size]))]


def _reach(before: list[str], edge: int, extra: list[str], direction: int) -> int:
    """How far past the common lines old ones are replaced. Each `extra` line replaces one that is like it."""
    outside = range(edge, len(before)) if direction > 0 else range(edge - 1, -1, -1)
    wanted = [line.strip() for line in extra if line.strip()]
    reach = edge
    for number in [n for n in outside if before[n].strip()][: len(wanted) + 2]:
        line = before[number].strip()
        alike = (w for w in wanted if line.split()[0] == w.split()[0] or _likeness(line, w) > _ALIKE)
        if (found := next(alike, None)) is not None:
            wanted.remove(found)
            reach = number + (direction > 0)
    return reach


def _subject(line: str) -> str:
    """What a line sets or defines: `retries` in `retries = 3`."""
    return re.split("[=:(]", line)[0].strip()


def _likeness(one: str, other: str) -> float:
    return SequenceMatcher(None, one, other, False).ratio()


def _indent(line: str) -> str:
    return line.removesuffix(line.lstrip())


def _trivial(line: str) -> bool:
    return not any(map(str.isalnum, line))
