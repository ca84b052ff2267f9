"""Unified diffs, for edits of files and for changed definitions of MCP servers and tools."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

_CONTEXT = 3
_MOST_COMPARED = 10_000  # lines; difflib is quadratic, so a larger change is shown as one replacement
_HEADER = re.compile(r"--- (.*)\n\+\+\+ b/(.*)\n")
_HUNK = re.compile(r"@@ -\d+,(\d+) \+\d+,(\d+) @@\n")
_HUNK_LINE = re.compile(r"([ +-])(.*)\n(\\ No newline at end of file\n)?")
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_FIRST_CHANGE = re.compile(
    r"(?m)^\+\+\+ b/(?P<path>.*)$|^@@ \S+ \+(?P<line>\d+).*\n(?P<before>(?: .*\n|\+\s*\n)*)"
)


@dataclass(frozen=True)
class Diff:
    """A unified diff, with its counts of added and removed lines."""

    text: str
    added: int
    removed: int


def unified(name: str, before: str | None, after: str) -> Diff:
    """The diff of an edit to a file. `before` is None for a new file."""
    if before and all(text.count("\r\n") == text.count("\n") for text in (before, after)):
        # Line ends are worth showing only when they differ.
        before, after = before.replace("\r\n", "\n"), after.replace("\r\n", "\n")
    header = f"--- {'/dev/null' if before is None else f'a/{name}'}\n+++ b/{name}\n"
    return compare(header, before or "", after)


def compare(header: str, before: str, after: str, most_compared: int = _MOST_COMPARED) -> Diff:
    """The hunks that turn one text into the other, below `header`."""
    old, new = split_lines(before), split_lines(after)
    lead, trail = shared_ends(old, new, _CONTEXT)
    old, new = old[lead : len(old) - trail], new[lead : len(new) - trail]
    groups: Iterable[Sequence[tuple[str, int, int, int, int]]] = [[("replace", 0, len(old), 0, len(new))]]
    if max(len(old), len(new)) <= most_compared:
        groups = SequenceMatcher(None, old, new).get_grouped_opcodes(_CONTEXT)
    lines = []
    for hunk in groups:
        first, last = hunk[0], hunk[-1]
        lines.append(f"@@ -{_span(first[1], last[2], lead)} +{_span(first[3], last[4], lead)} @@\n")
        for kind, old_from, old_to, new_from, new_to in hunk:
            lines += [(" " if kind == "equal" else "-") + line for line in old[old_from:old_to]]
            if kind != "equal":
                lines += ["+" + line for line in new[new_from:new_to]]
    body = "".join(line if line[-1] == "\n" else f"{line}\n\\ No newline at end of file\n" for line in lines)
    signs = [line[0] for line in lines]
    return Diff(header + body, signs.count("+"), signs.count("-"))


def hunks(diff: str) -> Iterator[tuple[str, str | None, str]]:
    """The path, old text and new text of each hunk in what `unified` wrote, for one file or several.

    A new file's old text is None, and a file without a hunk has an empty one.
    """
    at = 0
    while header := _HEADER.match(diff, at):
        at, sides = header.end(), []
        while hunk := _HUNK.match(diff, at):
            at, old, new = hunk.end(), list[str](), list[str]()
            # The counts tell a removed `-- comment` from the next file's header.
            while len(old) + len(new) < int(hunk[1]) + int(hunk[2]) and (line := _HUNK_LINE.match(diff, at)):
                at, text = line.end(), line[2] + "\n" * (not line[3])
                old += [text] * (line[1] != "+")
                new += [text] * (line[1] != "-")
            sides.append(("".join(old), "".join(new)))
        for before, after in sides or [("", "")]:
            yield header[2], None if header[1] == "/dev/null" else before, after


def changed_lines(diff: str) -> list[tuple[str, int]]:
    """For each hunk of a unified diff, its file and the first line that differs in the new version."""
    found, path = [], ""
    for match in _FIRST_CHANGE.finditer(diff):
        if match["path"]:
            path = match["path"]
        else:
            found.append((path, int(match["line"]) + match["before"].count("\n")))
    return found


def split_lines(text: str) -> list[str]:
    """With their ends. Unlike `str.splitlines`, only a line feed ends one."""
    return _LINE.findall(text)


def shared_ends(old: Sequence[str], new: Sequence[str], context: int = 0) -> tuple[int, int]:
    """How many items both have in common at the start and at the end, less `context` items each."""
    lead = max(_shared_start(old, new) - context, 0)
    return lead, max(_shared_start(old[lead:][::-1], new[lead:][::-1]) - context, 0)


def _shared_start(old: Sequence[str], new: Sequence[str]) -> int:
    differences = (n for n, (a, b) in enumerate(zip(old, new, strict=False)) if a != b)
    return next(differences, min(len(old), len(new)))


def _span(start: int, end: int, skipped: int) -> str:
    return f"{skipped + start + (end > start)},{end - start}"
