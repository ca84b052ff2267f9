"""Takes what the user sends: runs a command, starts a turn in a worker, or steers the one that runs."""

import re
import time
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from tui.app.widgets.line_layout import plain
from tui.core.errors import Busy, UserError
from tui.core.events import Event, Notice, Recorded
from tui.core.messages import UserMessage

if TYPE_CHECKING:
    from tui.app.app import GbsApp

LONG_TURN = 15.0
"""After this many seconds the user has probably looked away, so the turn's end rings the bell."""
_COMMAND = re.compile(r"/([A-Za-z-]+)(?:\s+(.*))?", re.DOTALL)


class SubmitController:
    def __init__(self, gbs: "GbsApp") -> None:
        self._gbs = gbs
        self.busy = False
        """True from the key press on, which is sooner than the runtime knows."""
        self._stopped = False
        self._handed_back = ""
        self._waiting: list[str] = []

    def submit(self, text: str) -> None:
        match = _COMMAND.fullmatch(text.strip())
        if match or not self.busy:  # its outcome, which may be a refusal, appears at the end
            self._gbs.transcript.action_scroll_end()
        if match:
            self._gbs.run_command(match[1].lower(), match[2] or "", draft=text)
        elif self.busy:
            self._gbs.runtime.steer(text)
            self._show_waiting([*self._waiting, text])
        elif self._gbs.runtime.model is None:
            self._gbs.restore_draft(text)
            self._gbs.run_command("model")
        else:
            self._show_waiting([text])
            self.start(lambda: self._send(text))

    def notice(self, event: Event) -> None:
        if isinstance(event, Recorded) and isinstance(event.entry, UserMessage):
            self._show_waiting(self._waiting[1:])

    def _show_waiting(self, texts: list[str]) -> None:
        """Keep messages in sight between the draft and the conversation, which may take minutes."""
        self._waiting = texts
        label = plain(f"Next for the model: {' / '.join(texts)}")
        self._gbs.composer.border_title = label.pad(1, 1) if texts else None

    def retry(self) -> None:
        self._gbs.runtime.require_retry()
        if self._gbs.composer.text == self._handed_back:
            self._gbs.composer.clear()
        self.start(self._gbs.runtime.retry)

    def require_idle(self) -> None:
        if self.busy:
            raise Busy

    def start(self, work: Callable[[], Awaitable[object]]) -> None:
        """Run something that has the conversation to itself."""
        self.require_idle()
        self.busy, self._stopped = True, False
        self._gbs.status.set_busy(True)
        self._gbs.run_worker(self._run(work), group="turn")

    def stop(self) -> bool:
        """Whether there was anything to stop."""
        running = self.busy or bool(self._gbs.runtime.approvals.waiting)
        self._stopped = True
        self._gbs.runtime.stop()
        return running

    async def _send(self, text: str) -> None:
        await self._gbs.started.wait()
        if self._stopped:
            self._gbs.restore_draft(text)
            return
        await self._gbs.runtime.turn(text)

    async def _run(self, work: Callable[[], Awaitable[object]]) -> None:
        from tui.session.session import MessageNotSent

        gbs, began, refused = self._gbs, time.monotonic(), ""
        try:
            await work()
        except MessageNotSent as problem:
            refused = problem.draft
            gbs.emit(Notice(str(problem), "info" if problem.status == "stopped" else "error"))
        except UserError as problem:
            gbs.emit(Notice(str(problem), "error"))
        self.busy = False
        self._show_waiting([])
        gbs.status.set_busy(False)
        self._handed_back = "\n".join(filter(None, [refused, self._gbs.runtime.take_unsent()]))
        gbs.restore_draft(self._handed_back)
        if time.monotonic() - began >= LONG_TURN:
            gbs.bell()
