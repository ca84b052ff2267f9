"""Commands on how the agent is set up: its mode, permissions, skills, servers and looks."""

import asyncio
from typing import TYPE_CHECKING

from tui.app.themes import DARK, LIGHT
from tui.core.errors import Problem
from tui.core.events import Notice
from tui.core.settings import Mode
from tui.system.app_dirs import abbreviate, settings_file

if TYPE_CHECKING:
    from tui.app.app import GbsApp

MODES = {
    Mode.PLAN: "Reads and proposes a plan; changes nothing",
    Mode.ASK: "Asks before every edit, command and server call",
    Mode.AUTO_EDIT: "Edits files; asks before commands and server calls",
    Mode.FULL_AUTO: "Runs everything without asking",
}
SCOPES = {
    "settings": "settings or --allow",
    "conversation": "this conversation",
    "workspace": "this workspace",
}


async def mode(shell: "GbsApp", name: str) -> None:
    from tui.app.dialogs.picker import Option, Picker

    if name and name not in MODES:
        raise Problem(f"There is no mode {name}. Choose from {', '.join(MODES)}.")
    options = [Option[str](mode, mode, effect) for mode, effect in MODES.items()]
    start = list(MODES).index(shell.runtime.mode)
    if chosen := name or await shell.ask(Picker("Mode", options, start=start)):
        shell.runtime.set_mode(Mode(chosen))


async def skills(shell: "GbsApp", _: str) -> None:
    shell.side.open(shell.side.skills)


async def servers(shell: "GbsApp", _: str) -> None:
    shell.side.open(shell.side.servers)


async def reload(shell: "GbsApp", _: str) -> None:
    await shell.runtime.reload()
    shell.status.flash("Read the skills and servers again")


async def trust(shell: "GbsApp", _: str) -> None:
    await shell.runtime.trust()


async def permissions(shell: "GbsApp", _: str) -> None:
    from tui.app.dialogs.picker import Option, Picker

    gate = shell.runtime.gate
    if not (options := [Option(s, s.pattern, note=SCOPES[s.scope]) for s in gate.standing()]):
        shell.emit(Notice("There is no standing permission. Answering a card with a or w gives one."))
    elif chosen := await shell.ask(Picker("Standing permissions", options, verb="revoke")):
        gate.revoke(chosen)
        told = f"Revoked {chosen.pattern}."
        if chosen.scope == "settings":
            told += f" It returns at the next start if --allow or {abbreviate(settings_file())} has it."
        shell.emit(Notice(told))


async def theme(shell: "GbsApp", name: str) -> None:
    from tui.app.dialogs.picker import Option, Picker

    names = list(dict.fromkeys([DARK.name, LIGHT.name, *sorted(shell.available_themes)]))
    if shell.no_color:
        raise Problem("NO_COLOR is set. Unset it to use a theme.")
    if name and name not in names:
        raise Problem(f"There is no theme named {name}. /theme lists them.")
    options = [Option(known, known) for known in names]
    if chosen := name or await shell.ask(Picker("Theme", options, start=names.index(shell.theme))):
        shell.theme = chosen
        await asyncio.to_thread(shell.runtime.save_theme, chosen)
