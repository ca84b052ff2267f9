"""The code index on a real tree, and on ten copies of it: `python -m tests.benchmarks.code_index FOLDER`."""

import asyncio
import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.support.command import GBS_TUI
from tests.support.model_server import ModelServer, say
from tui.code.index import CodeIndex

RUNS = 5
QUERIES = {
    "a name": "QuerySet.filter",
    "words": "how long does a session cookie last by default",
    "an issue": """Form field shows the wrong error for an empty choice
When a model form has a foreign key with blank=True and the select is left empty, full_clean() raises
ValidationError with the message for an invalid choice. Expected: the value None, as in older versions.
Traceback (most recent call last):
  File "django/forms/models.py", line 1280, in to_python
    value = self.queryset.get(**{key: value})
ValueError: Field 'id' expected a number but got ''.""",
}


def cpu_seconds():
    return sum(os.times()[:4])


async def measure(workspace):
    index = CodeIndex(workspace, lambda: lambda _: False)
    start = cpu_seconds()
    files = await index.files()
    built = cpu_seconds() - start
    memory = [
        resource.getrusage(who).ru_maxrss / 1024 for who in (resource.RUSAGE_CHILDREN, resource.RUSAGE_SELF)
    ]
    print(f"{len(files):,} files: first index {built:.1f} s of CPU, and {memory[0]:.0f} MB in its process")
    for name, query in QUERIES.items():
        times = []
        for _ in range(RUNS):
            start = time.perf_counter()
            assert await index.search(query)
            times.append(time.perf_counter() - start)
        print(f"  {name}: {statistics.median(times):.3f} s")
    print(f"  peak of the asking process: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


def seconds_to_request(workspace, assist):
    """With a new home folder, so that the first index is under way."""
    arrived = []
    with ModelServer() as server, tempfile.TemporaryDirectory() as home:
        server.fallback = lambda _: arrived.append(time.perf_counter()) or say("Two weeks.")
        start = time.perf_counter()
        subprocess.run(
            [GBS_TUI, "-p", QUERIES["words"], "--base-url", server.url, "--assist", assist],
            cwd=workspace,
            env={"HOME": home, "PATH": os.environ["PATH"]},
            input=b"",
            capture_output=True,
            check=True,
        )
    return arrived[0] - start


if __name__ == "__main__":
    source = Path(sys.argv[1]).resolve()
    off, on = (
        statistics.median(seconds_to_request(source, way) for _ in range(RUNS)) for way in ("off", "tools")
    )
    print(f"Launch to first request: {off:.2f} s without assistance, {on:.2f} s during the first index")
    with tempfile.TemporaryDirectory() as folder:
        os.environ["XDG_DATA_HOME"] = folder
        asyncio.run(measure(source))
        for number in range(10):
            shutil.copytree(source, Path(folder, "ten", str(number)))
        asyncio.run(measure(Path(folder, "ten").resolve()))
