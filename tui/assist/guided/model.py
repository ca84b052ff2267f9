"""Guided steps behind the face of a model: the loop gives it tools and gets calls back, as from any other."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from tui.agent.history import is_outcome
from tui.assist.guided import sorting
from tui.assist.guided.procedure import Procedure
from tui.assist.guided.questions import Questions
from tui.assist.guided.workbench import Surroundings, Workbench
from tui.core.events import Emit, ReasoningDelta
from tui.core.language_server import new_errors_in
from tui.core.messages import AssistantMessage, Message, Result, ToolCall, ToolMessage, Usage, UserMessage
from tui.core.model import Model, Reply, Request
from tui.core.tool import ToolSpec


class GuidedModel:
    """Runs a request's procedure as a task, which waits while the loop carries out the calls that it made."""

    rereads_reasoning = False

    def __init__(self, model: Model, around: Surroundings) -> None:
        self._model = model
        self._around = around
        self.name, self.constrains = model.name, model.constrains
        self._questions = Questions(model, around.settings, around.masked, lambda _: None)
        self._procedure: Procedure | None = None
        self._task: asyncio.Task[Reply] | None = None
        self._calls: asyncio.Future[Reply] | None = None
        self._resumed = asyncio.Event()
        self._trail: list[str] = []
        self._errors: list[str] = []

    @property
    def window(self) -> int:
        return self._model.window

    @property
    def sees(self) -> bool:
        return self._model.sees

    @property
    def meant_to_edit(self) -> bool:
        return bool(self._procedure and self._procedure.bench.outcomes)

    async def prepare(self, emit: Emit) -> None:
        await self._model.prepare(emit)

    def preamble(self, system: str, tools: tuple[ToolSpec, ...]) -> str:
        return system

    async def read_ahead(self, request: Request, emit: Emit) -> None:
        await self._model.read_ahead(self._questions.request(sorting.first_prompt("…")), emit)

    async def complete(self, request: Request, emit: Emit) -> Reply:
        if not request.tools:  # a summary, for a compaction
            return await self._model.complete(request, emit)
        self._questions.emit, self._questions.usage, self._trail = emit, Usage(), []
        self._calls = calls = asyncio.get_running_loop().create_future()
        if not self._procedure:
            bench = Workbench(self._around, self._questions, self._perform, self._tell, self.window // 4)
            self._procedure = Procedure(bench)
        if not self._task or self._task.done():  # after the answer, a hook or the user may ask for more
            self._task = asyncio.create_task(self._procedure.run())
        self._resumed.set()
        try:
            with self._around.project.index.one_step():  # no tool runs until this reply is made
                await asyncio.wait([self._task, calls], return_when=asyncio.FIRST_COMPLETED)
        except asyncio.CancelledError:
            self.close()
            raise
        reply: Reply = calls.result() if calls.done() else self._task.result()
        # The requests were not the conversation, so their sizes say nothing of its size.
        message = replace(reply.message, reasoning="\n".join([*self._trail, reply.message.reasoning]).strip())
        return replace(reply, message=message, usage=None, side_usage=self._questions.usage)

    def close(self) -> None:
        if self._task:
            self._task.cancel()

    async def _perform(self, calls: Sequence[ToolCall], *, is_step: bool = True) -> list[Result]:
        assert self._calls and self._procedure
        messages = self._around.history.messages
        start = len(messages)
        self._resumed.clear()
        self._calls.set_result(Reply(AssistantMessage(calls=tuple(calls)), is_step=is_step))
        await self._resumed.wait()
        results = [message for message in messages[start:] if isinstance(message, ToolMessage)]
        # Further results are those of the user's `checks`.
        failed = (m for m in results[len(calls) :] if not m.result.ok)
        self._procedure.bench.notes += [f"$ {m.subject}\n{m.result.content}" for m in failed]
        remarks = (
            m for m in messages[start:] if isinstance(m, UserMessage) and not (m.text or is_outcome(m))
        )
        self._procedure.bench.notes += [remark.content for remark in remarks]  # those of hooks
        self._note_errors(messages[start:])
        return [message.result for message in results[: len(calls)]]

    def _note_errors(self, step: Sequence[Message]) -> None:
        """A later edit of a file may be the one that takes a try back, so its errors are dropped then."""
        assert self._procedure
        notes = self._procedure.bench.notes
        edited = [
            path for m in step if isinstance(m, ToolMessage) and m.result.diff for path in m.result.files
        ]
        outdated = {note for note in self._errors if any(f"\n{path}:" in note for path in edited)}
        found = [attachment.text for message in step for attachment in new_errors_in(message)]
        notes[:] = [*(note for note in notes if note not in outdated), *found]
        self._errors += found

    def _tell(self, line: str) -> None:
        """The choices show, and are stored, as the reply's reasoning."""
        self._trail.append(line := self._around.masked(line))
        self._questions.emit(ReasoningDelta(f"{line}\n"))
