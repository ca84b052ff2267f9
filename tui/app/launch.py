"""Runs the app in the terminal, and leaves no child and a sane terminal however it ends."""

import asyncio
import contextlib
import gc
import io
import os
import shlex
import signal
import sys
from pathlib import Path
from typing import Any

from tui.app.app import GbsApp
from tui.app.base import Move
from tui.session.options import Options
from tui.text.sanitize import clean, encodable

INTERRUPTED = 130


class _Terminal(io.FileIO):
    """Output that drops what a closed terminal cannot take.

    Textual's writer thread would die of the error, and the app would then hang on its full queue.
    """

    def write(self, data: Any, /) -> int:
        try:
            return super().write(data)
        except OSError:
            return len(data)


def run(options: Options, folder: Path, worktree: str | None) -> tuple[int, Move | None]:
    """The exit code, and where the user wants to go on. `folder` and `worktree` are as the user named them.

    A crash is raised once the terminal is restored, for the caller to log.
    """
    # A key passes through three threads, and at each it would wait 5 ms for one that imports or scans.
    sys.setswitchinterval(0.001)
    gc.freeze()  # what the imports made lives for good, so no collection need look at it
    app = GbsApp(options, on_loaded=_collect_from_now_on)
    stderr = sys.__stderr__
    if stderr and sys.platform != "win32":
        from tui.app.terminal.driver import TerminalDriver  # Windows has no termios

        app.driver_class = TerminalDriver
        terminal = io.BufferedWriter(_Terminal(stderr.fileno(), "w", closefd=False))
        sys.__stderr__ = io.TextIOWrapper(terminal, stderr.encoding, "replace")  # type: ignore[misc]
    try:
        asyncio.run(_serve(app))
    finally:
        sys.__stderr__ = stderr  # type: ignore[misc]
    if app.failure:
        raise app.failure
    if app.loaded and app.session.entries:
        here = os.path.realpath(os.environ.get("PWD", "/"))
        place = "" if str(folder) == here else f" -C {shlex.quote(str(folder))}"
        place += f" --worktree {shlex.quote(worktree)}" if worktree else ""
        with contextlib.suppress(OSError):  # the terminal may be gone
            os.write(1, encodable(clean(f"To go on: gbs-tui{place} --resume {app.session.id}\n")).encode())
    return app.return_code or 0, app.return_value


def _collect_from_now_on() -> None:
    gc.collect()  # the first paint leaves garbage, which would be kept for good once frozen
    gc.freeze()
    gc.enable()


async def _serve(app: GbsApp) -> None:
    with contextlib.suppress(AttributeError, NotImplementedError):  # Windows
        for number in (signal.SIGTERM, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, app.exit, None, INTERRUPTED)
    await app.run_async()
