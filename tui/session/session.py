"""What a front end talks to: requests come in as calls, and everything that happens goes out as events."""

import asyncio
from collections.abc import Mapping
from dataclasses import replace

from tui.agent.context.compaction import Compactor
from tui.agent.tool_runner import ToolPolicy
from tui.conversations.export import as_markdown
from tui.conversations.store import Conversation, list_conversations
from tui.core.approval import ApprovalQueue
from tui.core.errors import UserError
from tui.core.events import Changed, Emit, Notice
from tui.core.messages import AssistantMessage, Attachment, Todo, TurnEnd, TurnStatus, UserMessage
from tui.core.settings import Effort, Mode
from tui.model.chat_model import ChatModel, preload
from tui.model.servers.identify import UNKNOWN_WINDOW
from tui.permissions.checker import PermissionChecker, starting_mode
from tui.session.context_report import ContextReport, report
from tui.session.extensions import Extensions, Outlook
from tui.session.model_selection import Models, only_choice, remember, switched
from tui.session.open_conversation import OpenConversation
from tui.session.options import Options
from tui.session.tasks import TaskSupervisor
from tui.session.turn import Parts, Setup, Turn, assists
from tui.settings.load import edit_settings, load_settings
from tui.skills.load.levels import Levels, levels
from tui.tools.truncate import prune
from tui.undo.service import UndoService

_NOT_SENT = "Stopped before the message was sent."


class MessageNotSent(UserError):
    """The message was not taken, so it belongs back in the draft."""

    def __init__(self, reason: str, draft: str, status: TurnStatus = "failed") -> None:
        super().__init__(reason)
        self.draft = draft
        self.status = status


