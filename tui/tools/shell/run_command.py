"""`run_command`: a shell command with live output, a time limit, and nothing left behind when stopped."""

import asyncio
import contextlib
import errno
import os
import re
import shutil
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from tui.core.approval import TextBlock
from tui.core.errors import ToolError
from tui.core.events import CallOutput, CallProgress, Notice
from tui.core.messages import Json, Result
from tui.core.settings import Settings
from tui.core.tool import Access, Action, CallContext
from tui.system.credentials import child_environment
from tui.system.processes import ProcessTree
from tui.text.sanitize import encodable, one_line
from tui.tools import specs
from tui.tools.shell.output import OutputCapture

_DEFAULT_SECONDS = 120
_MOST_SECONDS = 1800
_GRACE_SECONDS = 0.2  # enough for git to remove its lock, short enough for Esc to feel immediate
_POLL_SECONDS = 0.02
_LIVE_SECONDS = 0.1
_LIVE_CHARACTERS = 400_000
# Nobody is there to close an editor or a pager, or to type a password.
_UNATTENDED = {
    **dict.fromkeys(("EDITOR", "VISUAL", "GIT_EDITOR", "GIT_SEQUENCE_EDITOR"), "true"),
    **dict.fromkeys(("PAGER", "GIT_PAGER"), "cat"),
    "GIT_TERMINAL_PROMPT": "0",
}
_ENDS_BY_SETTING_UP = re.compile(
    r"(?:^|[;\n]|&&)[ \t]*(cd|pushd|source|\.|export|unset|alias|\w+ activate|nvm use)(?: [^;&|\n]*)?"
    r"(?:(?:;|&&) *pwd)?[;\s]*\Z"
)


class RunCommand:
    """The `run_command` tool, which runs a command in a new shell."""

    spec = specs.RUN_COMMAND
    access = Access.EXECUTE

    def __init__(self, workspace: Path, settings: Settings) -> None:
        self._workspace = workspace
        self._settings = settings

    async def prepare(self, arguments: Json, context: CallContext) -> Action:
        command = encodable(arguments["command"])
        if not command.strip() or "\0" in command:
            raise ToolError("command must be a shell command, such as: ls -la")
        timeout, remark = _time_limit(arguments.get("timeout") or 0)
        return Action(
            self.spec.name,
            "command",
            self.access,
            lambda: self._run(command, timeout, remark, context),
            subject=one_line(command),
            command=command,
            preview=(TextBlock(command, "shell"),),
            flags=(f"may run for {timeout:,g} s",) if timeout > _DEFAULT_SECONDS else (),
        )

    async def _run(self, command: str, timeout: float, remark: str, context: CallContext) -> Result:
        environment, withheld = child_environment(self._settings, self._settings.pass_env)
        tree = ProcessTree()
        process = self._start(command, _unattended(environment), tree)
        assert process.stdout
        remarks = [remark, _fresh_shell_note(command)]
        with contextlib.closing(OutputCapture(process.stdout, self._workspace)) as capture:
            result = await _Running(process, tree, capture, context).result(timeout, remarks)
        if withheld and not result.ok:
            names = ", ".join(withheld)
            context.emit(Notice(f"The command ran without {names}. If it needs one, list it in passEnv."))
        return result

    def _start(self, command: str, environment: dict[str, str], tree: ProcessTree) -> subprocess.Popen[bytes]:
        try:
            process = subprocess.Popen(
                [_shell(), "-c", "--", command],
                cwd=self._workspace,
                env=environment | tree.marker | {"PWD": str(self._workspace)},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                bufsize=0,
                start_new_session=True,
            )
        except OSError as error:
            tree.forget()
            if error.errno == errno.E2BIG:
                raise ToolError("The command is too long. Put long text in a file with write_file.") from None
            where = f"{error.filename}: " if error.filename else ""
            raise ToolError(f"The command could not start: {where}{error.strerror}.") from None
        tree.adopt(process.pid)
        return process


