"""A conversation's entries as JSON objects, and back. Fields that hold their default are left out."""

import dataclasses
import types
from collections.abc import Callable
from functools import cache
from typing import Any, Literal, get_args, get_origin, get_type_hints

from tui.conversations.migrate import migrate
from tui.core.messages import (
    AssistantMessage,
    Compaction,
    Entry,
    Json,
    Message,
    ModeChange,
    ToolMessage,
    TurnEnd,
    UserMessage,
)
from tui.core.settings import Mode

_CLASSES: dict[str, Any] = {
    "user": UserMessage,
    "assistant": AssistantMessage,
    "tool": ToolMessage,
    "compaction": Compaction,
    "turn_end": TurnEnd,
    "mode": ModeChange,
}
_NAMES = {cls: name for name, cls in _CLASSES.items()}


def encode(entry: Entry) -> Json:
    record = {"type": _NAMES[type(entry)], **_plain(entry)}
    if isinstance(entry, Message):
        holder, key = _content(record)
        images = [{"type": "image", **image} for image in holder.pop("images", ())]
        holder["parts"] = [{"type": "text", "text": holder.pop(key, "")}, *images]
    if isinstance(entry, ToolMessage):  # even the default, since its absence marks an earlier version
        record["result"]["status"] = entry.result.status
    return record


def decode(record: Any, line: int) -> Entry:
    """Raises ValueError if the record is not an entry. One of version 1 gets its line's number as its id."""
    try:
        holder, key = _content(record)
        if "parts" in holder:
            holder[key] = "".join(part["text"] for part in holder["parts"] if part["type"] != "image")
            holder["images"] = [part for part in holder["parts"] if part["type"] == "image"]
        migrate(record)
        entry: Entry = _reader(_CLASSES[record["type"]])({"id": str(line), **record})
    except (KeyError, TypeError, AttributeError) as error:
        raise ValueError("not an entry") from error
    return entry


def _content(record: Json) -> tuple[Json, str]:
    """The object that holds a message's content, and the name of its text in memory and in version 1."""
    return (record["result"], "content") if record["type"] == "tool" else (record, "text")


def _plain(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        fields = ((field, getattr(value, field.name)) for field in dataclasses.fields(value))
        # An image's bytes have a file of their own.
        kept = ((field, item) for field, item in fields if not isinstance(item, bytes))
        return {field.name: _plain(item) for field, item in kept if item != field.default}
    return [_plain(item) for item in value] if isinstance(value, tuple) else value


@cache
def _reader(hint: Any) -> Callable[[Any], Any]:
    """A function that checks a JSON value against a type, and builds that type from it."""
    origin = get_origin(hint)
    if isinstance(hint, type) and dataclasses.is_dataclass(hint):
        readers = {name: _reader(kind) for name, kind in get_type_hints(hint).items()}
        return lambda record: hint(**{k: readers[k](v) for k, v in record.items() if k in readers})
    if origin is tuple:
        item, items = _reader(get_args(hint)[0]), _reader(list)
        return lambda values: tuple(map(item, items(values)))
    if origin is types.UnionType:
        present = _reader(get_args(hint)[0])
        return lambda value: None if value is None else present(value)
    if hint is Mode:
        return Mode
    if origin is Literal:
        return {choice: choice for choice in get_args(hint)}.__getitem__
    expected = (int, float) if hint is float else origin or hint

    def check(value: Any) -> Any:
        if not isinstance(value, expected):
            raise TypeError(f"expected {hint}")
        return value

    return check
