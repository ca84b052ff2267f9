"""Commands on what turns did to the workspace's files."""

from tui.app.app import GbsApp
from tui.app.dialogs.picker import Checklist, Option
from tui.core.approval import TextBlock
from tui.core.errors import UserError
from tui.session.types import Direction
from tui.text.sanitize import one_line


async def diff(gbs: GbsApp, _: str) -> None:
    if not (text := await gbs.workspace.undo.diff()):
        raise UserError("No turn has changed a file yet.")
    gbs.transcript.add_panel("Changes of the last turn that made any", [TextBlock(text, "diff")])


async def undo(gbs: GbsApp, _: str) -> None:
    await _restore(gbs, "undo")


async def redo(gbs: GbsApp, _: str) -> None:
    await _restore(gbs, "redo")


async def _restore(gbs: GbsApp, direction: Direction) -> None:
    plan = await gbs.workspace.undo.plan(direction)
    options = [
        Option(file.path, file.path, note=f"{file.effect}  +{file.added} −{file.removed}")
        for file in plan.files
        if not file.conflict
    ]
    lines = [f"“{one_line(plan.label, 70)}”", *plan.notes]
    for cause in dict.fromkeys(file.cause for file in plan.files if file.conflict):
        paths = ", ".join(file.path for file in plan.files if file.cause == cause)
        lines.append(f"Left alone ({cause}): {one_line(paths)}")
    dialog = Checklist(
        direction.capitalize(), options, "\n".join(lines), direction, "keep this file as it is"
    )
    if (ticked := await gbs.ask(dialog)) is not None:
        gbs.session.undo(plan, keep={option.value for option in options} - ticked)
