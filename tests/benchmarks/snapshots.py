"""The cost of undo's snapshots beside `git status`, and of opening and listing conversations.

Run: python -m tests.benchmarks.snapshots [FILES] [FILES_PER_FOLDER]
"""

import asyncio
import gc
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path

from tests.support.trees import commit_all, plant
from tui.conversations.store import Conversation, list_conversations
from tui.core.messages import AssistantMessage, Result, ToolCall, ToolMessage, UserMessage
from tui.undo.service import UndoService

RUNS = 15
samples = defaultdict(list)


def clocks():
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.perf_counter(), time.process_time() + children.ru_utime + children.ru_stime


@contextmanager
def timed(name):
    start = clocks()
    yield
    samples[name].append([(end - begin) * 1000 for begin, end in zip(start, clocks(), strict=True)])


async def call(service, before, after, change=lambda: None):
    around = service.around(None)
    with timed(before):
        await around.__aenter__()
    change()
    with timed(after):
        await around.__aexit__(None, None, None)


async def longest_stall(work):
    task, longest = asyncio.create_task(work), 0
    while not task.done():
        start = time.perf_counter()
        await asyncio.sleep(0.005)
        longest = max(longest, time.perf_counter() - start - 0.005)
    await task
    return longest * 1000


async def snapshots(workspace, files, per_folder):
    folders = (number // per_folder for number in range(files))
    plant(workspace, {f"p{f // 20}/m{f}/file{n}.py": f"value = {n}\n" * 100 for n, f in enumerate(folders)})
    plant(workspace, {".gitignore": "*.log\nbuild/\n"})
    await asyncio.sleep(1.1)  # or git would distrust its index, and read every file for each status
    commit_all(workspace)
    service = UndoService(workspace, lambda event: None)
    stall = await longest_stall(call(service, "first snapshot", "snapshot, nothing changed"))
    await service.end_turn()
    for run in range(RUNS):
        with timed("git status"):
            subprocess.run(["git", "status"], cwd=workspace, capture_output=True, check=True)
        edits = {"p0/m0/file0.py": str(run), f"p0/new{run}.py": str(run)}
        await call(
            service,
            "snapshot, start of a turn",
            "snapshot, an edit and a new file",
            lambda edits=edits: plant(workspace, edits),
        )
        await call(service, "snapshot, nothing changed", "snapshot, nothing changed")
        with timed("summary at the end of a turn"):
            await service.end_turn()
    for _ in range(RUNS):
        with timed("git status"):
            subprocess.run(["git", "status"], cwd=workspace, capture_output=True, check=True)
        service = UndoService(workspace, lambda event: None)
        # As after a real start: no earlier run's tree is left to collect, and the imports are frozen.
        gc.collect()
        gc.freeze()
        await call(service, "first snapshot after a restart", "snapshot, nothing changed")
        await service.end_turn()
    return stall


def conversations(workspace):
    for size in (500, 5000):
        conversation = Conversation(workspace)
        for number in range(size // 4):
            conversation.append(UserMessage("Look at the cart. " * 5))
            conversation.append(AssistantMessage("", (ToolCall(str(number), "read_file", {"path": "a.py"}),)))
            conversation.append(ToolMessage(str(number), "read_file", Result("value = 1\n" * 100), "a.py"))
            conversation.append(AssistantMessage("The discount is applied twice. " * 15))
        conversation.close()
        for _ in range(RUNS):
            with timed(f"open {size:,} messages"):
                Conversation.open(workspace, conversation.id).close()
        tracemalloc.start()
        Conversation.open(workspace, conversation.id).close()
        print(f"Peak memory to open {size:,} messages: {tracemalloc.get_traced_memory()[1] / 1e6:.2f} MB")
        tracemalloc.stop()
    for _ in range(RUNS):
        with timed("list both conversations"):
            list_conversations(workspace)


def main(files=20_000, per_folder=10):
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder).resolve()
        os.environ.update(HOME=str(root / "home"), XDG_DATA_HOME=str(root / "data"))
        stall = asyncio.run(snapshots(root / "tree", files, per_folder))
        conversations(root / "tree")
    medians = {name: [*map(statistics.median, zip(*rows, strict=True))] for name, rows in samples.items()}
    base_wall, base_cpu = medians["git status"]
    print(f"{files:,} files, {per_folder} to a folder. Medians; CPU includes child processes.")
    for name, (wall, cpu) in medians.items():
        ratios = (
            f"{wall / base_wall:5.1f}× and {cpu / base_cpu:.1f}× git status" if "snapshot" in name else ""
        )
        print(f"{name:34} {wall:8.1f} ms {cpu:8.1f} ms CPU {ratios}")
    print(f"Longest stall of the event loop during the first snapshot: {stall:.0f} ms")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
