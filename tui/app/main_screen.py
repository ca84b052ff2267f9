"""The main screen: the keys that work all over it, and the widths at which its layout changes."""

from typing import TYPE_CHECKING, ClassVar

from textual.actions import SkipAction
from textual.binding import Binding, BindingType
from textual.screen import Screen

from tui.core.settings import Mode

if TYPE_CHECKING:
    from tui.app.app import GbsApp

NEXT_MODE = {Mode.ASK: Mode.AUTO_EDIT, Mode.AUTO_EDIT: Mode.PLAN}


class MainScreen(Screen[None], inherit_bindings=False):
    AUTO_FOCUS = ""
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (112, "-normal"), (170, "-wide")]  # noqa: RUF012
    # Priority bindings run as the key arrives, so the keys after them find the focus already moved.
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "escape", priority=True),
        Binding("shift+tab", "next_mode", priority=True),
        Binding("f1", "command('help')", priority=True),
        Binding("f2", "pane('skills')", priority=True),
        Binding("f3", "pane('servers')", priority=True),
        Binding("ctrl+p", "palette", priority=True),
        Binding("ctrl+r", "command('retry')", priority=True),
        Binding("ctrl+s", "skip_wait", priority=True),
        Binding("ctrl+o", "fold_all", priority=True),
        Binding("ctrl+t", "browse", priority=True),
        Binding("pageup", "transcript('page_up')", priority=True),
        Binding("pagedown", "transcript('page_down')", priority=True),
        Binding("ctrl+up", "transcript('scroll_up')", priority=True),
        Binding("ctrl+down", "transcript('scroll_down')", priority=True),
        Binding("ctrl+home", "transcript('scroll_home')", priority=True),
        Binding("ctrl+end", "transcript('scroll_end')", priority=True),
    ]

    def __init__(self, shell: "GbsApp") -> None:
        super().__init__()
        self._shell = shell

    def action_escape(self) -> None:
        shell = self._shell
        if pane := shell.side.opened:
            if not pane.close_filter():
                shell.focus_draft()
        elif self.focused is not shell.composer.input:
            shell.focus_draft()
        elif not shell.composer.close_completion():
            shell.turns.stop()

    def action_next_mode(self) -> None:
        self._shell.runtime.set_mode(NEXT_MODE.get(self._shell.runtime.mode, Mode.ASK))

    def action_pane(self, name: str) -> None:
        side = self._shell.side
        pane = side.skills if name == "skills" else side.servers
        if side.opened is pane:
            self._shell.focus_draft()
        else:
            side.open(pane)

    def action_command(self, name: str) -> None:
        self._shell.run_command(name)

    async def action_palette(self) -> None:
        from tui.app.commands.table import palette

        await palette(self._shell)

    def action_skip_wait(self) -> None:
        self._shell.runtime.skip_wait()

    def action_fold_all(self) -> None:
        self._shell.transcript.toggle_all()

    def action_browse(self) -> None:
        if self.focused is self._shell.transcript:
            self._shell.focus_draft()
        else:
            self.set_focus(self._shell.transcript, scroll_visible=False)

    async def action_transcript(self, action: str) -> None:
        if self._shell.side.opened:
            raise SkipAction
        await self._shell.transcript.run_action(action)
