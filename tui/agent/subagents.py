"""The `task` tool: another loop with a fresh context, of which the parent gets only the report."""

import asyncio
import itertools
from dataclasses import replace
from functools import partial

from tui.agent.checks import Checks
from tui.agent.context.history import History
from tui.agent.context.token_counter import TokenCounter
from tui.agent.context.window import Window
from tui.agent.loop import Loop
from tui.agent.profile import PromptAndTools
from tui.agent.tool_runner import ToolPolicy, ToolRunner
from tui.core.errors import ToolError, UserError
from tui.core.events import Activity, CallOutput, CallProgress, CallUpdated, Event, Notice, Recorded
from tui.core.messages import Json, Result, ToolMessage, Usage, UserMessage
from tui.core.model import Model
from tui.core.settings import Settings
from tui.core.tool import Access, Action, CallContext, ToolSpec
from tui.text.sanitize import one_line, plural

_AT_ONCE = 4


class TaskTool:
    access = Access.EXECUTE
    spec = ToolSpec(
        "task",
        "Give a big job to a subagent and get its report. explore only reads.",
        {
            "type": "object",
            "properties": {
                "prompt": {"type": "string"},
                "kind": {"type": "string", "enum": ["explore", "general"]},
            },
            "required": ["prompt"],
        },
    )

    def __init__(self, model: Model, profile: PromptAndTools, policy: ToolPolicy, settings: Settings) -> None:
        self._model = model
        self._profile = profile
        self._policy = policy
        self._settings = settings
        self._slots = asyncio.Semaphore(_AT_ONCE)
        self._numbers = itertools.count(1)
        self.usage = Usage()

    async def prepare(self, arguments: Json, context: CallContext) -> Action:
        prompt, kind = arguments["prompt"], arguments.get("kind", "explore")
        if not prompt.strip():
            raise ToolError("The prompt is empty. Say what the subagent should do.")
        # It needs no card itself: each of its own calls meets the gate.
        access = Access.READ if kind == "explore" else Access.EXECUTE
        run = partial(self._run, prompt, kind, context)
        return Action("task", "internal", access, run, subject=f"{kind}: {one_line(prompt)}")

    async def _run(self, prompt: str, kind: str, context: CallContext) -> Result:
        asker = f"subagent {next(self._numbers)} ({kind}: {one_line(prompt, 40)})"
        emit = partial(_fold, context)
        read_only = kind == "explore"
        profile = _reading(self._profile) if read_only else self._profile
        history = History([UserMessage(prompt)], lambda entry: emit(Recorded(entry)))
        window = Window(self._model, profile, history, TokenCounter(), self._settings.max_output_tokens)
        calls = ToolRunner(profile, self._policy, history, emit, asker=asker, read_only=read_only)
        loop = Loop(window, calls, emit, self._settings.max_steps, [Checks(self._settings.checks)])
        try:
            async with self._slots:
                await self._model.prepare(emit)
                report = await loop.run()
        except UserError as error:
            raise ToolError(f"The subagent gave no report. {error}") from None
        finally:
            self.usage += loop.usage
        steps = plural(sum(isinstance(message, ToolMessage) for message in history.messages), "call")
        return Result(report.text.strip() or "The subagent's report is empty.", summary=steps)


def _reading(profile: PromptAndTools) -> PromptAndTools:
    # The checklist is the main agent's.
    tools = (t for t in profile.tools if t.access is Access.READ and t.spec.name != "todo_write")
    unlisted = (tool for tool in profile.unlisted if tool.access is Access.READ)
    return replace(profile, tools=tuple(tools), unlisted=tuple(unlisted))


def _fold(context: CallContext, event: Event) -> None:
    """Show a subagent's steps as the output of the call that started it."""
    match event:
        case CallUpdated(tool=tool, subject=subject):
            context.emit(CallProgress(context.call_id, one_line(f"{tool} {subject}", 60)))
        case Recorded(entry=ToolMessage(name=name, subject=subject, result=result)):
            line = one_line(f"{'✓' if result.ok else '✕'} {name} {subject} {result.summary}")
            context.emit(CallOutput(context.call_id, line + "\n"))
        case Notice() | Activity():
            context.emit(event)
