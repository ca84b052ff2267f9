"""An edit in a small model's best form: it is shown the text, and writes it again in a code fence.

The exchange is a branch off the conversation. Only the call that it comes to is kept.
"""

import asyncio
import contextlib
import os
import re
from dataclasses import replace

from tui.assist.dialogue import asking, restated
from tui.assist.intent import asks_for_removal
from tui.assist.progress import Progress, is_idle_edit
from tui.assist.project import Project
from tui.assist.sections import Section, fenced, ranked_sections
from tui.assist.splice import splice
from tui.core.errors import ToolError
from tui.core.events import Activity, Emit, Event, Notice, ReplyDiscarded, TextDelta
from tui.core.messages import ToolCall, Usage
from tui.core.model import Model, Request
from tui.core.text import one_line
from tui.core.tokens import estimate
from tui.tools.paths import locate

_WHOLE_TOKENS = 600
_SECTION_TOKENS = 300
_FRAME_TOKENS = 200
_RETRY_TEMPERATURE = 0.8  # a second try must not be the first again
_OPENING = re.compile(r"^[ \t]*(`{3,})[^`\n]*\n", re.MULTILINE)


class _Enough(Exception):
    """The code is complete, and the model has begun to explain it."""


class Rewrite:
    def __init__(self, model: Model, project: Project, progress: Progress, emit: Emit) -> None:
        self._model = model
        self._project = project
        self._progress = progress
        self._emit = emit
        self.usage = Usage()

    async def complete(self, call: ToolCall, chosen: Request) -> ToolCall:
        """Turn a call that names only a path into a whole one. `chosen` ends with that call."""
        path, steps = str(call.arguments["path"]), self._progress.steps
        try:
            exists = os.path.lexists(locate(path, self._project.workspace).named)
        except ToolError as error:
            return replace(call, problem=str(error))
        text = await asyncio.to_thread(self._project.text, path) if exists else ""
        if text is None:
            return replace(call, problem=f"edit_file cannot open {path}. Use run_command.")
        section = self._section(text, (chosen.max_tokens - _FRAME_TOKENS) * 2 // 5)
        old = section.text
        request = asking(chosen, self._prompt(path, section, whole=old == text))
        if any(made.arguments.get("path") == path and "old" in made.arguments for made, _ in steps):
            request = replace(request, temperature=_RETRY_TEMPERATURE)
        new = await self._ask(request, path, nested="```" in old or path.endswith(".md"))
        if new is None:
            return replace(call, problem="Nothing was written: your reply had no complete code block.")
        if not text:
            return replace(call, name="write_file", arguments={"path": path, "content": new})
        new = splice(old, new, may_remove=asks_for_removal(self._progress.request))
        return replace(call, arguments={"path": path, "old": old, "new": new})

    def _section(self, text: str, room: int) -> Section:
        """The part of the file that the request is most likely about."""
        if estimate(text[: _WHOLE_TOKENS * 10]) <= min(_WHOLE_TOKENS, room):
            return Section(1, text)
        parts = ranked_sections(text, max(min(_SECTION_TOKENS, room), 40), self._progress.request)
        tried = [call.arguments["old"] for call, _ in self._progress.steps if is_idle_edit(call)]
        return min(parts, key=lambda part: part.text in tried, default=Section(1, text[:200]))

    def _prompt(self, path: str, section: Section, *, whole: bool) -> str:
        task, what = restated(self._progress), "the whole file" if whole else "these lines"
        if not section.text:
            return f"Task: {task}\n\nReply with only the text of the new file {path}, in one code block."
        name = path if whole else f"Lines {section.first}-{section.last} of {path}"
        if self._progress.repairing:
            task = "This code has a bug, which makes the test fail. Find it and correct it."
        if any(
            is_idle_edit(call) and call.arguments["old"] == section.text for call, _ in self._progress.steps
        ):
            task += "\nLast time you changed nothing. Look closely at each word."
        reply = f"Reply with {what} after the change, in one code block."
        return f"{name}:\n{fenced(section.text, path)}\n\nTask: {task}\n\n{reply}"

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