def _time_limit(asked: float) -> tuple[float, str]:
    """The seconds that a command gets, and a note if that is not what was asked for."""
    if asked <= 0:
        return _DEFAULT_SECONDS, ""
    # Other agents count in milliseconds. Hours and minutes in seconds are seldom round thousands.
    seconds = min(asked // 1000 if asked % 1000 == 0 else asked, _MOST_SECONDS)
    if seconds == asked:
        return seconds, ""
    return seconds, f"[timeout is in seconds, at most {_MOST_SECONDS}. Yours was taken as {seconds:g} s.]"


def _unattended(environment: dict[str, str]) -> dict[str, str]:
    """Also for a program's own variable, such as KUBE_EDITOR, which would beat the general one."""
    own = {
        name: _UNATTENDED[kind] for name in environment for kind in ("EDITOR", "PAGER") if name.endswith(kind)
    }
    return environment | own | _UNATTENDED


def _fresh_shell_note(command: str) -> str:
    """A note for a command that ends by preparing the shell for the next."""
    if not (match := _ENDS_BY_SETTING_UP.search(command, max(len(command) - 1000, 0))):
        return ""
    step = one_line(re.split(";|&&", command[match.start(1) :])[0], 100)
    return (
        f"[This does not last: each command starts a new shell in the project folder. Use: {step} && COMMAND]"
    )


def _shell() -> str:
    # A relative entry of PATH would let a repository supply the shell.
    folders = os.pathsep.join(filter(os.path.isabs, os.get_exec_path()))
    return shutil.which("bash", path=folders) or shutil.which("sh", path=folders) or "/bin/sh"


@dataclass
class _Running:
    """A command that has started: waiting for it, showing its output, and ending it."""

    process: subprocess.Popen[bytes]
    tree: ProcessTree
    capture: OutputCapture
    context: CallContext
    characters_shown: int = 0

    async def result(self, timeout: float, remarks: list[str]) -> Result:
        capture, lingering = self.capture, []
        try:
            if exited := await self._wait(timeout):
                lingering = await asyncio.to_thread(self.tree.members)
        except BaseException:
            await self._end()
            raise
        if not exited:
            await self._end()
        elif not lingering:
            self.tree.forget()
        # What lingers may hold the pipe for good; otherwise its end is only a moment away.
        await asyncio.to_thread(capture.stop, 0.2 if lingering else 2)
        self._show_output()

        code = self.process.returncode
        ok = exited and code == 0
        notes = []
        if not exited:
            summary = "timed out"
            way = "Pass a larger timeout" if timeout < _MOST_SECONDS else "End it with & to leave it running"
            notes.append(f"[Stopped after {timeout:g} s. {way} if it needs longer.]")
        else:
            summary = f"exit {code}" if code >= 0 else f"ended by signal {-code}"
            if not ok or capture.blank:
                notes.append(f"[{summary}{', no output' * capture.blank}]")
        if lingering:
            pids = ", ".join(str(member.pid) for member in lingering[:10])
            notes.append(f"[Still running in the background: pid {pids}. Further output is not shown.]")
            notice = f"Left running until you quit: pid {pids}. Undo does not cover its later changes."
            self.context.emit(Notice(notice))
        notes += filter(None, remarks)
        text = await asyncio.to_thread(capture.text, notes, self.context.budget)
        return Result(text, ok, "" if ok else summary)

    async def _wait(self, timeout: float) -> bool:
        """Whether the shell itself exited in time. asyncio's own wait would also wait for the pipe."""
        started = shown = time.monotonic()
        while self.process.poll() is None:
            now = time.monotonic()
            if now - started >= timeout:
                return False
            if now - shown >= _LIVE_SECONDS:
                shown = now
                self._show_output()
            await asyncio.sleep(_POLL_SECONDS)
        return True

    def _show_output(self) -> None:
        """Send new output to the screen, or past a bounded total only its size."""
        if not (text := self.capture.take_fresh()):
            return
        emit, call_id = self.context.emit, self.context.call_id
        if self.characters_shown < _LIVE_CHARACTERS:
            self.characters_shown += len(text)
            emit(CallOutput(call_id, text))
        else:
            emit(CallProgress(call_id, f"{self.capture.size / 1e6:,.1f} MB of output"))

    async def _end(self) -> None:
        try:
            await self.tree.end(_GRACE_SECONDS)
        finally:
            self.process.poll()
