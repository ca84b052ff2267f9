"""Ending a child process together with everything that it started.

psutil is imported where it is used, which keeps it out of a launch.
"""

import atexit
import contextlib
import os
import threading
import time
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from tui.system.threads import run_to_end

if TYPE_CHECKING:
    from psutil import Process

_POLL_SECONDS = 0.01
_KILL_SECONDS = 3.0  # a process stuck in the kernel must not hold us for ever
_EXIT_GRACE = 0.3

_open: set["ProcessTree"] = set()


class ProcessTree:
    """A child process and all its descendants, which can be ended together.

    Start the child with `marker` in its environment and `start_new_session=True`, then adopt it.

    A member is found by its session, by the marker, or by its parent, so it would have to shed all three.
    """

    def __init__(self) -> None:
        # The name is what is unique, so a gbs-tui inside a command adds to its parent's marker.
        self._variable = f"GBS_TREE_{os.urandom(8).hex().upper()}"
        self.marker = {self._variable: "1"}
        self._leaders: dict[int, Process | None] = {}
        self._seen: set[Process] = set()
        _open.add(self)

    def adopt(self, pid: int) -> None:
        import psutil

        try:
            self._leaders[pid] = psutil.Process(pid)
        except psutil.Error:
            self._leaders[pid] = None
        _open.add(self)

    def members(self) -> list["Process"]:
        """The processes that still run. Blocking."""
        import psutil

        # A leader's id stays taken while its session has members. A stranger under it means there are none.
        sessions = {
            pid
            for pid, leader in self._leaders.items()
            if not psutil.pid_exists(pid) or (leader and leader.is_running())
        }
        ours_started = psutil.Process().create_time()
        found: list[Process] = []
        children: dict[int, list[Process]] = {}
        for pid in psutil.pids():
            with contextlib.suppress(psutil.Error, OSError):
                process = psutil.Process(pid)
                if process.create_time() < ours_started or process.status() == psutil.STATUS_ZOMBIE:
                    continue
                session = os.getsid(pid) if hasattr(os, "getsid") else pid
                if pid in sessions or session in sessions or process in self._seen or self._marks(process):
                    found.append(process)
                else:
                    children.setdefault(process.ppid(), []).append(process)
        for process in found:  # the list grows, which reaches every generation
            found.extend(children.pop(process.pid, ()))
        self._seen = set(found)
        return found

    async def end(self, grace: float = 0.0) -> None:
        """Ask the tree to stop, and kill it after `grace` seconds. Cancelling only cuts the grace short."""
        hurry = threading.Event()
        await run_to_end(lambda: _end([self], grace, hurry), hurry.set)

    def forget(self) -> None:
        """For a tree that is known to have no members left."""
        _open.discard(self)

    def _marks(self, process: "Process") -> bool:
        import psutil

        try:
            return self._variable in process.environ()
        except psutil.AccessDenied:
            return False


@atexit.register
def end_all() -> None:
    """End every tree that is not yet ended. Blocking."""
    _end(list(_open), _EXIT_GRACE, threading.Event())


def _end(trees: list[ProcessTree], grace: float, hurry: threading.Event) -> None:
    def members() -> set["Process"]:
        return {process for tree in trees for process in tree.members()}

    running = members()
    if running and grace > 0:
        _signal(running, lambda process: process.terminate())
        deadline = time.monotonic() + grace
        while (running := members()) and time.monotonic() < deadline and not hurry.wait(_POLL_SECONDS):
            pass
    deadline = time.monotonic() + _KILL_SECONDS
    while running and time.monotonic() < deadline:
        # Stopped first, so that none can start a child and orphan it between our look and our kill.
        if not _signal(running, lambda process: process.suspend()):
            break
        _signal(running | members(), lambda process: process.kill())
        time.sleep(_POLL_SECONDS)
        running = members()
    _open.difference_update(trees)


def _signal(processes: Iterable["Process"], send: Callable[["Process"], None]) -> bool:
    """False if all of them belong to another user, so that trying again is useless."""
    import psutil

    allowed = False
    for process in processes:
        with contextlib.suppress(psutil.AccessDenied):
            with contextlib.suppress(psutil.NoSuchProcess):
                send(process)
            allowed = True
    return allowed
