"""Markdown tables. Rows share their columns' widths, so each can be laid out without the others."""

import re
from itertools import zip_longest

from tui.app.render.cells import breaks, cells
from tui.app.render.inline import inline
from tui.app.render.lines import Line, Row, Span, Spans, split, text_of

_BAR = re.compile(r"\\\||`[^`]*`|(\|)")
_RULE = re.compile(r":?-+:?")
_BREAK = re.compile(r"<br ?/?>")
_GAP: Span = (" │ ", "faint")
_NARROWEST = 6


def split_cells(text: str) -> list[str]:
    text = text.strip()
    bars = [-1, *(match.start() for match in _BAR.finditer(text) if match[1]), len(text)]
    found = [text[bars[index] + 1 : end] for index, end in enumerate(bars[1:])]
    found = found[text.startswith("|") : -1 if len(found) > 1 and not found[-1] else None]
    return [_BREAK.sub(" ", cell).strip().replace("\\|", "|") for cell in found]


def is_table(heading: str, rule: str) -> bool:
    if "|" not in heading or "|" not in rule:
        return False
    marks = split_cells(rule)
    return bool(marks) and all(map(_RULE.fullmatch, marks)) and len(marks) == len(split_cells(heading))


class Table:
    """A Markdown table that grows by the row, and the widths of its columns."""

    def __init__(self, heading: str, rule: str, lead: Spans) -> None:
        self.marks = split_cells(rule)
        self.names = split_cells(heading)
        self.natural = (1,) * len(self.marks)
        self._lead = lead
        self.head = [self._row(self.names, "bold"), _Rule(self, [], "", lead)]

    def add(self, text: str) -> Line:
        found = split_cells(text)
        last = len(self.marks) - 1
        # Surplus cells join the last column, where the standard would drop them.
        return self._row([*found[:last], " | ".join(found[last:]), *[""] * last][: last + 1], "")

    def _row(self, found: list[str], roles: str) -> Line:
        self.natural = tuple(
            max(known, cells(text_of(inline(cell))))
            if cells(cell) - cell.count("`") - 2 * cell.count("**") > known
            else known
            for known, cell in zip(self.natural, found, strict=True)
        )
        return _TableRow(self, found, roles, self._lead)

    def widths(self, room: int) -> list[int] | None:
        """Narrow columns keep their width and wide ones share the rest. None if they cannot fit."""
        room -= len(_GAP[0]) * (len(self.natural) - 1)
        if room < sum(min(width, _NARROWEST) for width in self.natural):
            return None
        widths = list(self.natural)
        for done, column in enumerate(sorted(range(len(widths)), key=self.natural.__getitem__)):
            widths[column] = min(widths[column], room // (len(widths) - done))
            room -= widths[column]
        return widths


class _TableRow(Line):
    __slots__ = ("_cells", "_roles", "_table")

    def __init__(self, table: Table, found: list[str], roles: str, lead: Spans) -> None:
        super().__init__(lead=lead)
        self._table, self._cells, self._roles = table, found, roles

    @property
    def version(self) -> object:
        return self._table.natural

    @property
    def spans(self) -> Spans:
        """As last laid out, since a selection's offsets refer to that."""
        rows = self._rows or self.rows(10_000)
        return tuple(span for row in rows for span in (*row.spans, ("\n", "")))[:-1]

    def height(self, width: int) -> int:
        return len(self.rows(width))

    def _lay_out(self, width: int) -> list[Row]:
        lead = self._margins(width)[0]
        room = width - cells(text_of(lead))
        widths = self._table.widths(room)
        rows, start = [], 0
        for spans in self._side_by_side(widths) if widths else self._stacked(room):
            rows.append(Row(spans, lead, start))
            start += len(text_of(spans)) + 1
        return rows

    def _side_by_side(self, widths: list[int]) -> list[Spans]:
        columns = []
        for cell, width in zip(self._cells, widths, strict=True):
            spans = inline(cell, self._roles)
            columns.append(split(spans, breaks(text_of(spans), width)))
        rows = []
        for level in zip_longest(*columns, fillvalue=()):
            row: list[Span] = []
            for spans, width, mark in zip(level, widths, self._table.marks, strict=True):
                text = text_of(spans).rstrip(" ")
                spare = width - cells(text)
                left = 0 if mark[-1] != ":" else spare // 2 if mark[0] == ":" else spare
                row += [(" " * left, ""), *split(spans, (0, len(text)))[0], (" " * (spare - left), ""), _GAP]
            rows.append(tuple(row[:-2]))
        return rows

    def _stacked(self, room: int) -> list[Spans]:
        """Too many columns for the screen: a name and a value a line."""
        if self._roles:
            lines = [Line(*inline(", ".join(self._cells), self._roles))]
        else:
            pairs = zip(self._table.names, self._cells, strict=True)
            lines = [*(Line(*inline(f"{name}: ", "muted"), *inline(cell)) for name, cell in pairs), Line()]
        return [row.spans for line in lines for row in line.rows(room)]


class _Rule(_TableRow):
    __slots__ = ()

    def _side_by_side(self, widths: list[int]) -> list[Spans]:
        return [(("─┼─".join("─" * width for width in widths), "faint"),)]

    def _stacked(self, room: int) -> list[Spans]:
        return [(("─" * room, "faint"),)]
