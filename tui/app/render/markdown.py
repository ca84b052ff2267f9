"""Markdown as it streams in. Each line is judged once, so the cost is linear however the text is cut.

A whole-document parser would have to read an open list, table or fence again for every frame. This one
keeps the author's line breaks, as chat programs do, and takes no indented text for code.
"""

import re
from typing import NamedTuple

from tui.app.render.code import CodeLines
from tui.app.render.inline import Prose
from tui.app.render.lines import LONGEST, Line, Row, Spans, part_end
from tui.app.render.tables import Table, is_table
from tui.text.sanitize import clean

_LINE_END = re.compile(r"\r\n?|\n")
_QUOTE = re.compile(r" {0,3}> ?")
_FENCE = re.compile(r"(`{3,}(?!.*`)|~{3,})\s*([\w+#.-]*)")
_HEADING = re.compile(r"(#{1,6}) +(.*)")
_RULE = re.compile(r"([-*_])(?: *\1){2,} *$")
_ITEM = re.compile(r"([-*+]|\d{1,9}[.)]) +(?:\[([ xX])\] +)?")
_UNDECIDED = re.compile(r"[`~#>*+=_-]*|\|.*|(?:```|~~~).*|\d+[.)]?")
_HALF_ESCAPE = re.compile(r"\x1b(?:\[[0-?]*)?$")
_DEEPEST = 8


class _Fence(NamedTuple):
    code: CodeLines
    mark: str
    indent: int
    quotes: int


class _Divider(Line):
    __slots__ = ()

    def _lay_out(self, width: int) -> list[Row]:
        return [Row((("─" * width, "faint"),))]


def _unquote(text: str, most: int) -> tuple[str, int]:
    depth = 0
    while depth < most and (match := _QUOTE.match(text)):
        text, depth = text[match.end() :], depth + 1
    return text, depth


