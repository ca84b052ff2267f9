"""The answer in plain words, from a model that has written nothing but calls so far."""

import contextlib
import json
from dataclasses import replace

from tui.core.events import Emit, Event, ReplyDiscarded, TextDelta
from tui.core.messages import Json
from tui.core.model import Model, Reply, Request

_CALL = '{"name"'
_SCHEMA: Json = {
    "type": "object",
    "properties": {"answer": {"type": "string"}},
    "required": ["answer"],
    "additionalProperties": False,
}


class _AnotherCall(Exception):
    pass


async def ask_for_answer(model: Model, request: Request, emit: Emit) -> Reply:
    """The answer streams, unless it starts as a call does. Then a schema leaves room for nothing else."""
    held: str | None = ""

    def relay(event: Event) -> None:
        nonlocal held
        if isinstance(event, ReplyDiscarded):
            held = ""
        if held is None or not isinstance(event, TextDelta):
            emit(event)
            return
        held += event.text
        if (start := "".join(held.split())).startswith(_CALL):
            raise _AnotherCall
        if not _CALL.startswith(start):
            emit(TextDelta(held.lstrip()))
            held = None

    with contextlib.suppress(_AnotherCall):
        reply = await model.complete(request, relay)
        return replace(reply, message=replace(reply.message, text=reply.message.text.lstrip()))
    reply = await model.complete(replace(request, schema=_SCHEMA), without_text(emit))
    text = reply.message.text
    with contextlib.suppress(ValueError, KeyError, TypeError):
        text = str(json.loads(text, strict=False)["answer"])
    emit(TextDelta(text))
    return replace(reply, message=replace(reply.message, text=text))


def without_text(emit: Emit) -> Emit:
    return lambda event: None if isinstance(event, TextDelta) else emit(event)
