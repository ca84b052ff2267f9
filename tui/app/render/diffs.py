"""A unified diff made readable: one title a file, line numbers, and every changed line with its sign."""

import re
from typing import Any

from tui.app.render.cells import cells
from tui.app.render.lines import LONGEST, Line, Spans, parts, text_of

_HUNK = re.compile(r"@@ -(\d{1,9})(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@")
_GIT = re.compile(r"diff --git a/(.*) b/\1")
_LOOKS = {"+": ("success", "added"), "-": ("error", "removed")}


def _title(old: str, new: str) -> str:
    old, new = old[4:].removeprefix("a/").rstrip("\t"), new[4:].removeprefix("b/").rstrip("\t")
    if old == "/dev/null":
        return f"{new} (new)"
    if new == "/dev/null":
        return f"{old} (deleted)"
    return new if old == new else f"{old} → {new}"


class _Gutter:
    """The left edge of a diff: a margin, then room for a line number."""

    def __init__(self, margin: Spans, digits: int) -> None:
        self.margin = margin
        self.blank = " " * (digits + 1) if digits else ""
        self.hang = (*margin, (f"{self.blank}↪", "faint"))
        self.width = cells(text_of(self.hang))

    def lead(self, number: int | None) -> Spans:
        return (*self.margin, (("" if number is None else f"{number} ").rjust(len(self.blank)), "muted"))


class _Change(Line):
    """A line of a hunk. There may be tens of thousands, so each is filled in only when first looked at."""

    __slots__ = ("_gutter", "_number", "_source")

    def __init__(self, source: str, number: int | None, gutter: _Gutter) -> None:
        self._source, self._number, self._gutter = source, number, gutter

    def __getattr__(self, name: str) -> Any:
        source, gutter = self._source, self._gutter
        sign, fill = _LOOKS.get(source[:1], ("", ""))
        lead = gutter.lead(self._number)
        super().__init__((source[:1], sign), (source[1:], ""), lead=lead, hang=gutter.hang, fill=fill)
        return object.__getattribute__(self, name)

    def height(self, width: int) -> int:
        return 1 if cells(self._source) + self._gutter.width <= width else super().height(width)


def diff_lines(text: str, margin: Spans = ()) -> list[Line]:
    source = text.split("\n")
    hunks = [hunk for line in source if line[:1] == "@" and (hunk := _HUNK.match(line))]
    ends = (int(hunk[side]) + int(hunk[side + 1] or 1) for hunk in hunks for side in (1, 3))
    gutter = _Gutter(margin, digits=max((len(str(end)) for end in ends), default=0))
    lines: list[Line] = []
    old = new = old_left = new_left = 0
    titled = skip = False

    def add_title(title: str) -> None:
        lines.extend([Line(lead=margin)] * bool(lines))
        lines.append(Line((title, "bold"), lead=margin))

    def add_change(line: str, number: int | None) -> None:
        if len(line) <= LONGEST:
            lines.append(_Change(line, number, gutter))
            return
        first, *rest = (part for part, _ in parts(line))
        lines.append(head := _Change(first, number, gutter))
        lines.extend(Line((part, ""), hang=gutter.hang, fill=head.fill, continues=True) for part in rest)

    for index, line in enumerate(source):
        sign = line[:1]
        # The counts tell a removed `-- comment` from the next file's header.
        if (old_left > 0 or new_left > 0) and sign in " +-":
            add_change(line, old if sign == "-" else new)
            if sign != "+":
                old, old_left = old + 1, old_left - 1
            if sign != "-":
                new, new_left = new + 1, new_left - 1
        elif skip:
            skip = False
        elif hunk := _HUNK.match(line):
            old, old_left, new, new_left = (int(number or 1) for number in hunk.groups())
            titled = False
            lines.append(Line((line, "muted"), lead=(*margin, (gutter.blank, ""))))
        elif git := _GIT.fullmatch(line):
            add_title(git[1])
            titled = True
        elif line.startswith("--- ") and index + 1 < len(source) and source[index + 1].startswith("+++ "):
            if not titled:
                add_title(_title(line, source[index + 1]))
            skip = True
        elif sign in " +-":
            add_change(line, None)
        elif not (titled and line.startswith("index ")):
            lines.append(Line((line, "muted"), lead=margin))
    return lines