class Runtime:
    def __init__(self, options: Options, emit: Emit) -> None:
        self.workspace = options.workspace
        self.settings, self._first_notices = load_settings(**options.flags)
        self.mode = starting_mode(self.workspace, self.settings)
        self.approvals = ApprovalQueue(emit)
        self.extensions = Extensions(options, self.settings, self.approvals, emit, self._outlook)
        self.skills, self.servers = self.extensions.skills, self.extensions.servers
        # The user wrote these commands into their own settings, which is consent to just these lines.
        checks = (f"run_command(={command})" for _, command in self.settings.checks)
        self.gate = PermissionChecker(
            self.workspace, (*self.settings.allow, *checks), self.extensions.protected
        )
        self.checkpoints = UndoService(self.workspace, emit)
        self._options = options
        self._emit = emit
        self._models = Models(self.settings)
        self._chat = OpenConversation(Conversation.new(self.workspace), emit, options.file)
        self._first_mode = self.mode
        self._mode_before_plan = Mode.AUTO_EDIT
        self._started = asyncio.Event()
        self._warm = False
        self._work = TaskSupervisor(emit)
        self._stops = 0
        self._unsent: list[str] = []

    @property
    def model(self) -> ChatModel | None:
        return self._models.main

    @property
    def assisted(self) -> bool:
        return self.model is not None and assists(self.settings, self.model)

    @property
    def conversation(self) -> Conversation:
        return self._chat.conversation

    @property
    def todos(self) -> tuple[Todo, ...]:
        return self._chat.history.todos

    @property
    def busy(self) -> bool:
        return self._work.busy

    @property
    def used_tokens(self) -> int:
        return self._chat.used_tokens

    @property
    def skill_costs(self) -> Mapping[str, int]:
        return self.extensions.catalogue

    def skill_levels(self) -> dict[str, Levels]:
        return levels(self._chat.history.loads())

    @property
    def can_retry(self) -> bool:
        messages = self._chat.history.messages
        return not self.busy and bool(messages) and not isinstance(messages[-1], AssistantMessage)

    async def start(self) -> None:
        """Raises UserError if the conversation that was asked for cannot be opened. All else works then."""
        try:
            self.extensions.tell_once(self._first_notices)
            await self.extensions.load()
            self._work.spawn(asyncio.to_thread(prune, self.workspace))
            if self._options.interactive:
                self._work.spawn(self.extensions.watch())
            elif self.model is None:
                self.settings = await only_choice(self.settings)
                self._models = Models(self.settings)
                self._emit(Notice(f"Using {self.settings.model} at {self.settings.base_url}."))
            await self._open_first()
        finally:
            self._started.set()

    def warm_up(self) -> None:
        """The user has begun a message: do now what its first request would wait for."""
        if not self._warm:
            self._warm = True
            self._work.spawn(self._warm_up())

    async def turn(self, text: str, attachments: tuple[Attachment, ...] = ()) -> TurnEnd:
        """Run a turn to its end, however that comes. Raises MessageNotSent if the message was not taken."""
        stops = self._stops
        await self._started.wait()
        if self._stops != stops:
            raise MessageNotSent(_NOT_SENT, text, "stopped")
        is_retry = self._chat.is_retry(text, self.mode) and not attachments
        return await self._run_turn(None if is_retry else UserMessage(text, attachments), text)

    def require_retry(self) -> None:
        if not self.can_retry:
            raise UserError("There is nothing to retry. To have the model go on, send a message.")

    async def retry(self) -> TurnEnd:
        self.require_retry()
        return await self._run_turn(None, "")

    def steer(self, text: str) -> None:
        self._unsent.append(text)

    def take_unsent(self) -> str:
        """What belongs back in the draft now that the turn has ended."""
        text = "\n".join(self._unsent)
        self._unsent.clear()
        return text

    def stop(self) -> None:
        self._stops += 1
        self._work.stop()
        self.approvals.clear()

    def skip_wait(self) -> bool:
        return self.extensions.skip_wait()

    def set_mode(self, mode: Mode) -> None:
        if self.mode is not Mode.PLAN:
            self._mode_before_plan = self.mode
        self.mode = mode
        self._emit(Changed("status"))

    async def new_conversation(self) -> None:
        self._work.require_idle()
        self._switch(OpenConversation(Conversation.new(self.workspace), self._emit, self._options.file))

    async def resume(self, name: str) -> None:
        self._work.require_idle()
        if name != self.conversation.id:
            chat = await OpenConversation.stored(self.workspace, name, self._emit, self._options.file)
            try:
                self._work.require_idle()
            except UserError:
                chat.conversation.close()  # or its lock would stay, and it would next open as a copy
                raise
            self._switch(chat)
            for notice in chat.conversation.notices:
                self._emit(Notice(notice, "warning"))
            chat.history.close_open_calls()
            self._work.spawn(self._measure())

    async def compact(self) -> None:
        async def summarise(parts: Parts) -> None:
            await parts.model.prepare(self._emit)
            await Compactor((await Setup.make(parts)).window, self._emit).summarise_all()

        parts = self._parts()
        if not parts.chat.history.messages[parts.chat.history.compaction.keep_from :]:
            raise UserError("There is nothing to compact.")
        with self._work.occupied():
            _, problem = await self._work.stoppably(summarise(parts))
            await self.extensions.rescan_skills()
        if problem:
            raise problem

    async def context_report(self) -> ContextReport:
        window = self._chat.window
        return report(window if window and self.busy else (await Setup.make(self._parts())).window)

    async def set_skill_enabled(self, name: str, on: bool) -> None:
        await asyncio.to_thread(self.skills.set_enabled, name, on)
        await self.extensions.rescan_skills()

    async def reload(self) -> None:
        await self.extensions.reload(retry=True)

    async def trust(self) -> None:
        """Ask again for everything that lacks consent, also what the user has said no to."""
        await self.extensions.rescan_skills()
        if not (requests := [*self.extensions.consent_requests(), *self.servers.redefinition_requests()]):
            self._emit(Notice("Nothing in this workspace waits for consent."))
        await self.extensions.ask_consent(requests)
        if self._warm:
            self.servers.begin()

    async def use_model(
        self,
        base_url: str | None = None,
        model: str | None = None,
        api_key_env: str | None = None,
        local: str | None = None,
    ) -> None:
        self._work.require_idle()
        self.settings = switched(self.settings, base_url, model, api_key_env, local)
        old, self._models = self._models, Models(self.settings)
        self._chat.forget_counts()
        self._emit(Changed("status"))
        await old.close()
        await self.extensions.rescan_skills()
        self._work.spawn(self._measure())
        try:
            await asyncio.to_thread(remember, self.settings)
        except UserError as error:
            self._emit(Notice(f"The model is in use, but will not be remembered. {error}", "warning"))

    def set_reasoning(self, effort: Effort | None) -> None:
        self.settings = replace(self.settings, reasoning=effort)
        if self.model:
            self.model.set_reasoning(effort)

    def save_theme(self, name: str) -> None:
        with edit_settings() as stored:
            stored["theme"] = name

    def export(self) -> str:
        return as_markdown(self._chat.history.messages)

    async def close(self) -> None:
        self.stop()
        await self._work.close()
        await asyncio.gather(self.extensions.close(), self._models.close())
        self.conversation.close()

    async def _run_turn(self, message: UserMessage | None, draft: str) -> TurnEnd:
        try:
            parts = self._parts()
            self._work.require_idle()
        except UserError as error:
            raise MessageNotSent(str(error), draft) from None
        self._warm = True
        after_plan = self._mode_after_plan if self._options.interactive else None
        turn = Turn(parts, self._unsent, after_plan, self.set_mode)
        with self._work.occupied():
            try:
                status, problem = await self._work.stoppably(turn.run(message))
                if not turn.begun:
                    raise MessageNotSent(str(problem or _NOT_SENT), draft, status)
                if problem:
                    self._emit(Notice(str(problem), "error"))
                    if (last := self._chat.unanswered) and last.text:
                        self._unsent.insert(0, last.text)
                end = TurnEnd(status, turn.usage, await self.checkpoints.end_turn())
                parts.chat.history.add(end)
                return end
            finally:
                await self.extensions.end_turn()

    def _parts(self) -> Parts:
        main, subagent = self._models.main, self._models.subagent
        if not main or not subagent:
            raise UserError("No model is chosen yet. Pick one with /model.")
        policy = ToolPolicy(self.workspace, self.gate, self.approvals, self.checkpoints, lambda: self.mode)
        return Parts(self.settings, main, subagent, self._chat, self.extensions, policy, self._emit)

    def _mode_after_plan(self) -> Mode:
        # Shift+Tab passes through auto-edit on its way to plan, which is no sign that the user wants it.
        return Mode.ASK if self._first_mode is Mode.ASK else self._mode_before_plan

    def _switch(self, chat: OpenConversation) -> None:
        self.conversation.close()
        self._chat = chat
        self.gate.forget_conversation()
        self._work.spawn(self.extensions.rescan_skills())
        for topic in ("conversation", "skills", "status"):
            self._emit(Changed(topic))

    async def _open_first(self) -> None:
        if self._options.resume:
            await self.resume(self._options.resume)
        elif self._options.continue_last:
            if stored := await asyncio.to_thread(list_conversations, self.workspace):
                await self.resume(stored[0].id)
            else:
                self._emit(Notice("This workspace has no conversation yet, so this is a new one."))

    async def _measure(self) -> None:
        """Until a turn fills the window, its use would be shown without the prompt and the tools."""
        chat, model = self._chat, self.model
        if self._options.interactive and model and chat.history.messages:
            window = (await Setup.make(self._parts())).window
            if chat.window is None and self.model is model:
                chat.window = window
                self._emit(Changed("status"))

    async def _warm_up(self) -> None:
        await self._started.wait()
        self.servers.begin()
        await asyncio.gather(asyncio.to_thread(preload), self.extensions.prepare_search())

    def _outlook(self) -> Outlook:
        return Outlook(
            self.model.window if self.model else UNKNOWN_WINDOW,
            self._chat.open_file,
            self._chat.prefix_is_new,
        )
