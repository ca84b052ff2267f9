"""What 5,000 tools cost beside 500: `python -m tests.benchmarks.mcp_growth`.

Each run is a new process that takes the real session from its start to the end of a first turn, in which the
scripted model searches the tools. It is made twice in one home folder, since the second run reads the pinned
definitions. Time and memory count from when the libraries are imported. A stall is the CPU time that the
process spends between two ticks of its event loop, which a busy machine does not stretch.

It exits 1 if time or memory grows more than 12 times, or the loop stalls for 50 ms.
"""

import asyncio
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.support.mcp_server import STATELESS, entry_from
from tests.support.model_server import ModelServer, call, say

RUNS = 3
GROWTH = 12
STALL = 0.05


def tool(number):
    """About 900 bytes, as in servers that are generated from a web API."""
    fields = {
        f"field_{n}": {"type": "string", "description": f"Value {n} of record {number}, as the API names it."}
        for n in range(7)
    }
    return {
        "name": f"update_record_{number}",
        "description": f"Change a record of kind {number} and return it. Omitted fields stay as they are.",
        "inputSchema": {"type": "object", "properties": fields, "required": ["field_0"]},
    }


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


async def first_turn(url):
    from tui.model.http.preload import preload
    from tui.session.options import Options
    from tui.session.session import Session
    from tui.session.workspace import Workspace
    from tui.system.background_import import import_now

    async def tick():
        while True:
            before = time.process_time()
            await asyncio.sleep(0.001)
            stalls.append(time.process_time() - before)

    # These cost the same for any number of tools, and would hide the difference in their noise.
    preload()
    import_now("tui.mcp.client.reconnect", "anyio._backends._asyncio", "jsonschema", "sqlite3")
    stalls, began, memory = [], time.process_time(), peak_megabytes()
    ticker = asyncio.create_task(tick())
    flags = {"base_url": url, "model": "scripted", "tool_search": "always"}
    session = Session(Workspace(Options(Path.cwd(), flags, trust=True, interactive=False)))
    await session.start()
    await session.submit("Change a record")
    spent = time.process_time() - began
    ticker.cancel()
    await session.close()
    print(json.dumps([spent, peak_megabytes() - memory, max(stalls)]))


def measure(count, revision, model):
    """CPU seconds, megabytes and the longest stall: of each, the worse of a first and a second run."""
    with tempfile.TemporaryDirectory() as home:
        workspace, options = Path(home, "shop"), Path(home, "options.json")
        workspace.mkdir()
        options.write_text(json.dumps({"revision": revision, "tools": [tool(n) for n in range(count)]}))
        (workspace / ".mcp.json").write_text(json.dumps({"api": entry_from(options)}))
        env = {"HOME": home, "PYTHONPATH": os.getcwd()}
        runs = []
        for _ in range(2):
            model.script(call("find_tools", query="record of kind 0"), say("Done."))
            command = [sys.executable, "-m", __spec__.name, model.url]
            runs.append(json.loads(subprocess.check_output(command, cwd=workspace, env=env)))
            assert "mcp__api__update_record_0" in model.requests[-1]["messages"][-1]["content"]
        return [max(column) for column in zip(*runs, strict=True)]


def main():
    passed = True
    with ModelServer() as model:
        for revision in ("2025-11-25", STATELESS):
            few, many = (
                [statistics.median(column) for column in zip(*runs, strict=True)]
                for runs in ([measure(n, revision, model) for _ in range(RUNS)] for n in (500, 5000))
            )
            for index, label in enumerate(("CPU s", "memory MB")):
                small, large = few[index], many[index]
                print(f"{revision} {label}: 500 tools {small:.2f}, 5,000 {large:.2f}, {large / small:.1f}x")
                passed &= large <= GROWTH * small
            print(f"{revision} stall ms: 500 tools {few[2] * 1000:.0f}, 5,000 {many[2] * 1000:.0f}")
            passed &= max(few[2], many[2]) < STALL
    return int(not passed)


if __name__ == "__main__":
    sys.exit(asyncio.run(first_turn(sys.argv[1])) if sys.argv[1:] else main())
