"""The list of completions above the draft."""

from collections.abc import Sequence
from dataclasses import dataclass

from textual import events
from textual.message import Message
from textual.strip import Strip

from tui.app.render.cells import cells, shorten
from tui.app.render.lines import Row
from tui.app.render.row_widget import RowWidget
from tui.text.sanitize import one_line

_ROWS = 8


@dataclass(frozen=True)
class Completion:
    """One entry in the list of completions."""

    text: str
    """What it puts in the draft. The leading `/` or `@` may be left off."""
    hint: str = ""
    """The arguments that it takes."""
    description: str = ""
    inserts: str = ""
    """What it puts in the draft instead of `text`, which then is only shown."""


class CompletionList(RowWidget):
    """The list of completions that opens above the draft."""

    DEFAULT_CSS = "CompletionList { display: none; width: 1fr; }"

    class Clicked(Message):
        """The user has clicked the entry that is now `chosen`."""

    class Toggled(Message):
        """It has opened or closed."""

    def __init__(self) -> None:
        super().__init__()
        self.choices: Sequence[Completion] = ()
        self._index = self._top = 0

    @property
    def chosen(self) -> Completion:
        return self.choices[self._index]

    def offer(self, choices: Sequence[Completion], *, keep_choice: bool = False) -> None:
        """With `keep_choice`, an entry that the user has moved to stays chosen."""
        if choices == self.choices:
            return
        if bool(choices) != bool(self.choices):
            # The sender would be the composer, and a message bubbles no further than its sender.
            self.post_message(self.Toggled().set_sender(self))
        kept = keep_choice and self._index and self.chosen in choices
        self.choices, self._index, self._top = choices, choices.index(self.chosen) if kept else 0, 0
        self.display = bool(choices)
        if choices:
            self.styles.height = min(len(choices), _ROWS, max(self.screen.size.height // 3, 1))
        self.repaint()

    def move(self, step: int) -> None:
        self._index = (self._index + step) % len(self.choices)
        self.repaint()

    def on_click(self, event: events.Click) -> None:
        if self._top + event.y < len(self.choices):
            self._index = self._top + event.y
            self.post_message(self.Clicked())

    def draw(self, width: int, height: int) -> list[Strip]:
        self._top = max(min(self._top, self._index), self._index - height + 1)
        shown = self.choices[self._top : self._top + height]
        names = [(one_line(choice.text, 1000), one_line(choice.hint)) for choice in shown]
        column = min(max((cells(f"{text} {hint}") for text, hint in names), default=0) + 2, width // 2)
        strips = []
        for index, (choice, (text, hint)) in enumerate(zip(shown, names, strict=True), self._top):
            chosen = index == self._index
            count = f"  {index + 1}/{len(self.choices)}" if chosen and len(self.choices) > height else ""
            room = width - 4 - len(count)
            if cells(text) > room:  # a path's end says the most
                text = shorten(text[::-1], room)[::-1]
            hint = shorten(f" {hint}", room - cells(text))
            used = cells(text + hint)
            rest = shorten(" " * max(column - used, 2) + one_line(choice.description), room - used)
            rest += " " * (room - used - cells(rest))
            spans = ((text, "bold accent" if chosen else ""), (hint + rest + count, "muted"))
            row = Row(spans, ((" ▸ " if chosen else "   ", "accent"),), fill="own" if chosen else "panel")
            strips.append(self.palette.strip(row, width))
        return strips
