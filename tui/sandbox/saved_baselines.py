"""The baselines of the programs that run, on disk, so that the next run can check them after a kill."""

import contextlib
import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from tui.system.app_dirs import make_private

if TYPE_CHECKING:
    from tui.sandbox.protected_text import Baseline


class SavedBaselines:
    """A `.json` file for each running program. Each name begins with the id of our process."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._saved: dict[Path, Baseline] = {}
        """What each of our files holds."""
        self._idle = self._file(self, "idle")
        """The file of the last program that ended. Protected files seldom change, so the next can have it."""

    def save(self, program: object, baseline: "Baseline") -> None:
        """Blocks. Raises OSError."""
        file = self._file(program, "json")
        if self._saved.pop(self._idle, None) == baseline and self._idle.exists():
            self._idle.replace(file)
        else:
            self._idle.unlink(missing_ok=True)
            make_private(self._folder)
            baseline.save(file)
        self._saved[file] = replace(baseline, files={**baseline.files}, frozen={*baseline.frozen})

    def release(self, program: object) -> None:
        """For a program whose work has been checked."""
        file = self._file(program, "json")
        self._saved[self._idle] = self._saved.pop(file)
        with contextlib.suppress(FileNotFoundError):
            file.replace(self._idle)

    def abandoned(self) -> list[Path]:
        """The files of the processes that have gone."""
        owners = {file: file.name.partition("-")[0] for file in self._folder.glob("*-*")}
        return [file for file, pid in owners.items() if pid.isdecimal() and not _is_running(int(pid))]

    def close(self) -> None:
        self._idle.unlink(missing_ok=True)

    def _file(self, owner: object, suffix: str) -> Path:
        return self._folder / f"{os.getpid()}-{id(owner)}.{suffix}"


def _is_running(pid: int) -> bool:
    import psutil

    return psutil.pid_exists(pid)
