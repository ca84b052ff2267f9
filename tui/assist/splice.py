"""Fitting a model's rewrite to the text that it was shown, of which it often gives only the changed part."""

import re
import textwrap
from collections.abc import Callable
from difflib import Match, SequenceMatcher

from tui.assist.intent import asks_for_removal
from tui.text.keyword_search import keywords
from tui.tools.files.near_miss import indentation

_ALIKE = 0.6
_SAME_NAME = 0.8
_DEFINITION = re.compile(r"\b(?:def|class|function|func|fn|struct|interface|enum) +(\w+)(?= *[(:{<])")


def splice(old: str, new: str, request: str) -> str | None:
    """`new` in its place in `old`. None if a definition would go that the request says nothing of."""
    if not old.strip():
        return new
    removable = keywords(request) if asks_for_removal(request) else []
    before, after = old.split("\n"), new.strip("\n").split("\n")
    if (placed := _placed(before, after, removable)) is None:
        return _appended(before, after)
    defined, written = set(_DEFINITION.findall(old)), set(_DEFINITION.findall(new))
    lost = [
        name
        for name in defined - set(_DEFINITION.findall(placed))
        if name not in re.findall(r"\w+", request)
        and not any(word in name.lower() for word in removable)
        and not any(_likeness(name, other) > _SAME_NAME for other in written - defined)
    ]
    if not lost or "unused" in request:
        return placed
    return None if defined & written else _appended(before, after)


def _placed(before: list[str], after: list[str], removable: list[str]) -> str | None:
    """A start or an end that `after` leaves out stays, unless it holds a `removable` word."""

    def goes(lines: list[str]) -> bool:
        return any(word in line.lower() for line in lines for word in removable)

    filled = [number for number, line in enumerate(before) if line.strip()]
    start, end = filled[0], filled[-1] + 1
    if blocks := _common(before, after, str.strip) or _common(before, after, _subject):
        first, last = blocks[0], blocks[-1]
        pairs = zip(before[first.a :], after[first.b :], strict=False)
        was, now = next((indentation(a), indentation(b)) for a, b in pairs if a.strip())
        if was.endswith(now):
            after = textwrap.indent("\n".join(after), was.removesuffix(now)).split("\n")
        if not goes(before[: first.a]):
            start = max(start, _reach(before, first.a, after[: first.b][::-1], -1))
        if not goes(before[last.a + last.size :]):
            end = min(end, _reach(before, last.a + last.size, after[last.b + last.size :], 1))
    elif _likeness("\n".join(before), "\n".join(after)) < _ALIKE and "".join(after).strip():
        return None
    elif not "".join(after).strip() and not goes(before):
        after = before[start:end]
    return "\n".join([*before[:start], *after, *before[end:]])


def _appended(before: list[str], after: list[str]) -> str:
    end = max(number for number, line in enumerate(before) if line.strip()) + 1
    methods = [line for line in before if "(self" in line and "(self" in after[0]]
    if methods and not indentation(after[0]):
        after = textwrap.indent("\n".join(after), indentation(methods[0])).split("\n")
    return "\n".join([*before[:end], *[""] * (len(after) > 1), *after, *before[end:]])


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


def _trivial(line: str) -> bool:
    return not any(map(str.isalnum, line))
