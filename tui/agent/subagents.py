"""The `task` tool: another loop with a fresh context, of which the parent gets only the report."""

import asyncio
import itertools
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from tui.agent.checks import Checks
from tui.agent.context.token_counter import TokenCounter
from tui.agent.context.window import Window
from tui.agent.history import History
from tui.agent.hooks import Hook
from tui.agent.loop import Loop
from tui.agent.masking import masked
from tui.agent.policy import ToolPolicy
from tui.agent.profile import ONLY_READ, for_subagent
from tui.agent.tool_limits import ToolLimits
from tui.agent.tool_runner import ToolRunner
from tui.core.builtin_tools import TASK
from tui.core.errors import ToolError, UserError
from tui.core.events import Activity, CallOutput, CallProgress, CallUpdated, Event, Notice, Progress, Recorded
from tui.core.messages import Json, Result, ToolMessage, Usage, UserMessage
from tui.core.model import Model
from tui.core.tool import Access, Action, CallContext, Contribution, SubagentKind
from tui.settings.schema import Settings
from tui.text.sanitize import one_line, plural
from tui.text.tokens import estimate
from tui.text.tool_labels import tool_label
from tui.tools.truncate import first_page

_AT_ONCE = 4
_RULES = (
    "Do the task by calling tools. "
    "Paths start with ./ for that folder. End with a short, complete report: only that is passed on."
)
_ROLE = f"You are a coding agent in a project folder. {_RULES}"
BUILT_IN_KINDS = (SubagentKind("explore", _ROLE, read_only=True), SubagentKind("general", _ROLE))


class _ReadOnly(Hook):
    """Refuses a write that comes through a tool which can also read, such as `call_tool`."""

    async def before_tool(self, action: Action, context: CallContext) -> None:
        if action.access is not Access.READ:
            raise ToolError(ONLY_READ)


class TaskTool:
    """Starts a subagent of one of the contributed kinds."""

    access = Access.EXECUTE

    def __init__(
        self,
        model_for: Callable[[str], tuple[Model, Settings]],
        contributions: Sequence[Contribution],
        policy: ToolPolicy,
        settings: Settings,
        hooks: Sequence[Hook] = (),
    ) -> None:
        """`model_for` gets the model that a kind asks for, which may be none or an unknown one."""
        self._hooks = hooks
        self._model_for = model_for
        self._contributions = contributions
        self._kinds = {kind.name: kind for part in contributions for kind in part.subagents}
        self._find = next((part.find_subagent for part in contributions if part.find_subagent), None)
        self._policy = policy
        self._settings = settings
        self._slots = asyncio.Semaphore(_AT_ONCE)
        self._numbers = itertools.count(1)
        self.usage = Usage()
        # An enum of hundreds of agents would cost more than the whole catalogue.
        kinds = (
            {"description": f"{', '.join(self._kinds)} or an agent's name"}
            if self._find
            else {"enum": list(self._kinds)}
        )
        fields = TASK.parameters["properties"] | {"kind": {"type": "string", **kinds}}
        self.spec = replace(TASK.spec, parameters=TASK.parameters | {"properties": fields})

    async def prepare(self, arguments: Json, context: CallContext) -> Action:
        prompt, kind = arguments["prompt"], self._kind(arguments.get("kind") or "explore")
        if not prompt.strip():
            raise ToolError("The prompt is empty. Say what the subagent should do.")
        # Starting a subagent needs no approval, as each of its own calls is checked.
        access = Access.READ if kind.read_only else Access.EXECUTE
        run = partial(self._run, prompt, kind, context)
        subject, resolved = f"{kind.name}: {one_line(prompt)}", arguments | {"kind": kind.name}
        return Action(TASK.name, "internal", access, run, subject, arguments=resolved)

    def _kind(self, name: str) -> SubagentKind:
        if name in self._kinds or not self._find:
            return self._kinds[name]
        kind = self._find(name)
        return replace(kind, read_only=kind.read_only or ToolLimits(kind).only_reads)

    def _with_role(self, kind: SubagentKind, window: int) -> SubagentKind:
        """An agent's file gets a quarter of the window, and our own rules after it. Blocks."""
        if kind in self._kinds.values():
            return kind
        fits = estimate(kind.role) <= window // 4
        role = kind.role if fits else first_page(kind.role, window // 4, self._policy.workspace)
        return replace(kind, role=f"{role}\n\nYou work in a project folder. {_RULES}")

    async def _run(self, prompt: str, kind: SubagentKind, context: CallContext) -> Result:
        asker = f"subagent {next(self._numbers)} ({kind.name}: {one_line(prompt, 40)})"
        emit = partial(_fold, context)
        (model, own), limits = self._model_for(kind.model), ToolLimits(kind)
        history = History([], lambda entry: emit(Recorded(entry)))
        inherited = [
            new for hook in self._hooks for new in hook.in_subagent(context.call_id, kind.name, history)
        ]
        checks = Checks(self._settings.checks, self._policy.workspace)
        hooks = [checks, limits, *([_ReadOnly()] if kind.read_only else []), *inherited]
        loop = None
        try:
            async with self._slots:
                await model.prepare(emit)  # which finds out the window
                kind = await asyncio.to_thread(self._with_role, kind, model.window)
                history.add(await self._first_message(prompt, kind, inherited, model.window))
                profile = for_subagent(self._policy.workspace, limits.narrow(self._contributions), kind)
                window = Window(model, profile, history, TokenCounter(), own.max_output_tokens)
                calls = ToolRunner(profile, self._policy, history, emit, hooks, asker)
                loop = Loop(window, calls, emit, min(kind.max_steps or own.max_steps, own.max_steps), hooks)
                report = await loop.run()
        except UserError as error:
            raise ToolError(f"The subagent gave no report. {error}") from None
        finally:
            self.usage += loop.usage if loop else Usage()
        steps = plural(sum(isinstance(message, ToolMessage) for message in history.messages), "call")
        return Result(report.text.strip() or "The subagent's report is empty.", summary=steps)

    async def _first_message(
        self, prompt: str, kind: SubagentKind, hooks: Sequence[Hook], window: int
    ) -> UserMessage:
        """The prompt, after the agent's own skills and what hooks add."""
        attachments = [*await asyncio.to_thread(kind.skills, window // 4)]
        for hook in hooks:
            attachments += await hook.on_prompt(UserMessage(prompt), window // 8)
        return UserMessage(prompt, await masked(attachments, self._policy.masks))


def _fold(context: CallContext, event: Event) -> None:
    """Show a subagent's steps as the output of the call that started it."""
    match event:
        case CallUpdated(tool=tool, subject=subject):
            context.emit(CallProgress(context.call_id, one_line(f"{tool_label(tool)} {subject}", 60)))
        case Recorded(entry=ToolMessage(name=name, subject=subject, result=result)):
            line = one_line(f"{'✓' if result.ok else '✕'} {tool_label(name)} {subject} {result.summary}")
            context.emit(CallOutput(context.call_id, line + "\n"))
        case Notice() | Activity() | Progress():
            context.emit(event)
