"""One command's shell: starting it, confined or not, and ending it with all that it started."""

import asyncio
import contextlib
import errno
import os
import subprocess
from pathlib import Path
from typing import Self

from tui.core.errors import ToolError
from tui.sandbox.obstacles import Obstacles
from tui.sandbox.request import Confined
from tui.sandbox.service import Sandbox
from tui.system.processes import ProcessTree
from tui.tools.shell.output import OutputCapture
from tui.tools.shell.shell_line import hidden_failure, shell_argv, unattended

_GRACE_SECONDS = 0.2  # enough for git to remove its lock, short enough for Esc to feel immediate
_EXPLAINED_BYTES = 20_000
_FIRST_FREE_DESCRIPTOR = 100  # above those that scripts and the sandbox use


class ShellProcess:
    """The shell that runs one command line."""

    process: subprocess.Popen[bytes]
    output: OutputCapture

    def __init__(self, line: str, sandbox: Sandbox | None) -> None:
        self.line = line
        self.confined: Confined | None = None
        self.sandbox = sandbox
        self._tree = ProcessTree()
        self._report: int | None = None
        """The pipe on which the shell reports its last pipeline's exit codes."""
        self._failure_in_pipeline = 0

    @classmethod
    async def start(
        cls,
        line: str,
        workspace: Path,
        environment: dict[str, str],
        sandbox: Sandbox | None = None,
        *,
        read_only: bool = False,
        lasting: bool = False,
    ) -> Self:
        """Confined, if given a `sandbox`, to which the last two arguments go. Raises ToolError."""
        command = cls(line, sandbox)
        report = command._open_report() if "|" in line and os.name == "posix" else None
        argv = shell_argv(line, workspace, report)
        environment = unattended(environment) | command._tree.marker | {"PWD": str(workspace)}
        try:
            if sandbox:
                command.confined = await sandbox.confine(
                    argv, environment, read_only=read_only, lasting=lasting
                )
                argv, environment = command.confined.argv, command.confined.environment
            command.process = process = _spawn(argv, workspace, environment, report)
        except BaseException:
            await command.finish()
            raise
        finally:
            if report is not None:
                os.close(report)
        assert process.stdout
        command._tree.adopt(process.pid)
        command.output = OutputCapture(process.stdout, workspace)
        return command

    @property
    def exit_code(self) -> int:
        """Of a command that has ended. If a signal ended it, that signal's number, negated."""
        self._read_report()
        return self.process.returncode or self._failure_in_pipeline

    @property
    def outcome(self) -> str:
        if (code := self.exit_code) < 0:
            return f"ended by signal {-code}"
        return f"exit {code}" if code == self.process.returncode else f"exit {code} before the last |"

    async def lingering(self) -> list[int]:
        """The processes that run on after the shell has exited."""

        def look() -> list[int]:
            import psutil

            pids = []
            for member in self._tree.members():
                with contextlib.suppress(psutil.Error):
                    # The sandbox's first process outlives the shell by a moment, and all else that it holds.
                    if not self.confined or member.name() != "bwrap" or member.children():
                        pids.append(member.pid)
            return pids

        return await asyncio.to_thread(look)

    async def obstacles(self, exited: bool = True) -> Obstacles:
        """What the sandbox kept it from doing, if it was confined."""
        if not (self.confined and self.sandbox):
            return Obstacles()
        output, _ = self.output.log(most=_EXPLAINED_BYTES)
        code = self.exit_code if exited else None
        return await self.sandbox.obstacles(self.confined, self.line, code, output)

    async def detach(self) -> str:
        """For when it runs on as a job. Says what became of protected files, if anything did."""
        return await self.sandbox.detach(self.confined) if self.sandbox and self.confined else ""

    async def end(self) -> str:
        """Stop it, and `finish`."""
        try:
            await self._tree.end(_GRACE_SECONDS)
        finally:
            self.process.poll()
            put_back = await self.finish()
        return put_back

    async def finish(self, *, ask: bool = False) -> str:
        """For when nothing of it runs any more. Says what became of protected files, if anything did."""
        self._tree.forget()
        self._read_report()
        return await self.sandbox.finish(self.confined, ask=ask) if self.sandbox and self.confined else ""

    def _open_report(self) -> int:
        """Gives the pipe's end for the shell."""
        import fcntl  # which Windows lacks

        self._report, writer = os.pipe()
        os.set_blocking(self._report, False)
        try:
            return fcntl.fcntl(writer, fcntl.F_DUPFD_CLOEXEC, _FIRST_FREE_DESCRIPTOR)
        finally:
            os.close(writer)

    def _read_report(self) -> None:
        if (report := self._report) is not None:
            self._report = None
            with contextlib.suppress(BlockingIOError):
                self._failure_in_pipeline = hidden_failure(os.read(report, 4096))
            os.close(report)


def _spawn(
    argv: list[str], workspace: Path, environment: dict[str, str], report: int | None
) -> subprocess.Popen[bytes]:
    try:
        return subprocess.Popen(
            argv,
            cwd=workspace,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            bufsize=0,
            pass_fds=() if report is None else (report,),
            start_new_session=True,
        )
    except OSError as error:
        if error.errno == errno.E2BIG:
            raise ToolError("The command is too long. Put long text in a file with write_file.") from None
        where = f"{error.filename}: " if error.filename else ""
        raise ToolError(f"The command could not start: {where}{error.strerror}.") from None
