"""Turns what the user typed into their message: mentions and commands become attachments, hints notes."""

import asyncio
import re
from dataclasses import dataclass, replace
from pathlib import Path

from tui.agent.context.window import Window
from tui.agent.hooks import Hook
from tui.agent.masking import masked
from tui.agent.profile import PLAN_CONFINED_NOTE, PLAN_NOTE, PLAN_OVER_NOTE
from tui.core.errors import UserError
from tui.core.events import Notice
from tui.core.messages import Attachment, UserMessage
from tui.core.settings import Mode
from tui.session.commands.parse import parse_slash
from tui.session.commands.table import BUILT_IN
from tui.session.conversation.open_conversation import OpenConversation
from tui.session.prompt.added_folders import added_folders_note
from tui.session.prompt.command_files import CommandFiles
from tui.session.prompt.environment_note import surroundings
from tui.session.prompt.guidance import init_request
from tui.session.workspace import Workspace
from tui.skills.snapshot import SkillSnapshot
from tui.system.images import fitted
from tui.text.sanitize import one_line
from tui.text.tokens import estimate
from tui.tools.files.mentions import Mentions

_NOTES = 80  # tokens kept free for the notes
_SLICE = 100_000  # characters
_MENTION = re.compile(r"(?<!\S)@\S")


async def mentioned_file(text: str, workspace: Path) -> str | None:
    """The last file that the text attaches."""
    text = text[-_SLICE:]  # a huge text has not been refused yet, and each mention costs a look at the disk
    files = (await asyncio.to_thread(Mentions, text, workspace)).targets if _MENTION.search(text) else []
    return files[-1].label if files else None


@dataclass(frozen=True)
class UserMessageBuilder:
    """Adds to the user's words all that goes to the model with them."""

    workspace: Workspace
    chat: OpenConversation
    window: Window
    skills: SkillSnapshot
    hooks: tuple[Hook, ...]
    command_files: CommandFiles

    async def build(self, typed: UserMessage, mode: Mode) -> UserMessage:
        """Raises UserError if something that it names cannot be had, or if it could never fit the window."""
        window, text = self.window, typed.text
        self._refuse_if_huge(typed.content)
        # Leave room for at least one call and its result.
        most = window.room - min(window.room // 4, window.model.window // 4)
        free = window.counter.budget(most - window.counter.count([typed]) - _NOTES)
        command = await self._expand(text, max(free, 0))
        attachments = await self._attachments(text, command, max(free, 0))
        hints = [] if command else await asyncio.to_thread(self.skills.hints, text, self.chat.open_file)
        notes = (*await self._where(), *hints, *self._mode_notes(mode), *self.workspace.jobs.take_news())
        message = replace(typed, attachments=(*attachments, *typed.attachments), notes=notes, mode=mode)
        message = await self._with_images(message, most)
        earlier = [*window.history.request().values()] if typed.steering else []
        for hook in self.hooks:
            spare = window.counter.budget(most - window.counter.count([*earlier, message]) - _NOTES) // 2
            message = replace(
                message, attachments=(*await hook.on_prompt(message, spare), *message.attachments)
            )
        message = replace(message, attachments=(*await self._guidance(message), *message.attachments))
        message = replace(message, attachments=await masked(message.attachments, self.workspace.masks))
        kept = [*earlier, message]
        # A compaction leaves a note of its own beside the request.
        if (size := window.counter.count(kept) + _NOTES) > window.room:
            raise self._too_long(size)
        return message

    async def foresee(self, mode: Mode) -> UserMessage:
        """As much of the next message as is known before it is typed."""
        attachments = [attachment for hook in self.hooks for attachment in await hook.foresee()]
        return UserMessage("…", tuple(attachments), notes=(*await self._where(), *self._mode_notes(mode)))

    async def _where(self) -> list[str]:
        visible = [*self.window.history.visible]
        where = await asyncio.to_thread(surroundings, self.workspace.path, visible)
        return where + added_folders_note(self.workspace.folders.added, visible)

    async def _guidance(self, message: UserMessage) -> list[Attachment]:
        """The guidance for the attached files that the model has not yet been given."""
        files = [self.workspace.path / seen.path for a in message.attachments for seen in a.seen]
        sources = (part.on_touch for part in self.window.profile.contributions if part.on_touch and files)
        texts = [await on_touch(files, self.window.history.visible) for on_touch in sources]
        return [Attachment("guidance", text, automatic=True) for text in texts if text]

    async def _with_images(self, message: UserMessage, most: int) -> UserMessage:
        """The attachments' images become the message's, in half of the room that its text leaves."""
        if not (images := [image for attachment in message.attachments for image in attachment.images]):
            return message
        counter = self.window.counter
        room = counter.budget(most - counter.count([message]) - _NOTES) // 2
        attachments = tuple(replace(attachment, images=()) for attachment in message.attachments)
        return replace(message, attachments=attachments, images=await asyncio.to_thread(fitted, images, room))

    def _refuse_if_huge(self, text: str) -> None:
        """Counting megabytes takes seconds and 30 times their memory, so stop once the window is full."""
        size = 0
        for end in range(_SLICE, len(text), _SLICE):
            if (size := size + estimate(text[end - _SLICE : end])) > self.window.room:
                raise self._too_long(size * len(text) // end)

    def _too_long(self, size: int) -> UserError:
        window = self.window
        return UserError(
            f"This message needs about {size:,} tokens, and {max(window.room, 0):,} are free in a window "
            f"of {window.model.window:,}. Shorten it, switch off some skills or servers, or give the "
            "model a larger window."
        )

    async def _expand(self, text: str, budget: int) -> list[Attachment]:
        """What a slash command at the start of the text stands for."""
        if not (slash := parse_slash(text)):
            return []
        if slash.full_name in BUILT_IN:
            wanted = slash.name == "init" and self.workspace.options.interactive  # in a script it stays text
            return [init_request(self.workspace.path, slash.arguments)] if wanted else []
        for part in self.window.profile.contributions:
            if slash.target is not None and (expand := part.commands.get(slash.name)):
                return [await expand(slash.target, slash.arguments, budget)]
        if slash.name == "skill" and slash.target is not None:
            skill = self.skills.skill_named(slash.target)
        elif found := self.skills.named(slash.full_name):
            skill = found
        else:
            return []
        if skill.kind == "command":
            return await self.command_files.run(skill, slash.arguments, budget)
        return [await asyncio.to_thread(self.skills.invoke, skill.name, slash.arguments, budget)]

    async def _attachments(self, text: str, command: list[Attachment], free: int) -> list[Attachment]:
        found = [*command]
        free -= sum(estimate(attachment.text) for attachment in command)
        if mentions := len(_MENTION.findall(text)):
            each = min(self.window.model.window // 4, max(free, 0) // mentions)
            files = await asyncio.to_thread(Mentions, text, self.workspace.path)
            if files.missing:
                self.workspace.emit(
                    Notice(f"No such file, so not attached: {one_line(', '.join(files.missing))}")
                )
            found += await asyncio.to_thread(files.attach, each)
            found += await self.workspace.servers.attach_resources(text, each)
        return list({(a.label, a.text): a for a in found}.values())  # a command may name the same file

    def _mode_notes(self, mode: Mode) -> list[str]:
        if mode is Mode.PLAN:
            return [PLAN_CONFINED_NOTE if self.workspace.permissions.sandbox.serves_plans() else PLAN_NOTE]
        earlier = (m for m in reversed(self.chat.history.messages) if isinstance(m, UserMessage) and m.text)
        return [PLAN_OVER_NOTE] if next(earlier, UserMessage("")).mode is Mode.PLAN else []
