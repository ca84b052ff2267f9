"""The model's checklist, pinned above the draft until all of it is done or the user dismisses it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from textual.content import Content
from textual.widget import Widget

from tui.app.keymap import KEYS
from tui.app.widgets.line_layout import MUTED, plain, spread

if TYPE_CHECKING:
    from tui.core.messages import Todo

TODO_SIGNS = {"pending": "○", "doing": "▶", "done": "✓"}
_LOOKS = {"pending": (MUTED, ""), "doing": ("$primary", "bold"), "done": ("$success", MUTED)}
_SHARE = 7
"""The list takes at most one row in so many of the screen's."""


class PinnedChecklist(Widget):
    """The items around the one in hand, and how many are done."""

    ALLOW_SELECT = False

    def __init__(self) -> None:
        super().__init__()
        self._todos: Sequence[Todo] = ()
        self._dismissed = False
        self.display = False

    def show(self, todos: Sequence["Todo"]) -> None:
        """One that was dismissed comes back when its items change, but not as they are ticked off."""
        self._dismissed &= [todo.text for todo in todos] == [todo.text for todo in self._todos]
        self.display = not self._dismissed and any(todo.status != "done" for todo in todos)
        done = sum(todo.status == "done" for todo in todos)
        hide = KEYS.label("checklist") or "/checklist"
        if self.display:
            self.border_title = Content(f" Checklist · {done} of {len(todos)} done · {hide} hide ")
        if todos != self._todos:
            self._todos = todos
            self.refresh(layout=True)

    def toggle(self) -> bool:
        """Dismiss it, or bring it back. False if nothing is left to do, so that there is none."""
        self._dismissed = self.display
        self.show(self._todos)
        return self.display or self._dismissed

    def get_content_height(self, *_: object) -> int:
        return min(len(self._todos), max(self.app.size.height // _SHARE, 1))

    def render(self) -> Content:
        todos, (width, height) = self._todos, self.size
        states = [todo.status for todo in todos]
        current = next((states.index(state) for state in ("doing", "pending") if state in states), 0)
        first = max(min(current - (height > 2), len(todos) - height), 0)
        lines = []
        for number, todo in enumerate(todos[first : first + height], first + 1):
            sign, style = _LOOKS[todo.status]
            left = len(todos) - number if number == first + height else 0
            item = Content.assemble((TODO_SIGNS[todo.status], sign), " ", plain(todo.text, style))
            lines.append(spread(item, Content.styled(f"{left} more" if left else "", MUTED), width))
        return Content("\n").join(lines)
