"""An edit in a small model's best form: it is shown the text, and writes it again in a code fence.

The exchange is a branch off the conversation. Only the call that it comes to is kept.
"""

import asyncio
import contextlib
import os
import re
from collections.abc import Sequence
from dataclasses import replace

from tui.assist.intent import asks_for_removal, current_turn
from tui.assist.project import Project
from tui.assist.sections import Section, fenced, relevance, sections
from tui.assist.splice import splice
from tui.core.errors import ToolError
from tui.core.events import Activity, Emit, Event, Notice, ReplyDiscarded, TextDelta
from tui.core.messages import Message, ToolCall, Usage, UserMessage
from tui.core.model import Model, Request
from tui.core.search import keywords
from tui.core.text import one_line
from tui.core.tokens import estimate
from tui.tools.paths import locate

_WHOLE_TOKENS = 600
_SECTION_TOKENS = 300
_FRAME_TOKENS = 200
_OPENING = re.compile(r"^[ \t]*(`{3,})[^`\n]*\n", re.MULTILINE)


class _Enough(Exception):
    """The code is complete, and the model has begun to explain it."""


class Rewrite:
    def __init__(self, model: Model, project: Project, messages: Sequence[Message], emit: Emit) -> None:
        self._model = model
        self._project = project
        self._request, self._turn = current_turn(messages)
        self._emit = emit
        self.usage = Usage()

    async def complete(self, call: ToolCall, chosen: Request) -> ToolCall:
        """Turn a call that names only a path into a whole one. `chosen` ends with that call."""
        path = str(call.arguments["path"])
        try:
            exists = os.path.lexists(locate(path, self._project.workspace).named)
        except ToolError as error:
            return replace(call, problem=str(error))
        text = await asyncio.to_thread(self._project.text, path) if exists else ""
        if text is None:
            return replace(call, problem=f"edit_file cannot open {path}. Use run_command.")
        section = self._section(text, (chosen.max_tokens - _FRAME_TOKENS) * 2 // 5)
        old = section.text
        if not text:
            prompt = f"{path} is a new file.\n\nRequest: {self._request}\n\nReply with the file's text"
        elif old == text:
            prompt = f"{path} is now:\n{fenced(old, path)}\n\nRequest: {self._request}\n\n"
            prompt += "Reply with the whole file as it should be"
        else:
            prompt = f"Lines {section.first}-{section.last} of {path} are now:\n{fenced(old, path)}\n\n"
            prompt += f"Request: {self._request}\n\nReply with these lines as they should be"
        prompt += ", in one code block. No JSON this time."
        room = max(chosen.max_tokens - estimate(prompt) - _FRAME_TOKENS // 4, 1)
        request = replace(chosen, messages=(*chosen.messages, UserMessage(prompt)), max_tokens=room)
        new = await self._ask(request, path, nested="```" in old or path.endswith(".md"))
        if new is None:
            return replace(call, problem="Nothing was written: your reply had no complete code block.")
        if not text:
            return replace(call, name="write_file", arguments={"path": path, "content": new})
        new = splice(old, new, may_remove=asks_for_removal(self._request))
        return replace(call, arguments={"path": path, "old": old, "new": new})

    def _section(self, text: str, room: int) -> Section:
        """The part of the file that the request is most likely about."""
        if estimate(text[: _WHOLE_TOKENS * 10]) <= min(_WHOLE_TOKENS, room):
            return Section(1, text)
        parts = list(sections(text, max(min(_SECTION_TOKENS, room), 40))) or [Section(1, text[:200])]
        texts = [part.text.lower() for part in parts]
        weights = {word: 1 / (1 + sum(word in t for t in texts)) ** 0.5 for word in keywords(self._request)}
        return max(parts, key=lambda part: relevance(part.text, weights))

    async def _ask(self, request: Request, path: str, *, nested: bool) -> str | None:
        """The code in the model's reply. `nested`: the code may have fences of its own."""
        said = ""

        def listen(event: Event) -> None:
            nonlocal said
            if isinstance(event, ReplyDiscarded):
                said = ""
            elif isinstance(event, Notice):
                self._emit(event)
            elif isinstance(event, TextDelta):
                said += event.text
                self._emit(Activity(f"The model is writing {one_line(path, 60)}"))
                if not nested and (block := _block(said, nested)) and len(block[1].strip()) > 10:
                    raise _Enough

        try:
            with contextlib.suppress(_Enough):
                reply = await self._model.complete(request, listen)
                said, self.usage = reply.message.text, self.usage + (reply.usage or Usage())
        finally:
            self._emit(Activity())
        if os.environ.get("XTRACE"):
            self._emit(Notice(said))
        block = _block(said, nested)
        return block[0] if block else None


def _block(text: str, nested: bool) -> tuple[str, str] | None:
    """The first complete code block, and what follows it."""
    if not (opening := _OPENING.search(text)):
        return None
    closings = list(re.compile(rf"^[ \t]*{opening[1]}`*[ \t]*$", re.MULTILINE).finditer(text, opening.end()))
    if not closings:
        return None
    closing = closings[-1 if nested else 0]
    return text[opening.end() : closing.start()], text[closing.end() :]
