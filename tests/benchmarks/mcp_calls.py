"""What our connection layer adds to a call, against the bare SDK: `python -m tests.benchmarks.mcp_calls`.

Both talk to the scripted server, which answers at once, so the overhead is not hidden by a tool's work.
Rounds alternate, and each figure is the median round's time for one call. It exits 1 above twice the SDK's.
"""

import asyncio
import os
import statistics
import sys
import tempfile
import time

from mcp import Client, StdioServerParameters

from tests.support.mcp_http import HttpServer
from tests.support.mcp_server import entry
from tui.mcp.client.connection import Connection
from tui.mcp.types import ConnectionCallbacks, Endpoint

ROUNDS = 9
LIMIT = 2.0


async def one_round(call, calls, tool):
    wall, cpu = time.perf_counter(), time.thread_time()
    for _ in range(calls):
        await call(tool, {"text": "hello"})
    return (time.perf_counter() - wall) * 1000 / calls, (time.thread_time() - cpu) * 1000 / calls


async def compare(label, server, endpoint, calls, tool="echo"):
    connection = Connection(endpoint, ConnectionCallbacks())
    await connection.open()
    try:
        async with Client(server) as client:
            await client.list_tools()
            rounds = [
                [await one_round(call, calls, tool) for call in (client.call_tool, connection.call)]
                for _ in range(ROUNDS)
            ]
    finally:
        await connection.close()
    ratios = []
    for index, measure in enumerate(("wall", "CPU")):
        bare, ours = (statistics.median(pair[sidebar][index] for pair in rounds) for sidebar in (0, 1))
        ratios.append(ours / bare)
        print(f"{label:13} {measure:5} SDK {bare:7.2f} ms   ours {ours:7.2f} ms   {ours / bare:.2f}×")
    return max(ratios)


async def main():
    written = entry()
    program = StdioServerParameters(**written)
    local = Endpoint("bench", "stdio", written["command"], tuple(written["args"]))
    ratios = [
        await compare("stdio", program, local, 300),
        await compare("stdio, 20 MB", program, local, 1, "big"),
    ]
    with HttpServer() as server:
        ratios.append(await compare("HTTP", server.url, Endpoint("bench", "http", url=server.url), 100))
    return int(max(ratios) > LIMIT)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(HOME=home, XDG_CACHE_HOME=home, XDG_DATA_HOME=home, no_proxy="127.0.0.1")
        sys.exit(asyncio.run(main()))
