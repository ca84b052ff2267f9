"""Taking a server's answers as they came, past the SDK's checks, which fail a whole answer for one flaw."""

import asyncio
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from mcp.client.session import ClientSession
from mcp.shared._middleware import MCPMessage, SendNext
from mcp.shared.inbound import find_invalid_x_mcp_header, x_mcp_header_map

from tui.core.messages import Json
from tui.mcp.client import parse
from tui.text.json_values import mapping

_COMPLETE = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
_CONTENT = {
    "tools/list": "tools",
    "tools/call": "content",
    "prompts/list": "prompts",
    "prompts/get": "messages",
    "resources/list": "resources",
    "resources/templates/list": "resourceTemplates",
    "resources/read": "contents",
}


@dataclass
class RawResponses:
    """What came back for one request. The SDK sends in its caller's context, so each finds its own."""

    result: Json = field(default_factory=dict)
    status: int = 0  # of the last HTTP POST
    in_session: bool = False  # whether that POST named a session


current: ContextVar[RawResponses] = ContextVar("responses")


async def keep_result(message: MCPMessage[ClientSession], send: SendNext) -> Json:
    """Middleware that keeps the result in `current`, and gives the SDK an empty valid one in its place."""
    result = await send(message)
    if message.method == "initialize":
        return _initialize_result(result)
    if message.method not in _CONTENT or result.get("resultType") == "input_required":
        return result
    content: list[Json] = []
    if message.method == "tools/list" and message.context.discover_result:
        result, content = await asyncio.to_thread(_filter_header_tools, result)
    current.get().result = result
    return {**_COMPLETE, _CONTENT[message.method]: content}


def _filter_header_tools(result: Json) -> tuple[Json, list[Json]]:
    """The stateless revision copies marked arguments into headers, and bans tools that mark them wrongly.

    Returns the list without those, and the tools with marks, which the SDK has to know.
    """
    sound = [tool for tool in parse.items(result, "tools") if not _has_invalid_headers(tool)]
    marked = [
        {"name": tool.name, "inputSchema": {"type": "object", "properties": tool.schema.get("properties")}}
        for tool in parse.tools(sound)
        if x_mcp_header_map(tool.schema)
    ]
    return {**result, "tools": sound}, marked


def _has_invalid_headers(tool: Any) -> bool:
    return isinstance(tool, dict) and find_invalid_x_mcp_header(tool.get("inputSchema")) is not None


def _initialize_result(result: Json) -> Json:
    declared = mapping(result.get("capabilities"))
    kinds = [kind for kind in ("tools", "prompts", "resources") if declared.get(kind) not in (None, False)]
    return {
        "protocolVersion": str(result.get("protocolVersion")),
        "capabilities": {kind: {} for kind in kinds},
        "serverInfo": {"name": "", "version": ""},
        "instructions": parse.string(result.get("instructions")),
    }
