"""Slash commands: the one parser, and the list from which completion, the palette and help are made."""

import difflib
import re
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from tui.core.errors import UserError
from tui.session.workspace import Workspace

_SLASH = re.compile(r"/([A-Za-z-]+)(:\S*)?(?:\s+(.*))?", re.DOTALL)


class SlashText(NamedTuple):
    """Typed text of the form `/name:target arguments`."""

    name: str
    target: str | None
    """None without a colon."""
    arguments: str


def parse_slash(text: str) -> SlashText | None:
    match = _SLASH.fullmatch(text.strip())
    return SlashText(match[1].lower(), match[2] and match[2][1:], match[3] or "") if match else None


@dataclass(frozen=True)
class Command:
    """A slash command. With `run` it is a front end's action; without, it is sent as a message."""

    name: str
    description: str
    run: Callable[[str], Awaitable[None]] | None = None
    hint: str = ""
    """Its arguments, all optional. An action without a hint takes none."""
    key: str = ""
    idle: bool = False
    """It cannot run during a turn."""


class CommandRegistry:
    """The actions that a front end has added, and then the skills and the servers' prompts."""

    def __init__(self, workspace: Workspace, require_idle: Callable[[], None]) -> None:
        self._workspace = workspace
        self._require_idle = require_idle
        self.actions: dict[str, Command] = {}

    def add(self, *commands: Command) -> None:
        self.actions |= {command.name: command for command in commands}

    def __iter__(self) -> Iterator[Command]:
        yield from self.actions.values()
        for skill in self._workspace.skills.listing():
            if skill.user_invocable and skill.status in ("ready", "manual"):
                yield Command(f"skill:{skill.name}", skill.description, hint=skill.argument_hint)
        for server, prompt in self._workspace.servers.prompts():
            yield Command(f"mcp:{server}:{prompt.name}", prompt.description, hint=prompt.usage)

    def action_in(self, text: str) -> SlashText | None:
        """The action that typed text asks for, known or not. None if the text is a message for the model."""
        return slash if (slash := parse_slash(text)) and slash.target is None else None

    def accept(self, name: str, arguments: str) -> Awaitable[None]:
        """The action, to be awaited. Raises UserError at once if it is unknown or cannot run now."""
        if not (command := self.actions.get(name)) or not command.run:
            guess = "".join(f" Did you mean /{n}?" for n in difflib.get_close_matches(name, self.actions, 1))
            raise UserError(f"There is no command /{name}.{guess} /help lists them.")
        if arguments and not command.hint:
            raise UserError(f"/{name} takes no arguments.")
        if command.idle:
            self._require_idle()
        return command.run(arguments)
