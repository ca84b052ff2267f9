"""Turns what the user typed into their message: mentions and commands become attachments, hints notes."""

import asyncio
import re
from dataclasses import dataclass, replace
from pathlib import Path

from tui.agent.context.window import Window
from tui.agent.hooks import Hook
from tui.agent.profile import PLAN_NOTE, PLAN_OVER_NOTE
from tui.core.errors import UserError
from tui.core.events import Emit, Notice
from tui.core.messages import Attachment, UserMessage
from tui.core.settings import Mode
from tui.mcp.manager import McpManager
from tui.session.environment_note import surroundings
from tui.session.open_conversation import OpenConversation
from tui.skills.manager import SkillSnapshot
from tui.text.sanitize import one_line
from tui.text.tokens import estimate
from tui.tools.files.mentions import Mentions

_COMMAND = re.compile(r"/(skill|mcp):(\S*)\s*(.*)", re.DOTALL)
_NOTES = 80
_MENTION = re.compile(r"(?<!\S)@\S")


async def mentioned_file(text: str, workspace: Path) -> str | None:
    """The last file that the text attaches."""
    files = (await asyncio.to_thread(Mentions, text, workspace)).targets if _MENTION.search(text) else []
    return files[-1].label if files else None


@dataclass(frozen=True)
class UserMessageBuilder:
    workspace: Path
    chat: OpenConversation
    window: Window
    skills: SkillSnapshot
    servers: McpManager
    hooks: tuple[Hook, ...]
    emit: Emit

    async def message(self, typed: UserMessage, mode: Mode) -> UserMessage:
        """Raises UserError if something that it names cannot be had, or if it could never fit the window."""
        window, text = self.window, typed.text
        # Leave room for at least one call and its result.
        most = window.room - min(window.room // 4, window.model.window // 4)
        free = window.counter.budget(most - window.counter.count([typed]) - _NOTES)
        attachments = await self._attachments(text, max(free, 0))
        hints = (
            []
            if _COMMAND.match(text)
            else await asyncio.to_thread(self.skills.hints, text, self.chat.open_file)
        )
        where = await asyncio.to_thread(surroundings, self.workspace, [*window.history.visible])
        notes = (*where, *hints, *self._mode_notes(mode))
        message = replace(typed, attachments=(*attachments, *typed.attachments), notes=notes)
        earlier = [*window.history.request().values()] if typed.steering else []
        for hook in self.hooks:
            spare = window.counter.budget(most - window.counter.count([*earlier, message]) - _NOTES) // 2
            message = replace(
                message, attachments=(*await hook.on_prompt(message, spare), *message.attachments)
            )
        kept = [*earlier, message]
        # A compaction leaves a note of its own beside the request.
        if (size := window.counter.count(kept) + _NOTES) > window.room:
            raise UserError(
                f"This message needs about {size:,} tokens, and {max(window.room, 0):,} are free in a window "
                f"of {window.model.window:,}. Shorten it, switch off some skills or servers, or give the "
                "model a larger window."
            )
        return message

    async def _attachments(self, text: str, free: int) -> tuple[Attachment, ...]:
        found = []
        if command := _COMMAND.match(text):
            kind, name, arguments = command.groups()
            if kind == "skill":
                found.append(await asyncio.to_thread(self.skills.invoke, name, arguments, free))
            else:
                server, _, prompt = name.partition(":")
                found.append(await self.servers.run_prompt(server, prompt, arguments, free))
            free -= estimate(found[0].text)
        if mentions := len(_MENTION.findall(text)):
            each = min(self.window.model.window // 4, max(free, 0) // mentions)
            files = await asyncio.to_thread(Mentions, text, self.workspace)
            if files.missing:
                self.emit(Notice(f"No such file, so not attached: {one_line(', '.join(files.missing))}"))
            found += await asyncio.to_thread(files.attach, each)
            found += await self.servers.attach_resources(text, each)
        return tuple(found)

    def _mode_notes(self, mode: Mode) -> list[str]:
        if mode is Mode.PLAN:
            return [PLAN_NOTE]
        earlier = (m for m in reversed(self.chat.history.messages) if isinstance(m, UserMessage))
        return [PLAN_OVER_NOTE] if PLAN_NOTE in next(earlier, UserMessage("")).notes else []
