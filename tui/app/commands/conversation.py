"""Commands on the conversation as a whole."""

import asyncio
from pathlib import Path
from typing import TYPE_CHECKING

from tui.conversations.store import history
from tui.core.approval import Passage
from tui.core.errors import Problem
from tui.core.events import Notice
from tui.system.app_dirs import abbreviate
from tui.text.sanitize import encodable, plural

if TYPE_CHECKING:
    from tui.app.app import GbsApp


async def new(shell: "GbsApp", _: str) -> None:
    await shell.runtime.new_conversation()


async def resume(shell: "GbsApp", name: str) -> None:
    if chosen := name or await _pick_conversation(shell):
        await shell.runtime.resume(chosen)


async def _pick_conversation(shell: "GbsApp") -> str | None:
    from tui.app.dialogs.picker import Option, Picker

    stored = await asyncio.to_thread(history, shell.runtime.workspace)
    options = [
        Option(s.id, s.title, note=f"{plural(s.messages, 'message')} · {s.updated.astimezone():%d %b %H:%M}")
        for s in stored
        if s.id != shell.runtime.conversation.id
    ]
    if not options:
        raise Problem("This workspace has no other conversation.")
    return await shell.ask(Picker("Conversations", options, verb="resume"))


async def retry(shell: "GbsApp", _: str) -> None:
    shell.turns.retry()


async def compact(shell: "GbsApp", _: str) -> None:
    shell.turns.start(shell.runtime.compact)


async def context(shell: "GbsApp", _: str) -> None:
    report = await shell.runtime.context_report()
    shell.transcript.add_panel("The window, in tokens", [Passage(report.text)])


async def copy(shell: "GbsApp", _: str) -> None:
    if not (answer := shell.transcript.last_answer()):
        raise Problem("There is no answer to copy yet.")
    shell.copy(answer)


async def export(shell: "GbsApp", name: str) -> None:
    runtime = shell.runtime
    if not runtime.conversation.entries:
        raise Problem("There is nothing to export yet.")
    try:
        path = runtime.workspace / Path(name or f"conversation-{runtime.conversation.id}.md").expanduser()
        await asyncio.to_thread(_create, path, runtime.export())
    except FileExistsError:
        raise Problem(f"{abbreviate(path)} exists. Name another file: /export FILE") from None
    except (OSError, ValueError, RuntimeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise Problem(
            f"{name or 'The file'} cannot be written ({cause}). Name another: /export FILE"
        ) from None
    shell.emit(Notice(f"Saved the conversation as {abbreviate(path)}."))


def _create(path: Path, text: str) -> None:
    with path.open("x", encoding="utf-8") as file:
        file.write(encodable(text))
