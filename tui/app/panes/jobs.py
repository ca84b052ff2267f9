"""Jobs as rows below the servers, and the `/jobs` command."""

from textual.content import Content

from tui.app.base import BaseApp
from tui.app.keymap import KEYS
from tui.app.widgets.line_layout import MUTED, plain, spread
from tui.core.approval import TextBlock
from tui.core.events import Notice
from tui.session.types import Job
from tui.text.sanitize import one_line


def job_state(job: Job) -> str:
    return f"{job.outcome or 'running'}{', in the sandbox' if job.command.confined else ''}"


def job_row(job: Job, width: int) -> Content:
    ended_well = job.outcome in ("exit 0", "stopped")
    sign = ("–", MUTED) if ended_well else ("✕", "$error") if job.outcome else ("▸", "$success")
    left = Content.assemble(sign, f" job {job.id}  ", plain(one_line(job.command.line)))
    return spread(left, Content.styled(job.outcome or "running", MUTED), width)


async def show_log(gbs: BaseApp, job: Job) -> None:
    blocks = [TextBlock(job.command.line, "shell"), TextBlock(job.log or "It has printed nothing.")]
    await gbs.page(f"job {job.id}: {job_state(job)}", blocks)


async def list_jobs(gbs: BaseApp, _: str) -> None:
    from tui.app.dialogs.picker import Option, Picker  # dialogs are imported at first use

    jobs = gbs.session.servers.jobs
    if not (options := [Option(j, f"job {j.id}", one_line(j.command.line), job_state(j)) for j in jobs]):
        gbs.emit(Notice(f"There is no job. {KEYS.in_prose('background')} turns a running command into one."))
    elif chosen := await gbs.ask(Picker("Jobs", options, verb="show its log")):
        await show_log(gbs, chosen)
