"""A conversation in the form of Claude Code's transcripts, for the hooks that read `transcript_path`."""

import json
import os
import threading
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from tui.core.builtin_tools import declaration
from tui.core.messages import AssistantMessage, Json, Message, ToolCall, ToolMessage
from tui.hooks.tool_format import their_arguments
from tui.system.app_dirs import make_private, results_folder


class Transcript:
    """A file of JSON lines, one for each message, that grows as hooks need it."""

    def __init__(self, workspace: Path, conversation: str, *, subagent: bool) -> None:
        # It lies with the saved results, which a confined hook can read.
        self.path = results_folder(workspace) / f"transcript-{os.urandom(8).hex()}.jsonl"
        self._workspace = workspace
        self._common = {"sessionId": conversation, "cwd": str(workspace), "isSidechain": subagent}
        self._written = 0
        self._lock = threading.Lock()

    def update(self, messages: Sequence[Message]) -> None:
        """Add the messages that the file lacks. Blocks. Raises OSError."""
        with self._lock:
            self._written = self._written if self.path.exists() else 0
            lines = [self._line(messages, at) for at in range(self._written, len(messages))]
            make_private(self.path.parent)
            with self.path.open("a", encoding="utf-8", errors="replace") as file:
                file.writelines(lines)
            self._written += len(lines)

    def _line(self, messages: Sequence[Message], position: int) -> str:
        message = messages[position]
        role = "assistant" if isinstance(message, AssistantMessage) else "user"
        entry = self._common | {
            "type": role,
            "uuid": message.id,
            "parentUuid": messages[position - 1].id if position else None,
            "timestamp": datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z"),
            "message": {"role": role, "content": self._content(message)},
        }
        # Compact, since scripts search the lines for `"role":"assistant"`.
        return json.dumps(entry, ensure_ascii=False, separators=(",", ":")) + "\n"

    def _content(self, message: Message) -> object:
        if isinstance(message, AssistantMessage):
            text = [{"type": "text", "text": message.text}] if message.text else []
            return [*text, *map(self._tool_use, message.calls)]
        if isinstance(message, ToolMessage):
            result = {"content": message.result.content, "is_error": not message.result.ok}
            return [{"type": "tool_result", "tool_use_id": message.call_id, **result}]
        return message.text or message.content

    def _tool_use(self, call: ToolCall) -> Json:
        tool, given = declaration(call.name), their_arguments(call.name, call.arguments)
        if isinstance(path := given.get("file_path"), str):
            given["file_path"] = os.path.normpath(self._workspace / path)
        name = tool.claude_names[0] if tool.claude_names else call.name
        return {"type": "tool_use", "id": call.id, "name": name, "input": given}
