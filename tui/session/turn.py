"""One turn, from the user's text to its end: consent, servers, the message, the loop, the plan card."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from tui.agent.checks import Checks
from tui.agent.context.window import Window
from tui.agent.hooks import Hook
from tui.agent.loop import Loop
from tui.agent.subagents import TaskTool
from tui.agent.tool_runner import ToolPolicy, ToolRunner
from tui.core.approval import ApprovalRequest, TextBlock
from tui.core.errors import UserError
from tui.core.events import Emit, Notice
from tui.core.messages import AssistantMessage, Usage, UserMessage
from tui.core.model import Model
from tui.core.settings import Mode, Settings
from tui.session.extensions import Extensions
from tui.session.open_conversation import OpenConversation
from tui.session.user_message import UserMessageBuilder, mentioned_file
from tui.system.threads import run_to_end


def assists(settings: Settings, model: Model) -> bool:
    return model.small if settings.assist == "auto" else settings.assist == "on"


@dataclass(frozen=True)
class Parts:
    """What a turn works with. It outlives the turn."""

    settings: Settings
    model: Model
    subagent_model: Model
    chat: OpenConversation
    extensions: Extensions
    policy: ToolPolicy
    emit: Emit


@dataclass(frozen=True)
class Setup:
    """The main agent, equipped with what is on offer now."""

    task: TaskTool
    window: Window
    composition: UserMessageBuilder
    hooks: tuple[Hook, ...]

    @classmethod
    async def make(cls, parts: Parts) -> "Setup":
        chat, extensions = parts.chat, parts.extensions
        supplies, skills = await extensions.offer()
        task = TaskTool(parts.subagent_model, supplies.for_subagent(), parts.policy, parts.settings)
        model, profile = parts.model, supplies.for_agent(task)
        hooks: tuple[Hook, ...] = (Checks(parts.settings.checks),)
        if assists(parts.settings, model):
            from tui.assist.setup import assist

            profile = supplies.for_small_model(task)
            model, helpers = assist(model, supplies, skills, chat.history, parts.settings)
            hooks += helpers
        window = Window(model, profile, chat.history, chat.counter, parts.settings.max_output_tokens)
        composition = UserMessageBuilder(
            parts.policy.workspace, chat, window, skills, extensions.servers, hooks, parts.emit
        )
        return cls(task, window, composition, hooks)


class Turn:
    def __init__(
        self,
        parts: Parts,
        steering: list[str],
        after_plan: Callable[[], Mode] | None,
        set_mode: Callable[[Mode], None],
    ) -> None:
        """`after_plan` names the mode for an approved plan. Without it a plan is just the answer."""
        self._parts = parts
        self._history = parts.chat.history
        self._steering = steering
        self._after_plan = after_plan
        self._set_mode = set_mode
        self._loop: Loop | None = None
        self._task: TaskTool | None = None

    @property
    def begun(self) -> bool:
        """The message has joined the conversation."""
        return self._loop is not None

    @property
    def usage(self) -> Usage:
        return self._loop.usage + self._task.usage if self._loop and self._task else Usage()

    async def run(self, typed: UserMessage | None) -> None:
        """Without a message, go on from where the conversation stands."""
        parts, policy = self._parts, self._parts.policy
        setup = await self._get_ready(typed.text if typed else "")
        if typed:
            await self._add(setup, typed)
        parts.chat.window, parts.chat.prefix_is_new, self._task = setup.window, False, setup.task
        label = next(iter(self._history.request().values())).text
        policy.checkpoints.begin_turn(parts.chat.conversation.id, label)
        calls = ToolRunner(setup.window.profile, policy, self._history, parts.emit)
        self._loop = Loop(setup.window, calls, parts.emit, parts.settings.max_steps, setup.hooks)
        while True:
            reply = await self._loop.run(lambda: self._steer(setup))
            if not (verdict := await self._review_plan(reply)):
                return
            await self._add(setup, UserMessage(verdict, steering=True))

    async def _get_ready(self, text: str) -> Setup:
        parts, extensions = self._parts, self._parts.extensions
        await extensions.rescan_skills()
        await extensions.ask_consent([r for r in extensions.consent_requests() if not r.declined])
        extensions.servers.begin()
        await parts.model.prepare(parts.emit)
        await extensions.wait_for_servers()
        extensions.begin_turn()
        parts.chat.open_file = await mentioned_file(text, parts.policy.workspace) or parts.chat.open_file
        return await Setup.make(parts)

    async def _add(self, setup: Setup, typed: UserMessage) -> None:
        policy, chat = self._parts.policy, self._parts.chat
        message = await setup.composition.message(typed, policy.mode())
        await run_to_end(
            lambda: chat.pending_undo_notes.extend(policy.checkpoints.take_notes(chat.conversation.id))
        )
        self._history.add(
            replace(message, notes=(*chat.pending_undo_notes, *message.notes))
            if chat.pending_undo_notes
            else message
        )
        chat.pending_undo_notes.clear()

    async def _steer(self, setup: Setup) -> bool:
        if not (count := len(self._steering)):
            return False
        try:
            for _ in range(count):
                await self._add(setup, UserMessage(self._steering[0], steering=True))
                del self._steering[0]
        except UserError as error:  # it goes back to the draft when the turn ends
            self._parts.emit(Notice(str(error), "warning"))
            self._steering = []
        return isinstance(self._history.messages[-1], UserMessage)

    async def _review_plan(self, reply: AssistantMessage) -> str | None:
        """What the user says to the model about its plan, if the turn is to go on."""
        policy = self._parts.policy
        if policy.mode() is not Mode.PLAN or not self._after_plan or not reply.text.strip():
            return None
        mode = self._after_plan()
        card = ApprovalRequest(
            "plan", f"Carry out this plan in {mode} mode?", body=(TextBlock(reply.text, "markdown"),)
        )
        answer = await policy.approvals.ask(card)
        if not answer.approved:
            return answer.reason
        self._set_mode(mode)
        return "Carry out the plan."
