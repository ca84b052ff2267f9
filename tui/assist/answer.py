"""The answer in plain words, from a model that has written nothing but calls so far."""

import contextlib
import json
from dataclasses import replace

from tui.core.events import Emit, Event, ReplyDiscarded, TextDelta
from tui.core.model import Model, Reply, Request
from tui.tools.specs import object_schema

_CALL = '{"name"'
_SCHEMA = object_schema({"answer": {"type": "string"}}) | {"additionalProperties": False}


class _AnotherCall(Exception):
    """The model has begun a call where its answer was asked for."""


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
