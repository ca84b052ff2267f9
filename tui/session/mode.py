"""The session's mode, and the one to which an approved plan returns."""

from collections.abc import Callable

from tui.core.settings import Mode


class ModeSwitch:
    """Holds the mode in force."""

    def __init__(self, first: Mode, on_change: Callable[[], None]) -> None:
        self._on_change = on_change
        self.current = self._first = first
        self._before_plan = Mode.AUTO_EDIT

    @property
    def after_plan(self) -> Mode:
        # Shift+Tab passes through auto-edit on its way to plan, which is no sign that the user wants it.
        return Mode.ASK if self._first is Mode.ASK else self._before_plan

    def set(self, mode: Mode) -> None:
        if self.current is not Mode.PLAN:
            self._before_plan = self.current
        self.current = mode
        self._on_change()

    def tighten(self, mode: Mode | None) -> None:
        """Switch only to a stricter mode, so that a stored conversation never grants anything."""
        if mode and list(Mode).index(mode) < list(Mode).index(self.current):
            self.set(mode)
