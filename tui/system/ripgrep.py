"""Running ripgrep so that only our own flags steer it, and reading its output a record at a time."""

import asyncio
import functools
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import IO, TypeVar

from tui.core.errors import ToolError
from tui.system.git_head import enclosing

T = TypeVar("T")

_SECONDS = 60
_FLAGS = (
    "--no-config",  # a config file could name a program to run on each file
    "--no-follow",
    "--hidden",
    "--glob=!.git",
    "--null",
    "--color=never",
    "--no-messages",
    "--no-ignore-messages",
)


class PatternRejected(ToolError):
    """ripgrep would not take the pattern."""


@functools.cache
def ripgrep() -> str:
    """The program's absolute path. Raises ToolError if there is none."""
    folders = (
        sysconfig.get_path("scripts"),
        os.path.dirname(sys.executable),
        sysconfig.get_path("scripts", sysconfig.get_preferred_scheme("user")),
        *os.get_exec_path(),
    )
    name = "rg.exe" if os.name == "nt" else "rg"
    # A relative entry of PATH would let a repository supply the program.
    for folder in filter(os.path.isabs, folders):
        if found := shutil.which(os.path.join(folder, name)):
            return found
    raise ToolError("ripgrep (rg) is missing. Reinstall gbs-tui, or install ripgrep on PATH.")


async def scan(root: Path, flags: Sequence[str], end: bytes, consume: Callable[[Iterator[bytes]], T]) -> T:
    """Hand the records, which `end` separates, to `consume` in a thread. It may stop early."""
    command = _command(root, flags)
    try:
        process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE, bufsize=0
        )
    except (OSError, ValueError) as error:
        raise ToolError(f"The search could not start: {error}.") from None

    def work() -> T:
        with process:
            assert process.stdout and process.stderr
            try:
                found = consume(_records(process.stdout, end))
            finally:
                process.kill()
            if complaint := process.stderr.read().decode(errors="replace").strip():
                raise PatternRejected(complaint.removeprefix("rg: "))
            return found

    try:
        async with asyncio.timeout(_SECONDS):
            return await asyncio.to_thread(work)
    except TimeoutError:
        raise ToolError(f"The search took over {_SECONDS} s. Search a smaller folder.") from None
    finally:
        process.kill()


async def ignore_flags(workspace: Path) -> list[str]:
    """Rules from above that hide the whole workspace, such as a dotfiles repository's, have no say in it."""
    if os.path.lexists(workspace / ".git"):
        return []
    return [] if await scan(workspace, ["--files"], b"\0", any) else ["--no-ignore-parent"]


def files_named(root: Path, name: str) -> list[Path]:
    """The files of this name, in any case, that a brief look finds. Blocking."""
    # As a type, unlike a glob, the name does not bring ignored files back.
    any_case = re.sub(
        "[a-z]", lambda c: f"[{c[0]}{c[0].upper()}]", re.sub(r"[^a-z0-9._-]+", "*", name.lower())
    )
    try:
        command = _command(root, ["--files", f"--type-add=wanted:{any_case}", "--type=wanted"])
        found = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=1).stdout
    except (OSError, ValueError, ToolError, subprocess.TimeoutExpired):
        return []
    paths = (Path(os.fsdecode(record)) for record in found.split(b"\0")[:-1])
    return [path for path in paths if path.name.lower() == name.lower()]


def _command(root: Path, flags: Sequence[str]) -> list[str]:
    return [ripgrep(), *_FLAGS, *([] if enclosing(root) else ["--no-require-git"]), *flags, "--", str(root)]


def _records(stream: IO[bytes], end: bytes) -> Iterator[bytes]:
    rest = b""
    while chunk := stream.read(65536):
        *whole, rest = (rest + chunk).split(end)
        yield from whole
