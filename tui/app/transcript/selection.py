"""Selected text, held as two positions so that it outlasts scrolling, streaming and resizing."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from tui.app.render.cells import cells, fit
from tui.app.render.lines import LONGEST, Row, mark, text_of
from tui.app.transcript.viewport import GAP, ScrollPosition

if TYPE_CHECKING:
    from tui.app.transcript.blocks import Block

_WORD = re.compile(r"[\w~/](?:[\w./:@~+-]*[\w/])?|\S")
_LINE_END = LONGEST * 1000


def position_at(position: ScrollPosition, row: Row, x: int) -> ScrollPosition:
    return position._replace(offset=row.start + fit(text_of(row.spans), x - cells(text_of(row.lead))))


class SelectedRange(NamedTuple):
    """The selected text, from one position in the transcript to another."""

    start: ScrollPosition
    end: ScrollPosition

    @classmethod
    def line(cls, position: ScrollPosition) -> "SelectedRange":
        return cls(position._replace(offset=0), position._replace(offset=_LINE_END))

    @classmethod
    def word(cls, position: ScrollPosition, blocks: Sequence["Block"]) -> "SelectedRange":
        """A path or an address counts as one word."""
        words = _WORD.finditer(cls.line(position)._text(blocks, markers=False))
        start, end = next((w.span() for w in words if w.start() <= position.offset < w.end()), (0, 0))
        return cls(position._replace(offset=start), position._replace(offset=end))

    def paint(self, position: ScrollPosition, row: Row) -> Row:
        if self.start[:2] <= position[:2] <= self.end[:2]:
            return mark(row, *self._span(position.block, position.line), "selected")
        return row

    def text(self, blocks: Sequence["Block"]) -> str:
        """As it was written: without margins, and without the breaks that wrapping made."""
        return self._text(blocks, markers=self.start[:2] != self.end[:2])

    def _span(self, block: int, line: int) -> tuple[int, int]:
        start = self.start.offset if (block, line) == self.start[:2] else 0
        return start, self.end.offset if (block, line) == self.end[:2] else _LINE_END

    def _text(self, blocks: Sequence["Block"], markers: bool) -> str:
        found: list[str] = []
        for index in range(self.start.block, min(self.end.block + 1, len(blocks))):
            lines = blocks[index].lines
            first = self.start.line if index == self.start.block else GAP
            last = min(self.end.line, len(lines) - 1) if index == self.end.block else len(lines) - 1
            for number in range(first, last + 1):
                if number == GAP:
                    found.append("" if blocks[index].tight and blocks[index - 1].tight else "\n")
                    continue
                line = lines[number]
                start, end = self._span(index, number)
                found.append("" if line.continues else "\n")
                found.append((line.marker if markers and not start and end else "") + line.text[start:end])
        return "".join(found).strip("\n")
