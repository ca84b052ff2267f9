"""A conversation as a Markdown document."""

import json
import re
from collections.abc import Iterable

from tui.core.messages import AssistantMessage, Entry, Json, ToolMessage, TurnEnd, UserMessage
from tui.text.sanitize import clean, one_line


def as_markdown(entries: Iterable[Entry]) -> str:
    blocks: list[str] = []
    arguments: dict[str, Json] = {}
    for entry in entries:
        if isinstance(entry, UserMessage) and not entry.text:
            blocks += (f"*Assistance: {attachment.text}*" for attachment in entry.attachments)
        elif isinstance(entry, UserMessage):
            blocks += [
                "## You",
                entry.text,
                *(f"*Attached: {a.label}*" for a in entry.attachments),
                "## Agent",
            ]
        elif isinstance(entry, AssistantMessage):
            blocks.append(entry.text)
            arguments = {call.id: call.arguments for call in entry.calls}
        elif isinstance(entry, TurnEnd) and entry.report:
            blocks += ["### Checks by gbs-tui", _fenced(entry.report)]
        elif isinstance(entry, ToolMessage):
            result = entry.result
            blocks += [
                f"### {'✓' if result.ok else '✕'} {one_line(entry.name)}",
                _fenced(json.dumps(arguments.get(entry.call_id, {}), ensure_ascii=False, indent=2), "json"),
                _fenced(result.diff, "diff") if result.diff else _fenced(result.content),
            ]
    return clean("\n\n".join(block for block in blocks if block.strip())) + "\n"


def _fenced(text: str, language: str = "") -> str:
    fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`*", text)))
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"
