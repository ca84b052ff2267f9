"""Runs the calls of one reply in order, and gives each exactly one result. `calls/` has the way of one."""

import asyncio
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace

from tui.agent.calls.call_run import Caller, CallRun
from tui.agent.calls.tool_set import ToolSet
from tui.agent.history import History
from tui.agent.hooks import Hook
from tui.agent.policy import ToolPolicy
from tui.agent.profile import PromptAndTools
from tui.agent.repeat_detector import RepeatDetector
from tui.core.events import Emit
from tui.core.messages import Result, ToolCall, ToolMessage
from tui.core.tool import Access, CallContext
from tui.text.call_subject import call_subject
from tui.tools import aliases


class ToolRunner:
    """Runs an agent's tool calls in order, with neighbouring reads in parallel."""

    def __init__(
        self,
        profile: PromptAndTools,
        policy: ToolPolicy,
        history: History,
        emit: Emit,
        hooks: Sequence[Hook],
        asker: str = "agent",
    ) -> None:
        self._caller = Caller(ToolSet(profile, policy), policy, hooks, asker)
        self._on_touch = [part.on_touch for part in profile.contributions if part.on_touch]
        self.masks = policy.masks
        self._history = history
        self._emit = emit
        self._repeats = RepeatDetector()

    async def run(self, calls: Sequence[ToolCall], budget: int) -> None:
        """Raises UserError, once each call has its result, if the model has run away."""
        screened = self._repeats.begin_step([aliases.translate(call) for call in calls])
        hidden = self._caller.policy.permissions.denied.hides
        shared = CallContext("", budget, self._emit, self._history.loads, {}, self._history.seen(), hidden)
        runs = [CallRun(call, replace(shared, call_id=call.id), self._caller) for call in screened]
        tasks: dict[CallRun, asyncio.Task[Result]] = {}
        recorded = 0
        try:
            await self._queue_cards(runs)
            for batch in _batches(runs):
                tasks = {run: asyncio.create_task(self._finish(run, first=not recorded)) for run in batch}
                for run, task in tasks.items():
                    # If the task were awaited directly, a tool that swallowed a stop would keep the turn on.
                    await asyncio.wait([task])
                    self._record(run, await self._with_guidance(run, task.result()))
                    recorded += 1
        finally:
            await self._stop(runs[recorded:], tasks)
        self._repeats.end_step(calls)

    async def _queue_cards(self, runs: Sequence[CallRun]) -> None:
        """Look ahead, so that the user sees everything that the reply wants at once."""
        for run in runs:
            await run.prepare_ahead()
        for run in runs:
            if run.action and any(hook.runs_programs(run.action) for hook in self._caller.hooks):
                break  # a user's hook must see what the earlier calls have done
            await run.judge_ahead()

    async def _finish(self, run: CallRun, *, first: bool) -> Result:
        result = await run.execute(first=first)
        self._repeats.note(run.call, result)
        return await run.finalise(result)

    async def _stop(self, unrecorded: Sequence[CallRun], tasks: dict[CallRun, asyncio.Task[Result]]) -> None:
        """End the calls that a stop or a fault has left over, and record how far each came."""
        for task in tasks.values():
            task.cancel()
        for run in unrecorded:
            run.withdraw_card()
        try:
            await asyncio.gather(*tasks.values(), return_exceptions=True)
        finally:
            finished = {run: task.result() for run, task in tasks.items() if _has_result(task)}
            for run in unrecorded:
                self._record(run, finished.get(run) or run.result_after_stop())

    async def _with_guidance(self, run: CallRun, result: Result) -> Result:
        """Add the guidance for the call's files. Of two parallel reads, only the first is to get it."""
        if run.action and run.action.paths and result.ok:
            for on_touch in self._on_touch:
                if text := await on_touch(run.action.paths, self._history.visible):
                    result = replace(result, content=f"{result.content.rstrip()}\n\n{text}")
        return result

    def _record(self, run: CallRun, result: Result) -> None:
        call, action, caller = run.call, run.action, self._caller
        name = action.tool if action else call.name
        subject = action.subject if action else call_subject(call.arguments)
        # A server gets all of a call's arguments, and judges them itself.
        ignored = caller.tools.ignored(call) if action and action.kind != "remote" else ""
        news = caller.policy.jobs.take_news() if caller.name == "agent" else []
        if notes := [note for note in (ignored, self._repeats.nudge(call), *news) if note]:
            result = replace(result, content="\n".join([result.content, *notes]))
        self._history.add(ToolMessage(call.id, name, result, subject, run.seconds))


def _batches(runs: Sequence[CallRun]) -> Iterator[list[CallRun]]:
    """Neighbouring reads run together, and any other call runs alone."""
    for reads, neighbours in itertools.groupby(runs, _only_reads):
        batch = list(neighbours)
        if reads:
            yield batch
        else:
            yield from ([run] for run in batch)


def _only_reads(run: CallRun) -> bool:
    return run.action is not None and run.action.access is Access.READ


def _has_result(task: asyncio.Task[Result]) -> bool:
    return task.done() and not task.cancelled() and task.exception() is None
