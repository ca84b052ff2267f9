"""Commands on what turns did to the workspace's files."""

from typing import TYPE_CHECKING, Literal

from tui.core.approval import Passage
from tui.core.errors import Problem
from tui.core.events import Notice
from tui.text.sanitize import one_line, plural

if TYPE_CHECKING:
    from tui.app.app import GbsApp


async def diff(shell: "GbsApp", _: str) -> None:
    if not (text := await shell.runtime.checkpoints.diff()):
        raise Problem("No turn has changed a file yet.")
    shell.transcript.add_panel("Changes of the last turn that made any", [Passage(text, "diff")])


async def undo(shell: "GbsApp", _: str) -> None:
    await _restore(shell, "undo")


async def redo(shell: "GbsApp", _: str) -> None:
    await _restore(shell, "redo")


async def _restore(shell: "GbsApp", direction: Literal["undo", "redo"]) -> None:
    from tui.app.dialogs.picker import Checklist, Option

    checkpoints = shell.runtime.checkpoints
    plan = await checkpoints.plan(direction)
    options = [
        Option(file.path, file.path, note=f"{file.effect}  +{file.added} −{file.removed}")
        for file in plan.files
        if not file.conflict
    ]
    lines = [f"“{one_line(plan.label, 70)}”", *plan.notes]
    if changed := [file.path for file in plan.files if file.conflict]:
        lines.append(f"Left alone, as you have changed them since: {one_line(', '.join(changed))}")
    ticked = await shell.ask(
        Checklist(direction.capitalize(), options, "\n".join(lines), direction, "keep this file as it is")
    )
    if ticked is None:
        return

    async def apply() -> None:
        outcome = await checkpoints.apply(plan, keep={option.value for option in options} - ticked)
        told = [f"{direction.capitalize()}: restored {plural(len(outcome.restored), 'file')}."]
        if outcome.left:
            told.append(f"Left alone: {', '.join(outcome.left)}.")
        told += outcome.notes
        if outcome.restored:
            told.append(f"/{plan.opposite} reverses this.")
        shell.emit(Notice(" ".join(told)))

    shell.turns.start(apply)
