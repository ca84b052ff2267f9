"""What assistance adds to a first message among 20,000 files: `python -m tests.benchmarks.assistance`."""

import os
import random
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from tests.support.command import GBS_TUI
from tests.support.model_server import ModelServer, say
from tests.support.project import write
from tests.support.trees import commit_all

FILES, RUNS = 20_000, 7
WORDS = ("order", "retry", "limit", "cache", "client", "parse", "token", "queue", "default", "timeout")
REQUEST = "What is the default retry limit of the queue client when a token times out?"


def plant(workspace):
    """Files of about 3 KB, most of which hold every word of the request."""
    chance = random.Random(1)
    for number in range(FILES):
        names = ["_".join(chance.sample(WORDS, 2)) for _ in range(40)]
        text = "".join(
            f"def {name}(value):\n    return value + {number}  # of {name}\n\n\n" for name in names
        )
        write(workspace / f"part{number % 200}/{names[0]}_{number}.py", text)
    commit_all(workspace)


def seconds_to_request(home, assist):
    arrived = []
    with ModelServer() as server:
        server.fallback = lambda _: arrived.append(time.perf_counter()) or say("Three.")
        start = time.perf_counter()
        subprocess.run(
            [GBS_TUI, "-p", REQUEST, "--base-url", server.url, "--assist", assist],
            cwd=home / "project",
            env={"HOME": str(home), "PATH": os.environ["PATH"]},
            input=b"",
            capture_output=True,
            check=True,
        )
        assert ("def " in server.requests[0]["messages"][-1]["content"]) == (assist == "on")
    return arrived[0] - start


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        plant(Path(folder, "project"))
        runs = [[seconds_to_request(Path(folder), assist) for assist in ("off", "on")] for _ in range(RUNS)]
    off, on = map(statistics.median, zip(*runs, strict=True))
    print(f"Launch to first request: {off:.2f} s without assistance, {on:.2f} s with it (+{on - off:.2f} s)")
