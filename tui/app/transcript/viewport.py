"""Which rows are in sight. It counts from a position in the text, so no total height is ever needed."""

from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from tui.app.render.lines import Row

if TYPE_CHECKING:
    from tui.app.transcript.blocks import Block

GAP = -1
"""The line number of the blank row above a block."""


class ScrollPosition(NamedTuple):
    """A position in the transcript's text, which stays valid at any width."""

    block: int
    line: int
    offset: int = 0


PositionedRow = tuple[ScrollPosition, Row]


class Viewport:
    """The scroll position in a list of blocks, and the rows that are visible from it."""

    def __init__(self, blocks: list["Block"]) -> None:
        self._blocks = blocks
        self.top: ScrollPosition | None = None
        """None while following the end."""
        self.width, self.height = 80, 24

    def visible(self) -> list[PositionedRow]:
        if self.top is not None:
            rows = list(islice(self._down(self.top), self.height + 1))
            if len(rows) > self.height:
                return rows[:-1]
            self.top = None
        return list(islice(self._up(ScrollPosition(len(self._blocks), GAP)), self.height))[::-1]

    def hold(self) -> None:
        """Keep what is in sight where it is, whatever changes below."""
        if self.top is None and (rows := self.visible()):
            self.top = rows[0][0]

    def scroll(self, rows: int) -> None:
        if rows < 0:
            if shown := self.visible():
                top = shown[0][0]
                self.top = [top, *(position for position, _ in islice(self._up(top), -rows))][-1]
        elif self.top is not None:
            self.top = [self.top, *(position for position, _ in islice(self._down(self.top), rows + 1))][-1]

    def bring_in(self, block: int) -> None:
        """Scroll, if need be, to a block's first row."""
        if not any(position == (block, 0, 0) for position, _ in self.visible()[:-1]):
            self.top = ScrollPosition(block, 0)
            self.scroll(-(self.height // 3))

    def show(self, position: ScrollPosition) -> None:
        """Scroll so that a position is a third of the way down, or as near to that as the ends allow."""
        row = next(self._down(position))[0]
        self.top = [row, *(above for above, _ in islice(self._up(row), self.height // 3))][-1]

    def _first_line(self, index: int) -> int:
        if index == 0:
            return 0
        above, block = self._blocks[index - 1 : index + 1]
        return 0 if block.tight and above.tight and len(above.lines) == 1 else GAP

    def _rows(self, index: int, line: int) -> list[PositionedRow]:
        rows = [Row()] if line == GAP else self._blocks[index].lines[line].rows(self.width)
        return [(ScrollPosition(index, line, row.start), row) for row in rows]

    def _down(self, top: ScrollPosition) -> Iterator[PositionedRow]:
        """From the row that holds `top`, or the nearest that is left of its block."""
        for index in range(top.block, len(self._blocks)):
            count = len(self._blocks[index].lines)
            first = self._first_line(index)
            if index == top.block:
                first = max(first, min(top.line, count - 1))
                rows = self._rows(index, first)
                yield from rows[max(sum(position <= top for position, _ in rows) - 1, 0) :]
                first += 1
            for line in range(first, count):
                yield from self._rows(index, line)

    def _up(self, below: ScrollPosition) -> Iterator[PositionedRow]:
        for index in range(min(below.block, len(self._blocks) - 1), -1, -1):
            last = below.line if index == below.block else len(self._blocks[index].lines) - 1
            for line in range(last, self._first_line(index) - 1, -1):
                yield from (placed for placed in reversed(self._rows(index, line)) if placed[0] < below)
