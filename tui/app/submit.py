"""Takes what the user sends to the session, and shows what is queued there or has come back."""

from typing import TYPE_CHECKING

from tui.app.base import BaseApp
from tui.app.widgets.line_layout import plain

if TYPE_CHECKING:
    from tui.core.events import Idle

LONG_TURN = 15.0
"""After this many seconds the user has probably looked away, so the turn's end calls them back."""


class SubmitController:
    """Sends the draft to the session, and puts unsent text back into it."""

    def __init__(self, gbs: BaseApp) -> None:
        self._gbs = gbs
        self._unsent = ""

    def submit(self, text: str) -> None:
        gbs = self._gbs
        gbs.flash("")  # a refusal of the last attempt no longer holds
        action = gbs.session.commands.action_in(text)
        if action or gbs.session.busy_since is None:
            gbs.transcript.action_scroll_end()  # the outcome, which may be a refusal, appears there
        if text.startswith("!"):
            gbs.attempt(gbs.session.in_order(text, lambda: gbs.session.run_shell(text[1:])))
        elif action and not gbs.session.started.is_set():
            gbs.attempt(self._submit_once_started(text))
        elif action:
            gbs.run_command(action.name, action.arguments, draft=text)
        elif gbs.session.models.info is None:
            gbs.restore_draft(text)
            gbs.run_command("model")
        else:
            gbs.session.submit_in_order(text)

    async def _submit_once_started(self, text: str) -> None:
        """Until the first scan, a command file's name cannot be told from an unknown action's."""
        await self._gbs.session.started.wait()
        self.submit(text)

    def show_queue(self) -> None:
        """Keep messages in sight between the draft and the conversation, which may take minutes."""
        session = self._gbs.session
        queues = {
            "Next for the model": " / ".join(session.queued),
            "After this turn": ", then ".join(session.after_turn),
        }
        label = " · ".join(f"{when}: {texts}" for when, texts in queues.items() if texts)
        self._gbs.composer.border_title = plain(label).pad(1, 1) if label else None

    def take_back(self) -> bool:
        """Return the last queued message to the draft. Whether there was one."""
        if not (self._gbs.loaded and (self._gbs.session.queued or self._gbs.session.after_turn)):
            return False
        self._gbs.restore_draft(self._gbs.session.take_back())
        return True

    def retry(self) -> None:
        self._gbs.session.retry()
        if self._gbs.composer.text == self._unsent:
            self._gbs.composer.clear()

    def stop(self) -> bool:
        """Whether there was anything to stop."""
        session = self._gbs.session
        running = session.busy_since is not None or bool(session.approvals)
        session.cancel()
        return running

    def on_idle(self, idle: "Idle") -> None:
        self._unsent = idle.unsent
        self._gbs.restore_draft(idle.unsent)
        if idle.seconds >= LONG_TURN:
            self._gbs.attention.alert("The turn has ended")