class Markdown:
    """An incremental Markdown renderer: `feed` it text, and read its `lines`."""

    def __init__(self, margin: Spans = (), roles: str = "") -> None:
        self.lines: list[Line] = []
        self.languages: set[str] = set()
        """Those of the fences so far."""
        self._margin, self._roles = margin, roles
        self._rest = ""
        """The line that is still being written."""
        self._settled = 0
        self._after_return = self._continues = self._gap = False
        self._fence: _Fence | None = None
        self._table: Table | None = None
        self._previous = ""
        """The last line, if it may yet turn out to be a heading."""

    def feed(self, text: str) -> None:
        if not text:
            return
        del self.lines[self._settled :]
        if self._after_return:
            text = text.removeprefix("\n")
        self._after_return = text.endswith("\r")
        *whole, rest = _LINE_END.split(self._rest + text)
        for line in whole:
            self._add(clean(self._commit_overflow(line)))
            self._continues = False
        self._rest = self._commit_overflow(rest)
        self._settled = len(self.lines)
        self._preview(clean(_HALF_ESCAPE.sub("", self._rest)))

    def finish(self) -> "Markdown":
        if self._rest:
            self.feed("\n")
        self._close_fence()
        return self

    def _commit_overflow(self, line: str) -> str:
        """Settle the start of a line that is too long, and return the rest."""
        start = 0
        while len(line) - start > LONGEST:
            end = part_end(line, start)
            self._add(clean(line[start:end]))
            start, self._continues = end, True
        return line[start:]

    def _preview(self, text: str) -> None:
        """Show the unfinished line, unless its next characters could change what it is."""
        if self._fence:
            code = text if self._continues else self._inside(self._fence, text)
            if code and code.strip(" `~"):
                self.lines.append(self._fence.code.preview(code, self._continues))
        elif self._continues:
            self.lines.append(self._continuation(text))
        elif not _UNDECIDED.fullmatch(text.strip()):
            self._append(self._prose(*self._split_margin(text)))

    def _add(self, text: str) -> None:
        if self._continues:
            self.lines.append(self._fence.code.add(text, True) if self._fence else self._continuation(text))
        elif not (self._fence and self._add_code(self._fence, text)):
            self._add_block(text)

    def _continuation(self, text: str) -> Line:
        self._previous = ""
        lead = self.lines[-1].hang if self.lines else self._margin
        return Prose((text, self._roles), lead=lead, continues=True)

    def _inside(self, fence: _Fence, text: str) -> str | None:
        """The line without the fence's own margin; None if it has left the fence's quote."""
        text, quotes = _unquote(text, fence.quotes)
        indent = min(fence.indent, len(text) - len(text.lstrip(" ")))
        return text[indent:] if quotes == fence.quotes else None

    def _add_code(self, fence: _Fence, text: str) -> bool:
        code = self._inside(fence, text)
        if code is None:
            self._close_fence()
            return False
        mark = code.strip()
        if mark.startswith(fence.mark) and not mark.strip(fence.mark[0]) and not code.startswith("    "):
            self._close_fence()
        else:
            self.lines.append(fence.code.add(code))
        return True

    def _close_fence(self) -> None:
        if self._fence:
            self._fence.code.close()
            self._fence = None

    def _split_margin(self, text: str) -> tuple[str, int, int]:
        """The line's own text, its indent and its depth in quotes."""
        text, quotes = _unquote(text, _DEEPEST)
        body = text.lstrip()
        return body, len(text[: len(text) - len(body)].expandtabs(4)), quotes

    def _lead(self, indent: int, quotes: int) -> Spans:
        if not indent and not quotes:
            return self._margin
        return (*self._margin, ("▎ " * quotes + " " * min(indent, 4 * _DEEPEST), "faint"))

    def _add_block(self, text: str) -> None:
        body, indent, quotes = self._split_margin(text)
        previous, self._previous = self._previous, ""
        table, self._table = self._table, None
        if not body and not quotes:
            self._gap = bool(self.lines)
            return
        item = _ITEM.match(body)
        if fence := _FENCE.match(body, item.end() if item else 0):
            if item:
                self._append(self._prose(item[0], indent, quotes))
                self._gap, indent = False, indent + item.end()
            language = fence[2].lower()
            self.languages.add(language)
            code = CodeLines(language, (*self._lead(indent, quotes), (" ", "")), "panel")
            self._fence = _Fence(code, fence[1], indent, quotes)
            self._append()
        elif table and "|" in body:
            self._table = table
            self.lines.append(table.add(body))
        elif is_table(previous, body):
            self._table = Table(previous, body, self._lead(indent, quotes))
            self.lines[-1:] = self._table.head
        elif previous and len(body) > 2 and not body.rstrip().strip("="):
            self.lines[-1] = self._prose(f"# {previous}", indent, quotes)
        elif _RULE.match(body):
            self._append(_Divider(marker="---"))
        else:
            self._append(self._prose(body, indent, quotes))
            self._previous = "" if item else body
        self._gap = False

    def _append(self, *lines: Line) -> None:
        if self._gap:
            self.lines.append(Line(lead=self._margin))
        self.lines += lines

    def _prose(self, body: str, indent: int, quotes: int) -> Line:
        lead = self._lead(indent, quotes)
        roles = f"{self._roles} italic" if quotes else self._roles
        marker = "> " * quotes + " " * indent
        if heading := _HEADING.match(body):
            rank = "bold accent" if len(heading[1]) < 3 else "bold"
            return Prose((heading[2].rstrip(), f"{rank} {roles}"), lead=lead, marker=f"{marker}{heading[1]} ")
        if item := _ITEM.match(body):
            sign = item[1] if item[1][0].isdigit() else "◦" if indent else "•"
            if item[2]:
                sign = "☐" if item[2] == " " else "☑"
            return Prose(
                (body[item.end() :].rstrip(), roles),
                lead=(*lead, (f"{sign} ", "muted")),
                hang=(*lead, (" " * (len(sign) + 1), "")),
                marker=marker + item[0],
            )
        return Prose((body, roles), lead=lead, marker=marker)
