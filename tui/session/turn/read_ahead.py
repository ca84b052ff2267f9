"""While the user types, a local server reads the part of the next request that is known already."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace

from tui.core.errors import UserError
from tui.core.events import Changed, Event
from tui.core.settings import Mode
from tui.session.turn.main_agent import MainAgent
from tui.session.turn.tasks import TaskSupervisor
from tui.session.workspace import Workspace
from tui.system.background_import import import_aside


class ReadAhead:
    """Sends the next request, without the user's words, for one token. It stores nothing."""

    def __init__(
        self, workspace: Workspace, tasks: TaskSupervisor, next_agent: Callable[[], Awaitable[MainAgent]]
    ) -> None:
        self._workspace = workspace
        self._tasks = tasks
        self._next_agent = next_agent
        self._task: asyncio.Task[object] | None = None
        self._loading: asyncio.Task[object] | None = None
        self._changed = asyncio.Event()
        self.reading = False
        workspace.subscribe(self._on_event)

    def begin(self, mode: Mode) -> None:
        """Start reading ahead, unless that has already started. After `give_way` it can start again."""
        models = self._workspace.models
        if self._task or self._tasks.job or not (self._workspace.settings().read_ahead and models.info):
            return
        if models.main.on_loopback:
            if not self._loading or self._loading.done():
                self._loading = self._tasks.spawn(self._load())
            self._task = self._tasks.spawn(self._read(self._loading, mode))

    def give_way(self) -> None:
        """Cancel the request, whose part read so far stays cached. Loading the model goes on."""
        task, self._task = self._task, None
        if task:
            task.cancel()

    def stop(self) -> None:
        self.give_way()
        task, self._loading = self._loading, None
        if task:
            task.cancel()

    async def _load(self) -> bool:
        model = self._workspace.models.main
        with suppress(UserError):  # the message will meet the same fault, and report it
            await model.prepare(self._workspace.emit)
            return model.caches_prefixes
        return False

    async def _read(self, loading: asyncio.Task[object], mode: Mode) -> None:
        if not await asyncio.shield(loading):
            return
        if (model := self._workspace.models.info) and model.assisted:
            await import_aside("tui.assist.setup")  # on the event loop, it would hold up a key
        await self._consent()
        await self._workspace.servers.settled()
        with suppress(UserError):
            agent = await self._next_agent()
            window, request = agent.window, agent.window.request()
            messages = (*request.messages, await agent.messages.foresee(mode))
            if window.counter.count(messages) > window.room:
                return  # a compaction will change it
            self._show(reading=True)
            try:
                await window.model.read_ahead(replace(request, messages=messages), self._workspace.emit)
            finally:
                self._show(reading=False)

    async def _consent(self) -> None:
        """The user's answers decide which skills, guidance and tools the request holds."""
        sources = (self._workspace.skills, self._workspace.servers)
        while any(not request.declined for source in sources for request in source.consent_requests()):
            self._changed.clear()
            await self._changed.wait()

    def _on_event(self, event: Event) -> None:
        if isinstance(event, Changed):
            self._changed.set()

    def _show(self, *, reading: bool) -> None:
        self.reading = reading
        self._workspace.emit(Changed("status"))
