"""`run_command`: a shell command with live output, a time limit, and nothing left behind when stopped."""

import asyncio
import contextlib
import re
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from tui.core.approval import TextBlock
from tui.core.builtin_tools import RUN_COMMAND
from tui.core.errors import ToolError
from tui.core.events import CallOutput, CallProgress, Notice
from tui.core.messages import Json, Result
from tui.core.tool import Access, Action, CallContext, FollowOn
from tui.sandbox.obstacles import Obstacles
from tui.sandbox.request import Confined
from tui.sandbox.service import STOPPED, Sandbox
from tui.settings.environment import child_environment
from tui.settings.schema import Settings
from tui.text.sanitize import encodable, one_line
from tui.tools.shell.command import ShellProcess
from tui.tools.shell.jobs import Jobs

_DEFAULT_SECONDS = 120
_MOST_SECONDS = 1800
_START_SECONDS = 3.0  # the longest that a call waits for a job's first output
_QUIET_SECONDS = 0.5  # a pause of this length ends that output
_POLL_SECONDS = 0.02
_LIVE_SECONDS = 0.1
_LIVE_CHARACTERS = 400_000
_BLOCKED_PLAN = "[In plan mode commands can only read.]"
_ENDS_BY_SETTING_UP = re.compile(
    r"(?:^|[;\n]|&&)[ \t]*(cd|pushd|source|\.|export|unset|alias|\w+ activate|nvm use)(?: [^;&|\n]*)?"
    r"(?:(?:;|&&) *pwd)?[;\s]*\Z"
)


class RunCommand:
    """The `run_command` tool, which runs a command in a new shell."""

    spec = RUN_COMMAND.spec
    access = Access.EXECUTE

    def __init__(
        self,
        workspace: Path,
        settings: Settings,
        jobs: Jobs,
        sandbox: Sandbox | None = None,
        variables: Callable[[], Mapping[str, str]] = dict,
    ) -> None:
        """`variables` are what hooks and plugins add to a command's environment."""
        self._variables = variables
        self._workspace = workspace
        self._settings = settings
        self._jobs = jobs
        self._sandbox = sandbox

    async def prepare(self, arguments: Json, context: CallContext) -> Action:
        line = encodable(arguments["command"])
        if not line.strip() or "\0" in line:
            raise ToolError("command must be a shell command, such as: ls -la")
        timeout, remark = _time_limit(arguments.get("timeout") or 0)
        background = bool(arguments.get("background"))

        async def run(sandbox: Sandbox | None = None, read_only: bool = False) -> Result:
            environment, withheld = child_environment(self._settings, self._settings.pass_env)
            environment |= self._variables()
            command = await ShellProcess.start(
                line, self._workspace, environment, sandbox, read_only=read_only, lasting=background
            )
            call = CommandCall(command, self._jobs, context, timeout, background)
            result = await call.result([remark, _fresh_shell_note(line)])
            if call.obstacles.stopped and read_only:
                return _noted(result, _BLOCKED_PLAN)
            if call.obstacles.stopped:  # a small model would not think of asking to leave the sandbox
                outside = replace(action, run=again, leaves_sandbox=True, caution=STOPPED)
                raise FollowOn(outside, _noted(result, "[It was not run outside.]"))
            if sandbox and command.confined and not read_only:
                _offer_secrets(action, result, sandbox, command.confined, call.obstacles)
            if withheld and not result.ok:
                names = ", ".join(withheld)
                context.emit(Notice(f"The command ran without {names}. If it needs one, list it in passEnv."))
            return result

        async def again() -> Result:
            context.emit(CallOutput(context.call_id, "\n[Again, outside the sandbox]\n"))
            return _noted(await run(), "[Failed in the sandbox, so run again outside it.]")

        flags = (f"may run for {timeout:,g} s",) if timeout > _DEFAULT_SECONDS else ()
        leaves = arguments.get("sandbox") is False
        action = Action(
            self.spec.name,
            "command",
            self.access,
            run,
            subject=one_line(line),
            command=line,
            preview=(TextBlock(line, "shell"),),
            flags=("runs on in the background",) if background else flags,
            run_confined=(lambda read_only: run(self._sandbox, read_only)) if self._sandbox else None,
            leaves_sandbox=leaves,
            caution=self._sandbox.caution(line, leaving=leaves) if self._sandbox else "",
        )
        return action


def _offer_secrets(
    action: Action, result: Result, sandbox: Sandbox, confined: Confined, obstacles: Obstacles
) -> None:
    """Ask once whether confined commands may read the credential files on which this one has failed."""
    if needed := sandbox.secrets_to_offer(confined, obstacles.needs):
        names = ", ".join(path.name for path in needed)
        caution = f"it failed on {names} · yes lets confined commands read that until you quit"
        raise FollowOn(replace(action, caution=caution, on_approved=lambda: sandbox.show(needed)), result)


def _noted(result: Result, note: str) -> Result:
    return replace(result, content=f"{result.content}\n{note}")


