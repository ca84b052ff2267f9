"""`PreToolUse` and `PostToolUse`, for the calls of the agent and its subagents."""

import asyncio
import contextlib
from collections.abc import Iterable, Sequence
from dataclasses import replace

from tui.agent.hooks import Hook, Ruling
from tui.core.errors import ToolError
from tui.core.messages import Attachment, Json, Result, ToolMessage
from tui.core.tool import Action, CallContext
from tui.core.user_hook import UserHook
from tui.hooks.tool_format import calls_in, our_arguments, tool_input, tool_names, tool_response
from tui.session.user_hooks.runner import HookRunner
from tui.system.files import Unreadable, read_bytes

_HALTED = "Not run: a hook ended the turn."


class CallHooks(Hook):
    """Runs the matching hooks one after the other, each on the input as the earlier ones left it."""

    def __init__(self, runner: HookRunner, agent: Json | None = None) -> None:
        self._runner = runner
        self._agent = agent or {}

    def in_subagent(self, agent_id: str, kind: str) -> Hook:
        return CallHooks(self._runner, {"agent_id": agent_id, "agent_type": kind})

    def runs_programs(self, action: Action) -> bool:
        return any(self._runner.matching(on, tool_names(action)) for on in ("PreToolUse", "PostToolUse"))

    async def before_tool(self, action: Action, context: CallContext) -> Ruling | None:
        rulings = [await self._before(call, context) for call in calls_in(action)]
        if action.tool == "rename" and any(ruling.arguments is not None for ruling in rulings):
            raise ToolError("A hook would change one of this rename's edits. Make them with edit_file.")
        # The strictest holds: one file that asks is enough, and all must be allowed.
        strictest = min(rulings, key=lambda ruling: ("ask", "", "allow").index(ruling.verdict))
        return replace(strictest, note=_joined(ruling.note for ruling in rulings))

    async def after_tool(self, action: Action, context: CallContext, result: Result) -> str:
        return _joined([await self._after(call, context, result) for call in calls_in(action)])

    async def _before(self, action: Action, context: CallContext) -> Ruling:
        if self._runner.halt:
            raise ToolError(_HALTED)
        given = original = tool_input(action)
        ruling, refusals, notes = Ruling(), [], []
        for hook in self._runner.matching("PreToolUse", tool_names(action)):
            # A condition can be tested only on a prepared call, so a changed one goes to every hook.
            if given == original and not self._applies(hook, action):
                continue
            reply = await self._runner.run(hook, self._fields(action, context) | {"tool_input": given})
            notes.append(reply.context)
            if (changed := given | (reply.updated_input or {})) != given:
                # What was allowed is not what would now run.
                given, ruling = changed, ruling if ruling.verdict == "ask" else Ruling()
            if reply.verdict == "block":
                refusals.append(f"Denied by a hook: {reply.reason}")
            elif reply.verdict == "ask":
                ruling = Ruling("ask", ": ".join(filter(None, ("a hook asks", reply.reason[:300]))))
            elif reply.verdict == "allow" and hook.source == "user" and not ruling.verdict:
                ruling = Ruling("allow")
        note = await self._runner.fitted([*refusals, *notes], context.budget // 2)
        if refusals or self._runner.halt:
            raise ToolError(note if refusals else _HALTED)
        arguments = None if given == original else our_arguments(action.tool, given)
        return replace(ruling, arguments=arguments, note=note)

    async def _after(self, action: Action, context: CallContext, result: Result) -> str:
        matching = self._runner.matching("PostToolUse", tool_names(action))
        if not (hooks := [hook for hook in matching if self._applies(hook, action)]):
            return ""
        fields = self._fields(action, context) | {"tool_response": tool_response(action, result)}
        notes, written = [], await asyncio.to_thread(_edited, action)
        for hook in hooks:
            reply = await self._runner.run(hook, fields)
            notes += [f"A hook objects: {reply.reason}" * (reply.verdict == "block"), reply.context]
        if written != await asyncio.to_thread(_edited, action):
            notes.append("[A hook then changed the file. Read it before you edit it again.]")
        return await self._runner.fitted(notes, context.budget // 2)

    async def before_reply(self, results: Sequence[ToolMessage]) -> Sequence[Attachment]:
        if self._runner.halt:
            raise self._runner.halt
        return ()

    def _fields(self, action: Action, context: CallContext) -> Json:
        return self._agent | {
            "tool_name": tool_names(action)[0],
            "tool_input": tool_input(action),
            "tool_use_id": context.call_id,
        }

    def _applies(self, hook: UserHook, action: Action) -> bool:
        permissions = self._runner.workspace.permissions
        return not hook.condition or permissions.may_match(hook.condition, hook.folder, action)


def _joined(notes: Iterable[str]) -> str:
    return "\n".join(dict.fromkeys(filter(None, notes)))


def _edited(action: Action) -> bytes | None:
    with contextlib.suppress(OSError, Unreadable):
        return read_bytes(action.paths[0]) if action.kind == "edit" else None
    return None
