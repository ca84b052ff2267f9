"""A conversation as a Markdown document."""

import json
import re
from collections.abc import Iterable

from tui.core.messages import AssistantMessage, Json, Message, UserMessage
from tui.text.sanitize import clean, one_line


def as_markdown(messages: Iterable[Message]) -> str:
    blocks: list[str] = []
    arguments: dict[str, Json] = {}
    for message in messages:
        if isinstance(message, UserMessage) and not message.text:
            blocks += (f"*Assistance: {attachment.text}*" for attachment in message.attachments)
        elif isinstance(message, UserMessage):
            blocks += [
                "## You",
                message.text,
                *(f"*Attached: {a.label}*" for a in message.attachments),
                "## Agent",
            ]
        elif isinstance(message, AssistantMessage):
            blocks.append(message.text)
            arguments = {call.id: call.arguments for call in message.calls}
        else:
            result = message.result
            blocks += [
                f"### {'✓' if result.ok else '✕'} {one_line(message.name)}",
                _fenced(json.dumps(arguments.get(message.call_id, {}), ensure_ascii=False, indent=2), "json"),
                _fenced(result.diff, "diff") if result.diff else _fenced(result.content),
            ]
    return clean("\n\n".join(block for block in blocks if block.strip())) + "\n"


def _fenced(text: str, language: str = "") -> str:
    fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`*", text)))
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"
