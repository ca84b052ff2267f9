"""Skills and servers together: keeping them current, asking for consent, and offering them to a turn."""

import asyncio
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from tui.agent.profile import Supplies
from tui.core.approval import ApprovalQueue, ConsentRequest
from tui.core.errors import UserError
from tui.core.events import Activity, Changed, Emit, Notice
from tui.core.settings import Settings
from tui.mcp.manager import McpManager
from tui.model.embeddings.meaning import Embeddings
from tui.session.options import Options
from tui.settings.load import edit_settings, load_settings
from tui.skills.manager import SkillManager, SkillSnapshot
from tui.system.app_dirs import settings_file
from tui.tools.builtin import builtin_tools

T = TypeVar("T")


@dataclass(frozen=True)
class Outlook:
    """What the next turn's catalogue depends on."""

    window: int
    open_file: str | None
    rebuild: bool


class Extensions:
    def __init__(
        self,
        options: Options,
        settings: Settings,
        approvals: ApprovalQueue,
        emit: Emit,
        outlook: Callable[[], Outlook],
    ) -> None:
        workspace, trusted = options.workspace, options.trust
        self.embeddings = meaning = Embeddings()
        self.skills = SkillManager(
            workspace, settings, trusted=trusted, enabled=not options.no_skills, meaning=meaning
        )
        self.servers = McpManager(
            workspace, settings, emit, approvals, trusted=trusted, enabled=not options.no_mcp, meaning=meaning
        )
        self.settings_problem = ""
        """Why the settings file does not parse just now. Its last good servers stay in force."""
        self.catalogue: Mapping[str, int] = {}
        """The skills that the next request lists, with their tokens."""
        self._outlook = outlook
        self._in_turn = False
        self._options = options
        self._settings = settings
        self._approvals = approvals
        self._emit = emit
        self._scanning = threading.Lock()
        self._told: set[str] = set()
        self._waiting: asyncio.Task[None] | None = None

    def protected(self) -> list[Path]:
        return [*self.skills.protected(), *self.servers.protected()]

    @property
    def embedding_model(self) -> str | None:
        return self._settings.embeddings

    async def load(self) -> None:
        if not self._options.interactive:  # the app waits for the first key, to keep its launch light
            self.embeddings.use(self.embedding_model)
        await self.servers.reload(self._settings)
        await self.rescan_skills()

    async def watch(self) -> None:
        from tui.system.watcher import Watcher

        # Two, so that a busy skill folder cannot hold back a server's restart.
        configs = Watcher(lambda: [settings_file(), *self.servers.watched()], self.reload, self._emit)
        await asyncio.gather(
            configs.run(), Watcher(self.skills.watched, self.rescan_skills, self._emit).run()
        )

    async def rescan_skills(self) -> None:
        for notice in await self._in_thread(self.skills.refresh):
            self._emit(Notice(notice, "warning"))
        if self._options.interactive and not self._in_turn:
            await self._snapshot()
        self._emit(Changed("skills"))

    async def reload(self, *, retry: bool = False) -> None:
        known, self.settings_problem = self.settings_problem, ""
        try:
            fresh, notices = await asyncio.to_thread(load_settings, **self._options.flags)
            self._settings = replace(
                self._settings, mcp_servers=fresh.mcp_servers, embeddings=fresh.embeddings
            )
            self.skills.settings = fresh
            self.tell_once(notices)
        except UserError as error:
            self.settings_problem = str(error)
            if self.settings_problem != known:
                self._emit(Notice(f"{error} The last good settings stay in force.", "warning"))
        await self.servers.reload(self._settings, retry=retry)
        self._emit(Changed("servers"))
        await self.rescan_skills()

    async def prepare_search(self) -> None:
        """Load the embedding model, if one is set, and begin the vectors that a message would need."""
        if self.embedding_model is not None:
            self.embeddings.use(self.embedding_model)
            await self._snapshot()
            await self.servers.settled()
            self.servers.prepare_search()

    async def use_embeddings(self, spec: str | None) -> None:
        """Search with this model from now on, or with none. Raises UserError, and then changes nothing."""

        def save() -> None:
            with edit_settings() as stored:
                stored["embeddings"] = spec or spec is not None

        try:
            self.embeddings.use(spec)
            await self.embeddings.loaded()
            await asyncio.to_thread(save)
        except UserError:
            self.embeddings.use(self.embedding_model)
            raise
        self._settings = replace(self._settings, embeddings=spec)
        await self._snapshot()
        self.servers.prepare_search()

    async def close(self) -> None:
        self.embeddings.use(None)
        await self.servers.close()

    def consent_requests(self) -> list[ConsentRequest]:
        return [*self.skills.consent_requests(), *self.servers.consent_requests()]

    async def ask_consent(self, requests: Sequence[ConsentRequest]) -> None:
        answers = [self._approvals.ask(request.card) for request in requests]
        try:
            for request, waiting in zip(requests, answers, strict=True):
                if (answer := await waiting).choice != "unanswered":
                    try:
                        request.record(answer.approved)
                    except UserError as error:
                        self._emit(Notice(str(error), "error"))
        finally:
            for waiting in answers:
                waiting.cancel()
        if requests:
            await self.rescan_skills()
            self._emit(Changed("servers"))

    async def wait_for_servers(self) -> None:
        if not self.servers.starting:
            return
        self._emit(Activity(f"Starting {', '.join(self.servers.starting)}"))
        self._waiting = waiting = asyncio.create_task(self.servers.settled())
        try:
            await asyncio.wait([waiting])
        finally:
            self._waiting = None
            waiting.cancel()
            self._emit(Activity())

    @property
    def waiting_for_servers(self) -> bool:
        return self._waiting is not None

    def skip_wait(self) -> bool:
        return self._waiting is not None and self._waiting.cancel()

    def begin_turn(self) -> None:
        """Changes wait from here on."""
        self._in_turn = True
        self.servers.hold()
        self.embeddings.use(self.embedding_model)
        if self.embedding_model is not None:
            self.servers.prepare_search()

    async def end_turn(self) -> None:
        if self._in_turn:
            self._in_turn = False
            await self.servers.release()
            try:
                await self.embeddings.loaded()
            except UserError as problem:
                self.tell_once([f"{problem} Search goes by words alone."])
            if self._options.interactive:
                await self._snapshot()

    async def offer(self) -> tuple[Supplies, SkillSnapshot]:
        window = self._outlook().window
        guidance, notices = await self._in_thread(partial(self.skills.guidance, window))
        skills = await self._snapshot()
        self.tell_once([*notices, *skills.notices])
        workspace = self._options.workspace
        builtin = builtin_tools(workspace, self._settings)
        return Supplies(workspace, builtin, guidance, skills.offer, self.servers.offer(window)), skills

    async def _snapshot(self) -> SkillSnapshot:
        outlook = self._outlook()
        skills = await self._in_thread(
            partial(self.skills.snapshot, outlook.window, outlook.open_file, rebuild=outlook.rebuild)
        )
        self.catalogue = skills.offer.costs
        self._emit(Changed("skills"))
        return skills

    def tell_once(self, notices: Iterable[str]) -> None:
        for notice in notices:
            if notice not in self._told:
                self._told.add(notice)
                self._emit(Notice(notice, "warning"))

    async def _in_thread(self, work: Callable[[], T]) -> T:
        # The lock is the thread's own, since a stopped turn cannot take back a scan that has begun.
        def locked() -> T:
            with self._scanning:
                return work()

        return await asyncio.to_thread(locked)
