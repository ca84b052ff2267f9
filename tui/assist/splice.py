"""Fitting a model's rewrite to the text that it was shown, of which it often gives only the changed part."""

import textwrap
from difflib import SequenceMatcher


def splice(old: str, new: str, *, may_remove: bool) -> str:
    """`new`, indented as `old` is, and with the start and the end of `old` that it leaves out."""
    before, after = old.split("\n"), new.strip("\n").split("\n")
    # Blank lines and lone brackets match anywhere, so they say nothing of where `new` belongs.
    matcher = SequenceMatcher(
        _trivial, [line.strip() for line in before], [line.strip() for line in after], False
    )
    blocks = [b for b in matcher.get_matching_blocks() if not all(map(_trivial, before[b.a : b.a + b.size]))]
    filled = [number for number, line in enumerate(before) if line.strip()] or [0]
    start, end = filled[0], filled[-1] + 1
    if blocks:
        first, last = blocks[0], blocks[-1]
        pairs = zip(before[first.a :], after[first.b :], strict=False)
        was, now = next((a, b) for a, b in pairs if a.strip())
        if was.rstrip().endswith(now.rstrip()):
            after = textwrap.indent("\n".join(after), was.rstrip().removesuffix(now.rstrip())).split("\n")
        if not may_remove:
            start = _reach(before, first.a, after[: first.b], -1)
            end = _reach(before, last.a + last.size, after[last.b + last.size :], 1)
    return "\n".join([*before[:start], *after, *before[end:]])


def _reach(before: list[str], edge: int, extra: list[str], direction: int) -> int:
    """How far past the matching lines old ones are replaced: to the last that is like an `extra` one."""
    outside = range(edge, len(before)) if direction > 0 else range(edge - 1, -1, -1)
    wanted = [line.strip() for line in extra if line.strip()]
    reach = edge
    for number in [n for n in outside if before[n].strip()][: len(wanted) + 2]:
        line = before[number].strip()
        if any(
            line.split()[0] == w.split()[0] or SequenceMatcher(None, line, w).ratio() > 0.6 for w in wanted
        ):
            reach = number + (direction > 0)
    return reach


def _trivial(line: str) -> bool:
    return not any(map(str.isalnum, line))
