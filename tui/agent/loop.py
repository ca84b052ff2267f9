"""The loop: stream a reply, run its calls, repeat. It knows tools only through `core.tool`."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence

from tui.agent.context.compaction import Compactor
from tui.agent.context.window import Window
from tui.agent.hooks import Hook
from tui.agent.masking import masked
from tui.agent.repeat_detector import refuse_flood
from tui.agent.tool_runner import ToolRunner
from tui.core.errors import UserError
from tui.core.events import Emit, Event, Notice, ReasoningDelta, ReplyDiscarded, TextDelta
from tui.core.messages import AssistantMessage, Attachment, ToolCall, ToolMessage, Usage, UserMessage
from tui.core.model import ContextOverflow, Reply
from tui.text.sanitize import plural

_MOST_OVERFLOWS = 4  # each cuts a third or so, which leaves a fifth of the messages after the last


async def _no_steering() -> bool:
    return False


class Loop:
    """Runs one agent until its model gives a reply without a call."""

    def __init__(
        self, window: Window, calls: ToolRunner, emit: Emit, max_steps: int, hooks: Sequence[Hook] = ()
    ) -> None:
        self._hooks = hooks
        self._window = window
        self._history = window.history
        self._compactor = Compactor(window, emit, hooks=hooks)
        self._calls = calls
        self._emit = emit
        self._max_steps = max_steps
        self._usage = Usage()

    @property
    def usage(self) -> Usage:
        return self._usage + self._compactor.usage

    async def run(self, steer: Callable[[], Awaitable[bool]] = _no_steering) -> AssistantMessage:
        """Work until the model's final reply. `steer` adds what the user has sent meanwhile, if anything.

        Raises UserError when it cannot go on. However it ends, the history is valid to send.
        """
        results: list[ToolMessage] = []
        steps = 0
        while steps < self._max_steps:
            await self._before_reply(results)
            reply = await self._reply()
            message, steps = reply.message, steps + reply.is_step
            results = await self._run(message.calls) if message.calls else []
            if not await steer() and not message.calls and not await self._objected():
                return message
        raise UserError(
            f"Stopped after {plural(self._max_steps, 'step')}. "
            "Say “go on”, or raise maxSteps in the settings.",
            "max_steps",
        )

    async def _run(self, calls: Sequence[ToolCall]) -> list[ToolMessage]:
        await self._calls.run(calls, self._window.result_budget(len(calls)))
        return [m for m in self._history.messages[-len(calls) :] if isinstance(m, ToolMessage)]

    async def _before_reply(self, results: Sequence[ToolMessage]) -> None:
        """A hook's calls join the conversation, to be judged and shown as any other. A command runs once."""
        wanted = [item for hook in self._hooks for item in await hook.before_reply(results)]
        by_command = {item.arguments["command"]: item for item in wanted if isinstance(item, ToolCall)}
        if calls := tuple(by_command.values()):
            self._history.add(AssistantMessage(calls=calls))
            await self._run(calls)
        if remarks := tuple(item for item in wanted if not isinstance(item, ToolCall)):
            await self._tell_model(remarks)

    async def _tell_model(self, remarks: Sequence[Attachment]) -> None:
        """A remark may quote a file or a program's output, so it is masked as a result is."""
        self._history.add(UserMessage("", await masked(remarks, self._calls.masks), steering=True))

    async def _objected(self) -> bool:
        for hook in self._hooks:
            if objection := await hook.on_stop():
                await self._tell_model([objection])
                return True
        return False

    async def _reply(self) -> Reply:
        reply = await self._fitting_reply()
        self._history.add(reply.message)
        if remark := _remark(reply):
            self._emit(Notice(remark, "warning"))
        return reply

    async def _fitting_reply(self) -> Reply:
        """After an overflow, compacts and asks again. It goes on so while the messages get shorter."""
        await self._compactor.fit()
        for attempt in range(_MOST_OVERFLOWS):
            believed, refused = self._window.model.window, list(self._history.visible)
            try:
                return await self._stream()
            except ContextOverflow:
                if self._window.model.window < believed:
                    await self._compactor.fit()
                else:
                    await self._compactor.after_miscount()
                # The first retry is always made, since a lower limit for the reply may be enough.
                if attempt and list(self._history.visible) == refused:
                    raise
        return await self._stream()

    async def _stream(self) -> Reply:
        text: list[str] = []
        reasoning: list[str] = []

        def relay(event: Event) -> None:
            if isinstance(event, TextDelta):
                text.append(event.text)
            elif isinstance(event, ReasoningDelta):
                reasoning.append(event.text)
            elif isinstance(event, ReplyDiscarded):
                text.clear()
                reasoning.clear()
            self._emit(event)

        request = self._window.request()
        try:
            reply = await self._window.model.complete(request, relay)
            self._usage += reply.side_usage + (reply.usage or Usage())
            refuse_flood(reply.message.calls)
        except asyncio.CancelledError:
            if text or reasoning:  # the user has read it, so it stays
                self._history.add(AssistantMessage("".join(text), reasoning="".join(reasoning)))
            raise
        except UserError:
            if text or reasoning:
                self._emit(ReplyDiscarded())
            raise
        if reply.usage:
            self._window.learn(request, reply.usage)
        return reply


def _remark(reply: Reply) -> str:
    message = reply.message
    if reply.filtered:
        return "The server's content filter cut the reply off. Reword the request, or choose another model."
    if message.calls or reply.runaway:
        return ""
    cut = (
        "The reply reached the length limit. Say “go on”, or raise maxOutputTokens."
        if reply.truncated
        else ""
    )
    if message.text.strip():
        return cut
    return f"The model replied with {'reasoning alone' if message.reasoning else 'nothing'}. {cut}".strip()
