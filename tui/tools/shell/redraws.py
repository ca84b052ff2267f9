"""Output as a terminal would leave it, so that a line which is drawn many times is there once."""

import re

from tui.text.sanitize import clean

_REACH = 16_000  # characters that can still be drawn over
_MOVE = re.compile(r"(\r(?!\n)|\x08+|\x1b\[(?:\d{0,4}[ABEF]|[01]?G|2K|0?J))")


class Redraws:
    """Applies cursor movements to streamed output. Lines are replaced whole: there are no columns."""

    def __init__(self) -> None:
        self._text = ""
        """Up to the end of the cursor's line."""
        self._below: list[str] = []
        """The lines under the cursor, the nearest last."""
        self._returned = False
        """The next text replaces the cursor's line."""

    def feed(self, text: str, last: bool) -> str:
        """The clean text that is now out of the cursor's reach. `text` does not end within an escape code."""
        moves = "\r" in text or "\x1b" in text or "\x08" in text
        for number, piece in enumerate(_MOVE.split(text) if moves else [text]):
            if number % 2:
                self._move(piece)
            else:
                self._write(clean(piece))
        if last:
            self._write("\n" * len(self._below))
        cut = len(self._text) if last else max(len(self._text) - _REACH, 0)
        settled, self._text = self._text[:cut], self._text[cut:]
        return settled

    @property
    def _line_start(self) -> int:
        return self._text.rfind("\n") + 1

    def _move(self, code: str) -> None:
        match code[-1]:
            case "\x08":
                self._text = self._text[: max(len(self._text) - len(code), self._line_start)]
            case "K":
                self._text = self._text[: self._line_start]
            case "J":
                self._below.clear()
            case "A" | "F":
                self._text, *passed = self._text.rsplit("\n", int(code[2:-1] or 1))
                self._below += reversed(passed)
                self._returned = True
            case "B" | "E":
                self._write("\n" * min(int(code[2:-1] or 1), len(self._below)))
            case _:
                self._returned = True

    def _write(self, text: str) -> None:
        while text:
            line, feed, text = text.partition("\n")
            if line and self._returned:
                self._text = self._text[: self._line_start]
            self._returned = bool(feed and self._below)
            if self._returned:
                self._text += f"{line}\n{self._below.pop()}"
            else:
                self._text += line + feed + text
                return
