"""From a server's JSON, however sloppy, to our types. A flaw costs at most the item that has it."""

import base64
import json
from collections.abc import Iterable
from typing import Any

from tui.core.messages import Json
from tui.mcp.types import ContentBlock, PromptArgument, RemotePrompt, RemoteResource, RemoteResult, RemoteTool
from tui.text.json_values import mapping
from tui.text.sanitize import encodable


def string(value: object) -> str:
    return encodable(value) if isinstance(value, str) else ""


def items(holder: Json, key: str) -> list[Any]:
    """A list, also where the server sent nothing or a lone item."""
    value = holder.get(key)
    return value if isinstance(value, list) else [] if value is None else [value]


def _named(listed: Iterable[object], key: str) -> dict[str, Json]:
    """By name: the first of each, and none that has no name."""
    found: dict[str, Json] = {}
    for item in map(mapping, listed):
        if name := string(item.get(key)):
            found.setdefault(name, item)
    return found


def _description(item: Json) -> str:
    return string(item.get("description")) or string(item.get("title"))


def tools(listed: Iterable[object]) -> tuple[RemoteTool, ...]:
    return tuple(_tool(name, item) for name, item in _named(listed, "name").items())


def _tool(name: str, item: Json) -> RemoteTool:
    schema, hints = mapping(item.get("inputSchema")), mapping(item.get("annotations"))
    return RemoteTool(
        name,
        _description(item),
        {**schema, "type": "object"} if schema else {"type": "object", "properties": {}},
        read_only=hints.get("readOnlyHint") is True,
        destructive=hints.get("destructiveHint") is True,
    )


def prompts(listed: Iterable[object]) -> tuple[RemotePrompt, ...]:
    return tuple(
        RemotePrompt(name, _description(item), _arguments(item))
        for name, item in _named(listed, "name").items()
    )


def _arguments(prompt: Json) -> tuple[PromptArgument, ...]:
    return tuple(
        PromptArgument(name, _description(item), item.get("required") is True)
        for name, item in _named(items(prompt, "arguments"), "name").items()
    )


def resources(listed: Iterable[object], *, templates: bool) -> tuple[RemoteResource, ...]:
    return tuple(
        RemoteResource(uri, string(item.get("name")), _description(item), templates)
        for uri, item in _named(listed, "uriTemplate" if templates else "uri").items()
    )


def call_result(result: Json) -> RemoteResult:
    blocks = tuple(_block(item) for item in items(result, "content") if item is not None)
    # Servers from before the first revision answer with `toolResult`.
    structured = result.get("structuredContent", result.get("toolResult"))
    if blocks and structured == {"content": result["content"]}:  # a copy, with any image's base64 in it
        structured = None
    return RemoteResult(blocks, structured, bool(result.get("isError")))


def prompt_blocks(result: Json) -> list[ContentBlock]:
    return [
        _block(item) for message in items(result, "messages") for item in items(mapping(message), "content")
    ]


def resource_blocks(result: Json) -> list[ContentBlock]:
    return [_resource(mapping(item)) for item in items(result, "contents")]


def _block(item: object) -> ContentBlock:
    if not isinstance(item, dict):
        return ContentBlock("text", _as_text(item))
    kind, mime = string(item.get("type")), string(item.get("mimeType"))
    if kind in ("text", "") and "text" in item:
        return ContentBlock("text", _as_text(item["text"]))
    if kind == "resource":
        return _resource(mapping(item.get("resource")))
    if kind == "resource_link":
        label = ": ".join(filter(None, (string(item.get("name")), _description(item))))
        return ContentBlock(kind, label, mime=mime, uri=string(item.get("uri")))
    if kind in ("image", "audio") and (data := _decode(item.get("data"))):
        return ContentBlock(kind, data=data, mime=mime)
    return ContentBlock(kind or "unknown", data=json.dumps(item).encode(), mime="application/json")


def _resource(item: Json) -> ContentBlock:
    mime, uri = string(item.get("mimeType")), string(item.get("uri"))
    return ContentBlock("resource", _as_text(item.get("text")), _decode(item.get("blob")), mime, uri)


def _as_text(value: object) -> str:
    if value is None or isinstance(value, str):
        return string(value)
    return string(json.dumps(value, ensure_ascii=False))


def _decode(value: object) -> bytes:
    """Base64, also unpadded, in the URL alphabet or as a data: URL. Empty if it is none of these."""
    try:
        text = string(value).rpartition(",")[2].replace("-", "+").replace("_", "/")
        return base64.b64decode(text + "==")
    except ValueError:
        return b""
