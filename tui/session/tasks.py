"""The runtime's tasks: the one in the foreground that Esc stops, and those in the background."""

import asyncio
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager
from typing import Any

from tui.core.errors import Busy, UserError
from tui.core.events import Activity, Changed, Emit, Notice
from tui.core.messages import TurnStatus
from tui.system.logs import fault


class TaskSupervisor:
    def __init__(self, emit: Emit) -> None:
        self._emit = emit
        self._idle = asyncio.Event()
        self._idle.set()
        self._stoppable: asyncio.Task[None] | None = None
        self._closed = False
        self._background: set[asyncio.Task[object]] = set()

    @property
    def busy(self) -> bool:
        return not self._idle.is_set()

    def require_idle(self) -> None:
        if self._closed:
            raise UserError("gbs-tui is closing.")
        if self.busy:
            raise Busy

    @contextmanager
    def occupied(self) -> Iterator[None]:
        self.require_idle()
        self._idle.clear()
        self._emit(Changed("status"))
        try:
            yield
        finally:
            self._idle.set()
            self._emit(Activity())
            self._emit(Changed("status"))

    async def stoppably(self, work: Coroutine[Any, Any, None]) -> tuple[TurnStatus, UserError | None]:
        """Run it in a task of its own, so that a stop does not reach the caller's clearing up."""
        self._stoppable = task = asyncio.create_task(work)
        try:
            await asyncio.wait([task])
        except asyncio.CancelledError:
            self.stop()
            await asyncio.wait([task])
            raise
        finally:
            self._stoppable = None
        if task.cancelled():
            return "stopped", None
        if (error := task.exception()) is None:
            return "done", None
        return "failed", error if isinstance(error, UserError) else UserError(fault(error))

    def stop(self) -> None:
        # Only once: a second cancellation would interrupt the task's own clearing up.
        task, self._stoppable = self._stoppable, None
        if task:
            task.cancel()

    def spawn(self, work: Coroutine[Any, Any, object]) -> None:
        self._background.add(task := asyncio.create_task(work))
        task.add_done_callback(self._finished)
        if self._closed:
            task.cancel()

    async def close(self) -> None:
        self._closed = True
        self.stop()
        await self._idle.wait()
        for task in self._background:
            task.cancel()
        await asyncio.gather(*self._background, return_exceptions=True)

    def _finished(self, task: asyncio.Task[object]) -> None:
        self._background.discard(task)
        if not task.cancelled() and (error := task.exception()):
            self._emit(Notice(str(error) if isinstance(error, UserError) else fault(error), "error"))
