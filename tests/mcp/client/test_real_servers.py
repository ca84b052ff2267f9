"""The five reference servers, and a sample of the official conformance suite."""

import os
import subprocess
from contextlib import contextmanager

import psutil
import pytest

from tests.conformance.run import run_scenario
from tests.support.real import program
from tests.support.waiting import alive, wait_until
from tui.mcp.client import handshake_cache
from tui.mcp.types import Endpoint

pytestmark = pytest.mark.slow

# server-everything has no option for its address, and would listen on every interface.
LOOPBACK = """data:text/javascript,
import { Server } from "node:net";
const listen = Server.prototype.listen;
Server.prototype.listen = function (port, ready) { return listen.call(this, +port, "127.0.0.1", ready); };
"""


def local(name, *args, **env):
    return Endpoint(name, "stdio", program(name), args, {**os.environ, **env}, startup_timeout=120)


async def text(connection, tool, **arguments):
    assert tool in {each.name for each in connection.tools}
    result = await connection.call(tool, arguments)
    assert not result.is_error
    return "".join(block.text for block in result.blocks)


@contextmanager
def everything(transport):
    if transport == "stdio":
        yield local("mcp-server-everything")
        return
    mode, path = ("sse", "sse") if transport == "sse" else ("streamableHttp", "mcp")
    env = {"PATH": os.environ["PATH"], "PORT": "0"}  # no more, as one of its tools shows them all
    command = [program("node"), "--import", LOOPBACK, program("mcp-server-everything"), mode]
    with subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            [listener] = wait_until(psutil.Process(process.pid).net_connections, timeout=120)
            host, port = listener.laddr
            assert host == "127.0.0.1"
            yield Endpoint("everything", "auto-http", url=f"http://{host}:{port}/{path}")
        finally:
            process.kill()


@pytest.mark.parametrize("transport", ["stdio", "http", "sse"])
async def test_everything(connect, transport):
    async def fill(message, schema, url):
        return "accept", {"name": "Ana Lima"}

    with everything(transport) as endpoint:
        connection = await connect(endpoint, elicit=fill)
        assert connection.transport == transport
        assert connection.instructions
        assert "5" in await text(connection, "get-sum", a=2, b=3)
        picture = await connection.call("get-tiny-image", {})
        assert any(block.data.startswith(b"\x89PNG") for block in picture.blocks)
        reports = []
        await connection.call("trigger-long-running-operation", {"duration": 0.2, "steps": 2}, reports.append)
        assert reports[0] == "1/2"
        assert "Ana Lima" in await text(connection, "trigger-elicitation-request")
        assert "Lima" in (await connection.get_prompt("args-prompt", {"city": "Lima"}))[0].text
        assert (await connection.read_resource(connection.resources[0].uri))[0].text
        await connection.close()
        assert not (connection.pid and alive(connection.pid))


async def test_filesystem(connect, workspace):
    connection = await connect(local("mcp-server-filesystem", str(workspace)), roots=workspace)
    await text(connection, "write_file", path=str(workspace / "note"), content="héllo")
    assert (workspace / "note").read_text() == "héllo"
    assert next(tool for tool in connection.tools if tool.name == "read_text_file").read_only


async def test_memory(connect, workspace):
    connection = await connect(local("mcp-server-memory", MEMORY_FILE_PATH=str(workspace / "graph")))
    entity = {"name": "Lima", "entityType": "city", "observations": []}
    await text(connection, "create_entities", entities=[entity])
    assert "Lima" in await text(connection, "read_graph")


async def test_git(connect, workspace):
    subprocess.run([program("git"), "init", "-q", workspace], check=True)
    (workspace / "new.txt").touch()
    connection = await connect(local("mcp-server-git"), roots=workspace)
    assert "new.txt" in await text(connection, "git_status", repo_path=str(workspace))


async def test_time(connect):
    connection = await connect(endpoint := local("mcp-server-time"))
    assert handshake_cache.recall(endpoint).greeting == "stateless"
    times = {"source_timezone": "UTC", "time": "12:00", "target_timezone": "Asia/Tokyo"}
    assert "21:00" in await text(connection, "convert_time", **times)


def test_one_conformance_scenario_passes_and_would_fail_without_a_client():
    suite = program("conformance")
    assert run_scenario(suite, "2026-07-28", "auth/scope-step-up") == ""
    assert "No check ran" in run_scenario(suite, "2025-11-25", "initialize", client="true")
