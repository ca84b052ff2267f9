"""A dialog for reading: help, a skill, a server's tools or its log."""

from collections.abc import Sequence

from tui.app.dialogs.dialog import Dialog
from tui.app.widgets.text_view import TextView
from tui.core.approval import TextBlock


class Pager(Dialog[None]):
    """A dialog that scrolls through text."""

    def __init__(self, title: str, text_blocks: Sequence[TextBlock]) -> None:
        hints = [("↑↓ pgup pgdn", "scroll"), ("esc", "close")]
        super().__init__(title, "", [TextView(text_blocks)], hints)
