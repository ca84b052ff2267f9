"""What widgets, panes and commands may ask of the app. They import this class, and never `GbsApp`."""

from collections.abc import Awaitable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeVar

from tui.app.composer.widget import Composer
from tui.app.terminal.attention import Attention
from tui.app.textual_private.names import QuietCrashApp
from tui.app.transcript.find_bar import FindBar
from tui.app.transcript.view import Transcript
from tui.app.widgets.checklist import PinnedChecklist
from tui.core.settings import Mode

if TYPE_CHECKING:
    from tui.app.dialogs.dialog import Dialog
    from tui.core.approval import TextBlock
    from tui.core.events import Event
    from tui.session.commands.registry import CommandRegistry
    from tui.session.session import Session
    from tui.session.workspace import Workspace

T = TypeVar("T")
PaneName = Literal["skills", "servers"]


class Move(NamedTuple):
    """Where the app is to start again, after `/worktree`."""

    workspace: Path
    worktree: str | None
    mode: Mode
    draft: str


class BaseApp(QuietCrashApp[Move], inherit_bindings=False):
    """The app as its parts see it. They call it `gbs`, since Textual keeps `app` for itself.

    It holds the widgets that need nothing of the app. `GbsApp` makes them and all the others, and has the
    methods that are left open here.
    """

    folder: Path
    attention: Attention
    transcript: Transcript
    composer: Composer
    checklist: PinnedChecklist
    find_bar: FindBar
    loaded: bool
    """Whether `workspace` and `session` exist yet. Importing them at launch would delay the first paint."""
    workspace: "Workspace"
    session: "Session"

    def focus_draft(self) -> None:
        self.composer.focus_input()

    def restore_draft(self, text: str) -> None:
        """Put text back in front of whatever has been typed since."""
        if text:
            self.composer.text = "\n".join(filter(None, [text, self.composer.text]))

    def begin_draft(self, opening: str) -> None:
        self.composer.text = opening + self.composer.text
        self.focus_draft()

    def copy(self, text: str) -> None:
        from tui.app import clipboard  # not needed for the first paint

        clipboard.copy(self, text)
        self.flash("Copied")

    async def ask(self, dialog: "Dialog[T]") -> T | None:
        """Show a dialog until it has a result. None if the user closed it."""
        self.call_next(self.show, dialog)
        return await dialog.outcome

    async def page(self, title: str, text_blocks: Sequence["TextBlock"]) -> None:
        from tui.app.dialogs.pager import Pager  # not needed for the first paint

        await self.ask(Pager(title, text_blocks))

    async def show(self, dialog: "Dialog[T]") -> None:
        """Await this in the app's own message queue, so that the very next key goes to the dialog."""
        raise NotImplementedError

    def emit(self, event: "Event") -> None:
        """Show an event of the session's, or a notice of the app's own."""
        raise NotImplementedError

    def flash(self, text: str) -> None:
        """Say something in the status line for a few seconds."""
        raise NotImplementedError

    def attempt(self, work: Awaitable[object]) -> None:
        """Run something beside the turn. A UserError that it raises becomes a notice."""
        raise NotImplementedError

    @property
    def commands(self) -> "CommandRegistry":
        """The session's registry, with the app's actions in it."""
        raise NotImplementedError

    def run_command(self, name: str, arguments: str = "", draft: str = "") -> None:
        """A command that is refused goes back to the composer as `draft`, and leaves no row behind."""
        raise NotImplementedError

    def retry(self) -> None:
        """Go on with the turn that did not finish. Raises UserError if there is none."""
        raise NotImplementedError

    def review_cards(self) -> None:
        """Open or close the waiting cards, now that the user has stopped or begun to type."""
        raise NotImplementedError

    @property
    def pane_is_open(self) -> bool:
        raise NotImplementedError

    def open_pane(self, name: PaneName) -> None:
        raise NotImplementedError
