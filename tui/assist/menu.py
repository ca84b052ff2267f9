"""What a small model may reply at each step, in words for its prompt and as a schema for its server."""

import json
import re
from collections.abc import Sequence

from tui.assist.intent import current_turn, intent
from tui.core.messages import AssistantMessage, Json, Message, ToolCall, ToolMessage, UserMessage
from tui.core.tokens import head
from tui.core.tool import Offer, ToolSpec
from tui.model.schemas import simplify
from tui.model.text_protocol import describe_tools

_DESCRIPTION_TOKENS = 80
_EXAMPLE = '{"name": "answer", "arguments": {"text": "..."}}'


def _spec(name: str, description: str, *required: str) -> ToolSpec:
    properties = {key: {"type": "string"} for key in required}
    return ToolSpec(name, description, {"type": "object", "properties": properties, "required": [*required]})


ANSWER = _spec("answer", "Give the user your final answer.", "text")
EDIT = _spec("edit_file", "Change a file, or create a new one. You write its text in the next step.", "path")
# A small model fills in every argument that it is offered, so these have fewer than the real tools.
_SIMPLER: dict[str, ToolSpec | None] = {
    "read_file": _spec("read_file", "Read a file that you have not seen yet.", "path"),
    "write_file": None,
    "edit_file": EDIT,
    "grep": _spec("grep", "Find the lines that hold a word, in all files.", "pattern"),
    "glob": None,
    "run_command": _spec("run_command", "Run a bash command: git, tests, scripts, counting.", "command"),
    "call_tool": None,  # a tool that was found is called by its own name
}


def simpler(tools: Sequence[ToolSpec]) -> list[ToolSpec]:
    return [spec for tool in tools if (spec := _SIMPLER.get(tool.name, tool))]


def describe(spec: ToolSpec) -> str:
    return describe_tools(
        [ToolSpec(spec.name, head(spec.description, _DESCRIPTION_TOKENS), spec.parameters)]
    ).split("\n")[1]


def instructions(tools: Sequence[ToolSpec]) -> str:
    lines = "\n".join(map(describe, [ANSWER, *simpler(tools)]))
    return f'Tools:\n{lines}\n\nEach reply is one line of JSON, such as {_EXAMPLE}'


def choices(tools: Sequence[ToolSpec], servers: Offer, messages: Sequence[Message]) -> list[ToolSpec]:
    """What makes sense as the next reply to `messages`. Blocking."""
    request, turn = current_turn(messages)
    asked = intent(request)
    calls = [call for message in turn if isinstance(message, AssistantMessage) for call in message.calls]
    barred = _repeated(turn)
    if asked == "question":
        barred.add(EDIT.name)
    offered = {spec.name: spec for spec in (*simpler(tools), *_named(servers, messages))}
    specs = [spec for name, spec in offered.items() if name not in barred]
    return specs if asked == "action" and not calls else [*specs, ANSWER]


def schema(specs: Sequence[ToolSpec]) -> Json:
    def call(spec: ToolSpec) -> Json:
        arguments = simplify(spec.parameters) | {"additionalProperties": False}
        return {
            "type": "object",
            "properties": {"name": {"const": spec.name}, "arguments": arguments},
            "required": ["name", "arguments"],
            "additionalProperties": False,
        }

    return {"anyOf": list(map(call, specs))}


def _named(servers: Offer, messages: Sequence[Message]) -> list[ToolSpec]:
    """The tools that are not listed, but that a briefing, a search or the user has named."""
    texts = (
        m.content if isinstance(m, UserMessage) else m.result.content
        for m in messages
        if isinstance(m, UserMessage) or (isinstance(m, ToolMessage) and m.name == "find_tools")
    )
    names = dict.fromkeys(re.findall(r"\bmcp__[\w-]+", "\n".join(texts)))
    return [spec for name in names for spec in servers.search(name)[:1] if spec.name == name]


def _repeated(turn: Sequence[Message]) -> set[str]:
    """The tools of calls that were made twice with no file changed in between. Words do not stop that."""
    made: list[tuple[str, str]] = []
    for message in turn:
        if isinstance(message, AssistantMessage):
            made += map(_key, message.calls)
        elif isinstance(message, UserMessage) or message.result.diff:
            made.clear()
    return {name for name, arguments in made if made.count((name, arguments)) > 1}


def _key(call: ToolCall) -> tuple[str, str]:
    return call.name, json.dumps(call.arguments, sort_keys=True)
