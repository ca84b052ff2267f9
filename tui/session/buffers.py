"""An editor's unsaved buffers: `read_file` shows them, and no edit goes behind their back."""

import asyncio
import contextlib
from dataclasses import replace
from pathlib import Path

from tui.core.errors import ToolError
from tui.core.messages import Json, Result
from tui.core.tool import Action, CallContext, Tool
from tui.session.options import ReadBuffer
from tui.system.files import Unreadable, read_bytes
from tui.tools.files.paths import label
from tui.tools.files.read import read_unsaved
from tui.tools.files.text_file import TextFile, is_binary

_LARGEST = 5_000_000
_UNSAVED = "has unsaved changes in the editor, so it was not changed. Ask the user to save it."


def with_buffers(tools: tuple[Tool, ...], read_buffer: ReadBuffer, workspace: Path) -> tuple[Tool, ...]:
    on_files = ("read_file", "edit_file", "write_file", "rename")
    return tuple(
        _Buffered(tool, read_buffer, workspace) if tool.spec.name in on_files else tool for tool in tools
    )


class _Buffered:
    """A file tool that asks the editor when it runs, and so only for a file that it may touch."""

    def __init__(self, tool: Tool, read_buffer: ReadBuffer, workspace: Path) -> None:
        self.spec, self.access = tool.spec, tool.access
        self._tool = tool
        self._read_buffer = read_buffer
        self._workspace = workspace

    async def prepare(self, arguments: Json, context: CallContext) -> Action:
        action = await self._tool.prepare(arguments, context)

        async def run() -> Result:
            if action.kind == "edit":
                for path in action.paths:
                    if await self._unsaved(path) is not None:
                        raise ToolError(f"{label(path, self._workspace)} {_UNSAVED}")
                return await action.run()
            if (text := await self._unsaved(action.paths[0])) is None:
                return await action.run()
            return await asyncio.to_thread(read_unsaved, text, context.budget, arguments)

        return replace(action, run=run)

    async def _unsaved(self, path: Path) -> str | None:
        """The buffer's text, if it differs from the file's."""
        with contextlib.suppress(FileNotFoundError, Unreadable):
            data = await asyncio.to_thread(read_bytes, path, _LARGEST)
            if is_binary(data) or (saved := TextFile(data)).note:  # an editor decodes these its own way
                return None
            if (text := await self._read_buffer(path)) is not None:
                shown = TextFile(text.encode(errors="replace")).text
                return shown if shown.splitlines() != saved.text.splitlines() else None
        return None
