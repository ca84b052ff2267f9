"""A model whose every reply is held to a schema by its server, so that it is a real call or the answer."""

import asyncio
import json
from collections.abc import Iterator, Sequence
from dataclasses import replace

from tui.assist import menu
from tui.assist.intent import intent
from tui.assist.project import Project
from tui.assist.rewrite import Rewrite
from tui.core import tokens
from tui.core.events import Emit, Event, ReplyDiscarded, TextDelta
from tui.core.messages import AssistantMessage, Json, Message, ToolCall, ToolMessage, UserMessage, new_call_id
from tui.core.model import Model, Reply, Request
from tui.core.tool import Offer, ToolSpec

_TEMPERATURE = 0.2  # at a server's usual 0.8, a small model often takes its second-best tool
_DIFF_TOKENS = 200
_REQUESTS = {
    "question": "Question: {}\n\nIf the text above tells, answer now. If not, call the tool that can tell.",
    "action": "Task: {}",
    "unknown": "{}",
}
_NOT_A_CALL = "That reply was cut off, or was no call. Reply with one short call, in JSON."


class ConstrainedModel:
    """Wraps a model. The loop gives it tools and gets calls back, as from any other."""

    def __init__(self, model: Model, project: Project, servers: Offer) -> None:
        self._model = model
        self._project = project
        self._servers = servers
        self.constrains, self.small = model.constrains, model.small
        self.rereads_reasoning = False  # past calls go back as text

    @property
    def name(self) -> str:
        return self._model.name

    @property
    def window(self) -> int:
        return self._model.window

    async def prepare(self, emit: Emit) -> None:
        await self._model.prepare(emit)

    def preamble(self, system: str, tools: tuple[ToolSpec, ...]) -> str:
        return f"{system}\n\n{menu.instructions(tools)}" if tools else system

    async def complete(self, request: Request, emit: Emit) -> Reply:
        if not request.tools:
            return await self._model.complete(request, emit)
        specs = await asyncio.to_thread(menu.choices, request.tools, self._servers, request.messages)
        system, messages = self.preamble(request.system, request.tools), tuple(_as_text(request.messages))
        plain = Request(system, (), messages, request.max_tokens, temperature=_TEMPERATURE)
        reply = await self._model.complete(replace(plain, schema=menu.schema(specs)), _AnswerStream(emit))
        message = _read(reply)
        if (
            message.calls
            and (call := message.calls[0]).name == menu.EDIT.name
            and set(call.arguments) == {"path"}
        ):
            chosen = replace(plain, messages=(*messages, AssistantMessage(_written(call))))
            rewrite = Rewrite(self._model, self._project, request.messages, emit)
            call = await rewrite.complete(call, chosen)
            return replace(reply, message=replace(message, calls=(call,)), side_usage=rewrite.usage)
        return replace(reply, message=message)


class _AnswerStream:
    """Passes on the text of an answer as it comes, without the JSON around it."""

    def __init__(self, emit: Emit) -> None:
        self._emit = emit
        self._raw = ""
        self._shown = 0

    def __call__(self, event: Event) -> None:
        if isinstance(event, ReplyDiscarded):
            self._raw, self._shown = "", 0
        if not isinstance(event, TextDelta):
            self._emit(event)
            return
        self._raw += event.text
        if fresh := _answer(_parse(self._raw))[self._shown :]:
            self._shown += len(fresh)
            self._emit(TextDelta(fresh))


def _parse(text: str) -> Json:
    """As much of an object as there is."""
    from pydantic_core import from_json

    try:
        value = from_json(text, allow_partial="trailing-strings", allow_inf_nan=False)
    except ValueError:
        return {}
    return value if isinstance(value, dict) else {}


def _answer(call: Json) -> str:
    arguments = call.get("arguments") if call.get("name") == menu.ANSWER.name else None
    return str(arguments.get("text", "")) if isinstance(arguments, dict) else ""


def _read(reply: Reply) -> AssistantMessage:
    message = reply.message
    if message.calls or not message.text.lstrip().startswith("{"):  # the server has ignored the schema
        return message
    if (found := _parse(message.text)).get("name") == menu.ANSWER.name:
        return replace(message, text=_answer(found))
    name, call_id = str(found.get("name") or "unknown"), new_call_id()
    try:  # a call that was cut off must not run
        call = ToolCall(call_id, name, dict(json.loads(message.text, strict=False)["arguments"]))
    except (ValueError, KeyError, TypeError):
        call = ToolCall(call_id, name, problem=_NOT_A_CALL)
    return replace(message, text="", calls=(call,))


def _written(call: ToolCall) -> str:
    """An edit's text is left out: its result shows what changed."""
    name, arguments = call.name, call.arguments
    if name in ("edit_file", "write_file"):
        name, arguments = menu.EDIT.name, {"path": arguments.get("path", "")}
    return json.dumps({"name": name, "arguments": arguments}, ensure_ascii=False)


def _as_text(messages: Sequence[Message]) -> Iterator[Message]:
    """The conversation as plain turns, with one call in each reply, as the schema has it."""
    calls: dict[str, ToolCall] = {}
    for message in messages:
        if isinstance(message, UserMessage):
            request = _REQUESTS[intent(message.text)].format(message.text) if message.text else ""
            parts = (*message.notes, *(attachment.text for attachment in message.attachments), request)
            yield UserMessage("\n\n".join(filter(None, parts)))
        elif isinstance(message, ToolMessage):
            result = message.result
            changes = [line for line in result.diff.split("\n")[2:] if line.startswith(("+", "-"))]
            diff = tokens.head("\n".join(changes), _DIFF_TOKENS)
            yield AssistantMessage(_written(calls[message.call_id]))
            yield UserMessage(f"Result:\n{result.content.rstrip()}\n{diff}".rstrip() + _ONWARD)
        elif message.calls:
            calls = {call.id: call for call in message.calls}
        else:
            yield AssistantMessage(_written(ToolCall("", menu.ANSWER.name, {"text": message.text})))


_ONWARD = "\n\nIf the request is now dealt with, answer. If not, make the next call."
