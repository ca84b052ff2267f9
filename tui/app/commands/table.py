"""The table of slash commands, from which completion, the palette and help are all made."""

from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from tui.app.commands import conversation, embeddings, model, settings, undo
from tui.app.commands.help import help_passages
from tui.app.composer.widget import Completion
from tui.core.errors import UserError

if TYPE_CHECKING:
    from tui.app.app import GbsApp


@dataclass(frozen=True)
class Command:
    name: str
    description: str
    run: Callable[["GbsApp", str], Awaitable[None]]
    hint: str = ""
    """Its arguments, all optional. Without a hint it takes none."""
    key: str = ""
    idle: bool = False
    """It cannot run during a turn."""


async def _help(gbs: "GbsApp", _: str) -> None:
    await gbs.page("Help", help_passages((f"/{c.name} {c.hint}", c.description) for c in COMMANDS))


async def _quit(gbs: "GbsApp", _: str) -> None:
    gbs.exit()


COMMANDS = (
    Command("help", "Show the keys and commands", _help, key="f1"),
    Command("new", "Start a new conversation", conversation.new, idle=True),
    Command("resume", "Go on with an earlier conversation", conversation.resume, "[ID]", idle=True),
    Command("retry", "Go on with a turn that did not finish", conversation.retry, key="ctrl+r", idle=True),
    Command("model", "Choose the model", model.choose, "[NAME]", idle=True),
    Command("enlarge", "Give an Ollama model a larger window", model.enlarge, idle=True),
    Command("reasoning", "Choose how much the model thinks", model.reasoning, "[LEVEL]"),
    Command("mode", "Choose how much runs unasked", settings.mode, "[MODE]", key="shift+tab"),
    Command("context", "Show what fills the window", conversation.context),
    Command("compact", "Summarise the conversation to make room", conversation.compact, idle=True),
    Command("diff", "Show what the last turn changed", undo.diff),
    Command("undo", "Revert the last turn's changes to files", undo.undo, idle=True),
    Command("redo", "Bring back what /undo reverted", undo.redo, idle=True),
    Command("copy", "Copy the last answer", conversation.copy),
    Command("export", "Save the conversation as Markdown", conversation.export, "[FILE]"),
    Command("skills", "Open the skills pane", settings.skills, key="f2"),
    Command("mcp", "Open the MCP servers pane", settings.servers, key="f3"),
    Command("reload", "Read skills and servers again; retry failed ones", settings.reload),
    Command("trust", "Review what this workspace wants to load and run", settings.trust),
    Command("permissions", "List and revoke standing permissions", settings.permissions),
    Command(
        "embeddings", "Search skills and tools by meaning too", embeddings.choose, "[MODEL|off]", idle=True
    ),
    Command("theme", "Choose the colours", settings.theme, "[NAME]"),
    Command("quit", "Leave gbs-tui", _quit, key="ctrl+q"),
)
_BY_NAME = {command.name: command for command in COMMANDS}


async def run(gbs: "GbsApp", name: str, arguments: str, draft: str) -> None:
    """A command that is not taken goes back to the composer as `draft`."""
    await gbs.started.wait()
    try:
        command = _find(name)
        if arguments and not command.hint:
            raise UserError(f"/{name} takes no arguments.")
        if command.idle:
            gbs.turns.require_idle()
    except UserError:
        gbs.restore_draft(draft)
        raise
    await command.run(gbs, arguments)


def _find(name: str) -> Command:
    if name in _BY_NAME:
        return _BY_NAME[name]
    from difflib import get_close_matches

    guess = "".join(f" Did you mean /{near}?" for near in get_close_matches(name, _BY_NAME, 1))
    raise UserError(f"There is no command /{name}.{guess} /help lists them.")


def completions(gbs: "GbsApp", trigger: str) -> Iterator[Completion]:
    if trigger == "@":
        for server, resource in gbs.runtime.servers.resources():
            yield Completion(f"@{server}:{resource.uri}", "", resource.description or resource.name)
        return
    for command in COMMANDS:
        yield Completion(f"/{command.name}", command.hint, command.description)
    for skill in gbs.runtime.skills.listing():
        if skill.user_invocable and skill.status in ("ready", "manual"):
            yield Completion(f"/skill:{skill.name}", skill.argument_hint, skill.description)
    for server, prompt in gbs.runtime.servers.prompts():
        yield Completion(f"/mcp:{server}:{prompt.name}", prompt.usage, prompt.description)


async def palette(gbs: "GbsApp") -> None:
    from tui.app.dialogs.picker import Option, Picker

    keys = {f"/{command.name}": command.key for command in COMMANDS}
    options = [Option(c.text, c.text, c.description, keys.get(c.text, "")) for c in completions(gbs, "/")]
    picker = Picker("Commands", options, verb="run")

    async def act() -> None:
        if (chosen := await picker.outcome) in keys:
            gbs.transcript.action_scroll_end()
            await run(gbs, chosen[1:], "", "")
        elif chosen:
            gbs.begin_draft(f"{chosen} ")

    await gbs.show(picker)
    gbs.attempt(act())
