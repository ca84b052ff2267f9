"""The unified diff that a card and a call's line show for an edit."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

_CONTEXT = 3
_MOST_COMPARED = 10_000  # lines; difflib is quadratic, so a larger change is shown as one replacement
_LINE = re.compile(r"[^\n]*\n|[^\n]+")

_Step = tuple[str, int, int, int, int]


@dataclass(frozen=True)
class Diff:
    text: str
    added: int
    removed: int


def unified(name: str, before: str | None, after: str) -> Diff:
    """`before` is None for a new file."""
    if before and all(text.count("\r\n") == text.count("\n") for text in (before, after)):
        # Line ends are worth showing only when they differ.
        before, after = before.replace("\r\n", "\n"), after.replace("\r\n", "\n")
    old, new = split_lines(before or ""), split_lines(after)
    lead = max(shared_start(old, new) - _CONTEXT, 0)
    trail = max(shared_start(old[lead:][::-1], new[lead:][::-1]) - _CONTEXT, 0)
    old, new = old[lead : len(old) - trail], new[lead : len(new) - trail]
    lines = []
    for hunk in _hunks(old, new):
        first, last = hunk[0], hunk[-1]
        lines.append(f"@@ -{_span(first[1], last[2], lead)} +{_span(first[3], last[4], lead)} @@\n")
        for kind, old_from, old_to, new_from, new_to in hunk:
            lines += [(" " if kind == "equal" else "-") + line for line in old[old_from:old_to]]
            if kind != "equal":
                lines += ["+" + line for line in new[new_from:new_to]]
    body = "".join(line if line[-1] == "\n" else f"{line}\n\\ No newline at end of file\n" for line in lines)
    header = f"--- {'/dev/null' if before is None else f'a/{name}'}\n+++ b/{name}\n"
    signs = [line[0] for line in lines]
    return Diff(header + body, signs.count("+"), signs.count("-"))


def split_lines(text: str) -> list[str]:
    """With their ends. Unlike `str.splitlines`, only a line feed ends one."""
    return _LINE.findall(text)


def shared_start(old: Sequence[str], new: Sequence[str]) -> int:
    """How many items at the start are the same in both."""
    return next(
        (n for n, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new))
    )


def _hunks(old: list[str], new: list[str]) -> Iterator[Sequence[_Step]]:
    import difflib

    if max(len(old), len(new)) > _MOST_COMPARED:
        yield [("replace", 0, len(old), 0, len(new))]
    else:
        yield from difflib.SequenceMatcher(None, old, new).get_grouped_opcodes(_CONTEXT)


def _span(start: int, end: int, skipped: int) -> str:
    return f"{skipped + start + (end > start)},{end - start}"
