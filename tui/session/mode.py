"""The session's mode, and the one to which an approved plan returns."""

from collections.abc import Callable, Sequence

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

    def restore(self, modes: Sequence[Mode]) -> None:
        """Go back to a stored conversation's last mode, and to the one before its plan, where stricter."""
        working = [mode for mode in modes if mode is not Mode.PLAN]
        for mode in (*working[-1:], *modes[-1:]):
            if list(Mode).index(mode) < list(Mode).index(self.current):
                self.set(mode)
