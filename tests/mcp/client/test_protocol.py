"""What a well-behaved server can do, in the old revisions and the stateless one."""

import asyncio
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.waiting import alive, until
from tui.mcp.client import handshake_cache, sdk_session
from tui.mcp.types import (
    ContentBlock,
    Endpoint,
    PromptArgument,
    RemotePrompt,
    RemoteResource,
    ServerError,
    ServerGone,
)
from tui.system.app_dirs import cache_folder

both_eras = pytest.mark.parametrize("revision", ["2025-11-25", "2026-07-28"])


async def answer(connection, tool, **arguments):
    return json.loads((await connection.call(tool, arguments)).blocks[0].text)


@pytest.mark.parametrize("revision", ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28"])
async def test_every_revision_lists_and_calls(connect, scripted, seen, monkeypatch, revision):
    monkeypatch.setattr(sdk_session, "PROBE_SECONDS", 60)  # or a slow start would bring an `initialize`
    tools = [{"name": "look", "read_only": True}, {"name": "wipe", "destructive": True}, "fail"]
    connection = await connect(scripted(revision=revision, tools=tools, instructions="Be brief."))
    assert connection.instructions == "Be brief."
    assert bool(seen("initialize")) == (revision != "2026-07-28")
    assert connection.pid == seen("start")[0]["pid"]
    hints = [(tool.name, tool.read_only, tool.destructive) for tool in connection.tools]
    assert hints == [("look", True, False), ("wipe", False, True), ("fail", False, False)]
    assert await answer(connection, "look", where="雪\n", none=None) == {"where": "雪\n", "none": None}
    assert (await connection.call("fail", {})).is_error


@both_eras
async def test_prompts_and_resources_in_pages(connect, scripted, revision):
    prompts = [{"name": "greet", "arguments": [{"name": "who", "required": True}], "text": "Hi {who}"}]
    resources = [
        {"uri": "a://1", "text": "one"},
        {"uri": "a://2", "blob": "AAE="},
        {"uriTemplate": "a://{n}"},
    ]
    connection = await connect(scripted(revision=revision, prompts=prompts, resources=resources, page_size=1))
    assert connection.prompts == (RemotePrompt("greet", "", (PromptArgument("who", "", True),)),)
    assert connection.resources[1:] == (
        RemoteResource("a://2", "a://2"),
        RemoteResource("a://{n}", "a://{n}", template=True),
    )
    assert await connection.get_prompt("greet", {"who": "Ana"}) == [ContentBlock("text", "Hi Ana")]
    assert await connection.read_resource("a://2") == [ContentBlock("resource", data=b"\0\1", uri="a://2")]
    with pytest.raises(ServerError, match="No such thing: a://3"):
        await connection.read_resource("a://3")


@both_eras
async def test_progress_and_list_changes(connect, scripted, heard, revision):
    connection = await connect(scripted(revision=revision))
    reports = []
    await connection.call("progress", {"steps": 2}, reports.append)
    assert reports == ["1/2 step 1", "2/2 step 2"]
    await connection.call("change", {"tools": ["new"]})
    await until(lambda: heard.changes)
    assert connection.tools[0].name == "echo"
    await connection.refresh()
    assert [tool.name for tool in connection.tools] == ["new"]


@both_eras
async def test_a_stop_tells_the_server(connect, scripted, seen, revision):
    connection = await connect(scripted(revision=revision))
    call = asyncio.create_task(connection.call("hang", {}))
    [params] = await until(lambda: seen("tools/call"))
    call.cancel()
    with pytest.raises(asyncio.CancelledError):
        await call
    [notice] = await until(lambda: seen("notifications/cancelled"))
    assert notice["requestId"] == params["_meta"]["progressToken"]
    assert await answer(connection, "echo", a=1) == {"a": 1}


async def test_requests_and_log_of_the_server(connect, scripted, workspace, heard):
    connection = await connect(scripted(), roots=workspace)
    assert await answer(connection, "ask", method="ping") == {}
    roots = await answer(connection, "ask", method="roots/list")
    assert roots == {"roots": [{"uri": workspace.as_uri(), "name": "shop"}]}
    sample = {"messages": [], "maxTokens": 5}
    assert (
        "not supported"
        in (await answer(connection, "ask", method="sampling/createMessage", params=sample))["message"]
    )
    assert (await answer(connection, "ask", method="made/up"))["code"] == -32601
    await connection.call("log", {"text": "indexing"})
    await until(lambda: "info: indexing" in heard.log)


@both_eras
async def test_time_on_a_form_is_not_the_servers(connect, scripted, monkeypatch, revision):
    loop = asyncio.get_running_loop()

    async def fill_slowly(message, schema, url):
        now = loop.time
        monkeypatch.setattr(loop, "time", lambda: now() + 3600)
        for _ in range(5):  # lets every timer that is now due fire
            await asyncio.sleep(0)
        return "accept", {"name": message}

    connection = await connect(scripted(revision=revision), elicit=fill_slowly)
    schema = {
        "type": "object",
        "properties": {"name": {"type": "string"}, "age": {"type": "integer", "default": 3}},
    }
    filled = await answer(connection, "elicit", message="Ana", schema=schema)
    assert filled == {"action": "accept", "content": {"name": "Ana", "age": 3}}


async def test_the_clock_runs_again_after_a_form(connect, scripted, seen):
    connection = await connect(scripted(timeout=1))
    hanging = asyncio.create_task(connection.call("hang", {}))
    await until(lambda: seen("tools/call"))
    await asyncio.gather(connection.call("elicit", {}), return_exceptions=True)
    with pytest.raises(ServerError, match="within 1 s"):
        await hanging


@both_eras
async def test_a_form_closes_with_its_call(connect, scripted, revision):
    forms = []

    async def never_filled(message, schema, url):
        forms.append(asyncio.get_running_loop().create_future())
        await forms[0]

    connection = await connect(scripted(revision=revision), elicit=never_filled)
    call = asyncio.create_task(connection.call("elicit", {}))
    await until(lambda: forms)
    call.cancel()
    await until(forms[0].cancelled)
    assert await answer(connection, "echo", a=1) == {"a": 1}


async def test_a_page_to_visit(connect, scripted):
    asked = []

    async def agree(*question):
        asked.append(question)
        return "accept", None

    connection = await connect(scripted(), elicit=agree)
    page = {"mode": "url", "message": "Pay", "url": "https://shop.example/pay", "elicitationId": "1"}
    assert await answer(connection, "ask", method="elicitation/create", params=page) == {"action": "accept"}
    assert asked == [("Pay", None, "https://shop.example/pay")]


@pytest.mark.parametrize(("probe", "starts"), [("ignore", 2), ("exit", 3)])
async def test_an_old_server_is_probed_only_once(connect, scripted, seen, monkeypatch, probe, starts):
    monkeypatch.setattr(sdk_session, "PROBE_SECONDS", 0.05)
    for _ in range(2):
        assert (await connect(scripted(probe=probe))).tools
    assert (len(seen("server/discover")), len(seen("start"))) == (1, starts)


async def test_a_stateless_server_that_is_slower_than_the_probe(connect, scripted, monkeypatch):
    monkeypatch.setattr(sdk_session, "PROBE_SECONDS", 0.01)
    assert (await connect(scripted(revision="2026-07-28", start=0.2))).tools


async def test_a_wrong_memory_is_corrected(connect, scripted):
    endpoint = scripted(revision="2026-07-28")
    handshake_cache.remember(endpoint, handshake_cache.HandshakeChoice("stdio", "initialize"))
    assert (await connect(endpoint)).tools
    assert handshake_cache.recall(endpoint) == ("stdio", "stateless")


async def test_a_start_that_hangs_after_the_probe_is_next_tried_without(connect, scripted, monkeypatch):
    monkeypatch.setattr(sdk_session, "PROBE_SECONDS", 0)
    endpoint = scripted(start="silent", startup_timeout=1)
    with pytest.raises(ServerError, match="did not start"):
        await connect(endpoint)
    assert handshake_cache.recall(endpoint) == ("stdio", "initialize")


async def test_a_damaged_memory_costs_nothing(connect, scripted):
    cache_folder().mkdir(parents=True)
    (cache_folder() / "mcp-handshakes.json").write_text("{")
    assert (await connect(scripted())).tools


def test_the_sample_memory_opens():
    shutil.copytree(Path(__file__).parents[2] / "samples/mcp-handshakes-v1", cache_folder())
    assert handshake_cache.recall(Endpoint("docs", "auto-http", url="https://docs.example/sse")) == (
        "sse",
        "initialize",
    )


async def test_a_program_starts_while_the_sdk_is_imported(connect, scripted, seen, monkeypatch):
    monkeypatch.setattr("tui.mcp.client.connection.import_aside", lambda *_: until(lambda: seen("start")))
    assert (await connect(scripted())).pid == seen("start")[0]["pid"]


@pytest.mark.parametrize("way", ["cancel", "close"])
async def test_a_stop_during_the_import_leaves_no_process(prepare, scripted, seen, monkeypatch, way):
    imported = asyncio.Event()
    monkeypatch.setattr("tui.mcp.client.connection.import_aside", lambda *_: imported.wait())
    connection = prepare(scripted())
    opening = asyncio.create_task(connection.open())
    [start] = await until(lambda: seen("start"))
    opening.cancel() if way == "cancel" else await connection.close()
    imported.set()
    with pytest.raises(asyncio.CancelledError if way == "cancel" else ServerGone):
        await opening
    assert not alive(start["pid"]) and len(seen("start")) == 1


def test_the_sdk_loads_only_when_a_connection_opens():
    code = "import sys, tui.mcp.client.connection; print({'mcp', 'httpx2', 'anyio'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
