"""The time that undo and redo take for a turn that moved many files.

Run: python -m tests.benchmarks.undo [FILES]
"""

import asyncio
import os
import sys
import tempfile
from pathlib import Path

from tests.benchmarks.snapshots import samples, timed
from tests.support.trees import plant, shell
from tui.undo.service import UndoService


async def measure(workspace, files):
    plant(workspace, {f"app/m{n // 50}/file{n}.py": f"value = {n}\n" * 20 for n in range(files)})
    service = UndoService(workspace, lambda event: None)
    async with service.around(None):
        shell(workspace, "mv app web")
    await service.end_turn()
    for direction in ("undo", "redo"):
        with timed(f"{direction}: the list"):
            plan = await service.plan(direction)
        with timed(f"{direction}: restoring"):
            outcome = await service.apply(plan)
        assert len(outcome.restored) == 2 * files


def main(files=50_000):
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder).resolve()
        os.environ.update(HOME=str(root / "home"), XDG_DATA_HOME=str(root / "data"))
        asyncio.run(measure(root / "tree", files))
    print(f"A renamed folder of {files:,} files. One run; CPU includes child processes.")
    for name, [(wall, cpu)] in samples.items():
        print(f"{name:16} {wall / 1000:5.1f} s {cpu / 1000:5.1f} s CPU")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
