"""Finding text in the transcript, folded or not."""

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from tui.app.transcript.selection import SelectedRange
from tui.app.transcript.viewport import ScrollPosition

if TYPE_CHECKING:
    from tui.app.transcript.blocks import Block

_PIECE = re.compile(r"[^\W_]+|\S")
"""A word or a sign, which stands in the source as it is shown, whatever markup lies between."""


class Search:
    """Goes from match to match in a list of blocks. It unfolds the block of a match, until it moves on."""

    def __init__(self, blocks: Sequence["Block"]) -> None:
        self._blocks = blocks
        self.match: SelectedRange | None = None
        self._unfolded: Block | None = None

    def go(self, text: str, step: int) -> SelectedRange | None:
        """To the next match, or with -1 the one before, round the ends. With 0, start anew from the end."""
        here = self.match.start if self.match and step else None
        self.match = next(self._matches(text, here, step or -1), None) if text.strip() else None
        if not self.match:
            self._refold()
        return self.match

    def _refold(self) -> None:
        if self._unfolded:
            self._unfolded.unfold(False)
        self._unfolded = None

    def _matches(self, text: str, here: ScrollPosition | None, step: int) -> Iterator[SelectedRange]:
        pattern, count = re.compile(re.escape(text), re.IGNORECASE), len(self._blocks)
        pieces = _PIECE.findall(text.lower())
        first = here.block if here else 0 if step > 0 else count - 1
        # The first block comes again at the end, for its matches on the other side of `here`.
        for turn in range(count + bool(count)):
            index = (first + turn * step) % count
            # Laying out every block of a long conversation would take seconds.
            source = self._blocks[index].source.lower()
            if not all(piece in source for piece in pieces):
                continue
            for found in self._in_block(index, pattern)[::step]:
                if turn or not here or (found.start > here if step > 0 else found.start < here):
                    yield found

    def _in_block(self, index: int, pattern: re.Pattern[str]) -> list[SelectedRange]:
        block = self._blocks[index]
        if self._unfolded is not block:
            self._refold()
            self._unfolded = block if block.foldable and not block.unfolded else None
            block.unfold(True)
        return [
            SelectedRange(*(ScrollPosition(index, number, offset) for offset in match.span()))
            for number, line in enumerate(block.lines)
            for match in pattern.finditer(line.text)
        ]