def _time_limit(asked: float) -> tuple[float, str]:
    """The seconds that a command gets, and a note if that is not what was asked for."""
    if asked <= 0:
        return _DEFAULT_SECONDS, ""
    # Other agents count in milliseconds. Hours and minutes in seconds are seldom round thousands.
    seconds = min(asked // 1000 if asked % 1000 == 0 else asked, _MOST_SECONDS)
    if seconds == asked:
        return seconds, ""
    return seconds, f"[timeout is in seconds, at most {_MOST_SECONDS}. Yours was taken as {seconds:g} s.]"


def _fresh_shell_note(command: str) -> str:
    """A note for a command that ends by preparing the shell for the next."""
    if not (match := _ENDS_BY_SETTING_UP.search(command, max(len(command) - 1000, 0))):
        return ""
    step = one_line(re.split(";|&&", command[match.start(1) :])[0], 100)
    return (
        f"[This does not last: each command starts a new shell in the project folder. Use: {step} && COMMAND]"
    )


@dataclass
class CommandCall:
    """Waits for a command while showing its output, and then ends it or hands it to the jobs."""

    command: ShellProcess
    jobs: Jobs
    context: CallContext
    timeout: float
    background: bool = False
    obstacles: Obstacles = field(default_factory=Obstacles)
    characters_shown: int = 0

    async def result(self, remarks: list[str]) -> Result:
        output = self.command.output
        with contextlib.closing(output):
            self.jobs.foreground.add(self.command)
            try:
                ending, notes = await self._see_through()
            except BaseException:
                await self.command.end()
                raise
            finally:
                self.jobs.foreground.discard(self.command)
            self._show_output()
            text = await asyncio.to_thread(output.text, [*filter(None, notes + remarks)], self.context.budget)
        return replace(ending, content=text)

    async def _see_through(self) -> tuple[Result, list[str]]:
        """How it ended, as a result without content, and notes for the model."""
        command, output = self.command, self.command.output
        exited = await self._wait()
        if not exited and (self.background or command not in self.jobs.foreground):
            moved = "" if self.background else "The user moved this to the background. "
            id, note = await self._make_job(moved)
            return Result("", summary=f"job {id}"), [note]
        lingering = await command.lingering() if exited else []
        put_back = "" if lingering else await (command.finish(ask=True) if exited else command.end())
        # What lingers may hold the pipe for good; otherwise its end is only a moment away.
        await asyncio.to_thread(output.stop, 0.2 if lingering else 2)
        code, notes = command.exit_code if exited else 0, []
        ending = Result("", "failed", command.outcome, exit_code=code) if code else Result("", exit_code=0)
        if put_back and not code:  # it succeeded in the sandbox, but not all that it did is in place
            ending = Result("", "failed", "incomplete", exit_code=0)
        if not exited:
            ending = Result("", "timed_out", "timed out")
            way = "a larger timeout" if self.timeout < _MOST_SECONDS else "background: true"
            notes.append(f"[Stopped after {self.timeout:g} s. Pass {way} if it needs longer.]")
        elif code or output.blank:
            notes.append(f"[{command.outcome}{', no output' if output.blank else ''}]")
        if lingering and command.confined:  # its process ids would mean nothing to the next command
            notes.append((await self._make_job("What it started is left running. "))[1])
        elif lingering:
            pids = ", ".join(map(str, lingering[:10]))
            notes.append(f"[Still running in the background: pid {pids}. Further output is not shown.]")
            notice = f"Left running until you quit: pid {pids}. Undo does not cover its later changes."
            self.context.emit(Notice(notice))
        else:
            self.obstacles = await command.obstacles(exited)
        return ending, [*notes, *(f"[{note}]" for note in (*self.obstacles.notes, put_back) if note)]

    async def _make_job(self, why: str) -> tuple[int, str]:
        read = self.command.output.size
        await asyncio.to_thread(self.command.output.stop, 0)
        put_back = await self.command.detach()
        id = self.jobs.add(self.command, read).id
        return (
            id,
            f"[{why}Running as job {id}. The job tool gives its new output, or stops it. {put_back}".strip()
            + "]",
        )

    async def _wait(self) -> bool:
        """Whether the shell itself exited in time. asyncio's own wait would also wait for the pipe."""
        command, size = self.command, 0
        started = shown = heard = time.monotonic()
        while command.process.poll() is None:
            now = time.monotonic()
            if size != command.output.size:
                size, heard = command.output.size, now
            settled = now - started >= _START_SECONDS or (size and now - heard >= _QUIET_SECONDS)
            if (
                settled if self.background else now - started >= self.timeout
            ) or command not in self.jobs.foreground:
                return False
            if now - shown >= _LIVE_SECONDS:
                shown = now
                self._show_output()
            await asyncio.sleep(min(_POLL_SECONDS, 0.001 + (now - started) / 10))
        return True

    def _show_output(self) -> None:
        """Send new output to the screen, or past a bounded total only its size."""
        if not (text := self.command.output.take_fresh()):
            return
        emit, call_id = self.context.emit, self.context.call_id
        if self.characters_shown < _LIVE_CHARACTERS:
            self.characters_shown += len(text)
            emit(CallOutput(call_id, text))
        else:
            emit(CallProgress(call_id, f"{self.command.output.size / 1e6:,.1f} MB of output"))
