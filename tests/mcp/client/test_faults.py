"""A server that misbehaves costs a clear message, and leaves no process."""

import asyncio
import gc
import json
import os
import signal
import sys
from dataclasses import replace

import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.waiting import alive, descendants, until
from tui.mcp.client import parse
from tui.mcp.client.transport import stdio
from tui.mcp.types import ContentBlock, Endpoint, ServerError, ServerGone


async def test_a_program_that_cannot_start(connect, scripted, tmp_path):
    with pytest.raises(ServerError, match="no-such-program was not found"):
        await connect(Endpoint("test", command="no-such-program"))
    with pytest.raises(ServerError, match="gone does not exist"):
        await connect(replace(scripted(), cwd=tmp_path / "gone"))
    (tmp_path / "plain").write_text("")
    with pytest.raises(ServerError, match="Permission denied"):
        await connect(Endpoint("test", command=str(tmp_path / "plain")))


async def test_an_exit_at_start(connect, scripted, heard, seen):
    with pytest.raises(ServerGone, match="exited with code 3"):
        await connect(scripted(start="exit", grandchild=True))
    assert "cannot start: the database is missing" in heard.log
    assert not heard.exits
    assert not any(alive(process["pid"]) for process in seen("grandchild"))
    assert len(seen("start")) == (1 if sys.platform == "linux" else 2)


@pytest.mark.parametrize("grandchild", [False, True])
async def test_an_exit_fails_every_open_call_and_repeats_none(connect, scripted, heard, seen, grandchild):
    connection = await connect(scripted(grandchild=grandchild, timeout=3600))
    hanging = asyncio.create_task(connection.call("hang", {}))
    await until(lambda: seen("tools/call"))
    for call in (connection.call("exit", {}), hanging, connection.call("echo", {})):
        with pytest.raises(ServerGone, match="exited with code 7"):
            await call
    assert (heard.exits, heard.log) == (["It exited with code 7."], ["dying in mid-call"])
    assert [call["name"] for call in seen("tools/call")] == ["hang", "exit"]
    await until(lambda: not any(alive(process["pid"]) for process in seen("grandchild")))


async def test_a_kill_between_calls_is_reported(connect, scripted, heard):
    os.kill((await connect(scripted())).pid, signal.SIGKILL)
    assert "signal 9" in (await until(lambda: heard.exits))[0]


async def test_silence_at_start(connect, scripted):
    def children():  # but for the watchdog, which stays
        return set(descendants(lambda child: child.ppid() == os.getpid() and child.name() != "sh"))

    before = children()
    with pytest.raises(ServerError, match=r"did not start within 0\.3 s.*startupTimeout"):
        await connect(scripted(start="silent", startup_timeout=0.3))
    assert children() <= before  # what an earlier test left may have ended


@pytest.mark.parametrize("way", ["cancel", "close"])
async def test_stopping_a_start(prepare, scripted, seen, way):
    connection = prepare(scripted(start="silent"))
    opening = asyncio.create_task(connection.open())
    [start] = await until(lambda: seen("start"))
    opening.cancel() if way == "cancel" else await connection.close()
    with pytest.raises(asyncio.CancelledError if way == "cancel" else ServerGone):
        await opening
    assert not alive(start["pid"])
    assert len(seen("start")) == 1


async def test_silence_in_a_call(connect, scripted, heard, seen):
    connection = await connect(scripted(timeout=0.2))
    with pytest.raises(ServerError, match=r"did not answer within 0\.2 s"):
        await connection.call("hang", {})
    await until(lambda: seen("notifications/cancelled") and seen("tools/call"))  # two threads record them
    assert len(seen("tools/call")) == 1
    assert "did not answer" in heard.log[0]


async def test_a_server_that_stops_reading_cannot_hold_up_the_timeout(connect, scripted):
    connection = await connect(scripted(timeout=0.2))
    os.kill(connection.pid, signal.SIGSTOP)
    with pytest.raises(ServerError, match="did not answer"):
        await connection.call("echo", {"text": "x" * 1_000_000})
    await connection.close()
    assert not alive(connection.pid)


async def test_close_ends_a_stubborn_tree_even_if_cancelled(connect, scripted, heard, seen):
    connection = await connect(scripted(stubborn=True, grandchild=True))
    closing = asyncio.create_task(connection.close())
    await asyncio.sleep(0)
    closing.cancel()
    await until(lambda: not alive(connection.pid) and not alive(seen("grandchild")[0]["pid"]))
    assert not heard.exits
    with pytest.raises(ServerGone):
        await connection.call("echo", {})


async def test_no_descriptor_or_task_is_left(connect, scripted):
    await (await connect(scripted())).close()
    before = psutil.Process().num_fds(), asyncio.all_tasks()
    for revision in ("2025-11-25", "2026-07-28"):
        await (await connect(scripted(revision=revision, grandchild=True))).close()
    await until(lambda: psutil.Process().num_fds() <= before[0] and asyncio.all_tasks() == before[1])


async def test_noise_and_floods_go_to_the_log(connect, scripted, heard, capfd):
    connection = await connect(scripted(noise=True))
    assert (await connection.call("flood", {})).blocks == (ContentBlock("text", "done"),)
    assert {'{"level": "info"}', "42", "y" * 99} <= set(heard.log)
    assert len(heard.log) < 100_000  # of 200,000 lines
    assert capfd.readouterr() == ("", "")


async def test_a_20_mb_result(connect, scripted):
    connection = await connect(scripted())
    assert (await connection.call("big", {})).blocks[0].text == "x" * 20_000_000


async def test_long_lines_keep_their_order_and_outlast_the_process(heard):
    code = (
        "import json; long = 'x' * 200_000\n"
        "print('before', json.dumps({'jsonrpc': '2.0', 'id': 1, 'result': long}))\n"
        "print('noise \"jsonrpc\" {', long)\n"
        "print(json.dumps({'jsonrpc': '2.0', 'id': 2}))\n"
        "print(json.dumps({'jsonrpc': '2.0', 'id': 3, 'result': long}), end='')"
    )
    started = await stdio.StdioProcess.start(
        Endpoint("test", "stdio", sys.executable, ("-c", code)), heard.log.append
    )
    await until(lambda: started.reason)
    assert [(await started.receive())["id"] for _ in range(3)] == [1, 2, 3]
    assert await started.receive() is None
    await started.close()
    assert [line[:6] for line in heard.log] == ["before", "noise "]


async def test_a_message_without_end(connect, scripted, monkeypatch):
    monkeypatch.setattr(stdio, "MESSAGE_LIMIT", 1_000_000)
    with pytest.raises(ServerGone, match="more than 1 MB"):
        await (await connect(scripted())).call("big", {})


@pytest.mark.parametrize("revision", ["2025-11-25", "2026-07-28"])
async def test_malformed_tools_do_not_cost_the_others(connect, scripted, heard, revision):
    odd = {
        "type": "object",
        "properties": {"a": True, "b": {"default": None}},
        "required": True,
        "$schema": 4,
    }
    flawed = [
        {"name": "bare"},
        {"name": "odd", "description": 5, "inputSchema": odd, "annotations": "none", "outputSchema": 1},
        {"name": "untyped", "inputSchema": {"properties": []}, "annotations": {"readOnlyHint": "false"}},
        {"description": "nameless"},
        None,
        "text",
    ]
    connection = await connect(
        scripted(revision=revision, tools=["echo", *({"raw": x} for x in flawed), "echo"])
    )
    assert {tool.name: tool.schema for tool in connection.tools} == {
        "echo": {"type": "object"},
        "bare": {"type": "object", "properties": {}},
        "odd": odd,
        "untyped": {"type": "object", "properties": []},
    }
    assert not any(tool.read_only for tool in connection.tools)
    assert heard.log == ["Tools left out, as nameless or listed twice: 4."]


async def test_a_repeated_cursor_and_a_broken_list(connect, scripted, heard, seen):
    faults = {"repeat_cursor": True, "prompts": [], "broken": ["prompts/list"]}
    connection = await connect(scripted(generate=5, page_size=2, **faults))
    assert [tool.name for tool in connection.tools] == [f"tool_{n}" for n in range(5)]
    assert len(seen("tools/list")) == 3
    assert heard.log == ["Could not list its prompts: prompts/list is broken"]


@pytest.mark.parametrize(
    "cursors",
    [
        {"first": [["a"], ""], "": [["b"], None]},
        {"first": [[], ""], "": [["a"], "2"], "2": [["b"], None]},
        {"first": [["a"], "2"], "2": [["b"], ""], "": [["a"], "2"]},
        {"first": [["a", "b"], ""]},
    ],
    ids=["goes on", "after an empty page", "starts over", "is refused"],
)
async def test_an_empty_cursor_is_followed_and_may_prove_to_be_the_end(connect, scripted, heard, cursors):
    connection = await connect(scripted(cursors=cursors))
    assert [tool.name for tool in connection.tools] == ["a", "b"]
    assert heard.log == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("page", "limit"),
    [
        ({"generate": 5000}, "20,000 items"),
        ({"tools": []}, "1,000 pages"),
        ({"tools": [{"name": "wordy", "description": "x" * 100_000}]}, "20 MB"),
    ],
)
async def test_endless_pages_of_tools_fail_the_server_at_a_limit(connect, scripted, seen, page, limit):
    with pytest.raises(ServerError, match=f"list of tools is over the limit of {limit}"):
        await connect(scripted(endless="tools/list", **page))
    assert not alive(seen("start")[0]["pid"])


async def test_endless_pages_of_resources_cost_only_the_rest_of_them(connect, scripted, heard):
    resources = [{"uri": f"x://{n}"} for n in range(1000)]
    connection = await connect(scripted(endless="resources/list", resources=resources))
    assert (len(connection.tools), len(connection.resources)) == (1, 1000)
    assert "resources is over the limit of 20,000 items" in heard.log[0]


async def test_malformed_results_are_repaired(connect, scripted):
    hologram = {"type": "hologram", "frames": 2}
    picture = {"type": "image", "data": "data:image/png;base64,AAE", "mimeType": "image/png"}
    results = {
        "structured": {"structuredContent": {"a": None}},
        "lone": {"content": "hello \ud800"},
        "mixed": {"content": [hologram, {"type": "text", "text": 5}, picture]},
        "list": [1],
    }
    connection = await connect(scripted(tools=[{"name": name, "result": x} for name, x in results.items()]))
    assert (await connection.call("structured", {})).structured == {"a": None}
    assert (await connection.call("lone", {})).blocks == (ContentBlock("text", "hello \ufffd"),)
    assert (await connection.call("mixed", {})).blocks == (
        ContentBlock("hologram", data=json.dumps(hologram).encode(), mime="application/json"),
        ContentBlock("text", "5"),
        ContentBlock("image", data=b"\0\1", mime="image/png"),
    )
    with pytest.raises(ServerError, match="malformed"):
        await connection.call("list", {})
    with pytest.raises(ServerError, match="The tool broke"):
        await connection.call("error", {})


async def test_an_unknown_revision_is_named(connect, scripted):
    with pytest.raises(ServerError, match="1999-01-01"):
        await connect(scripted(revision="1999-01-01"))


KEYS = "name type text content resource resource_link image data blob uri arguments inputSchema annotations"
WORDS = st.sampled_from([*KEYS.split(), "description", "é,="])
ANYTHING = st.recursive(
    st.none() | st.booleans() | st.integers() | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=5),
)


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(st.lists(ANYTHING, max_size=4))
def test_any_json_reads_as_text(listed):
    result = {"content": listed, "contents": listed, "messages": listed}
    blocks = [
        *parse.call_result(result).blocks,
        *parse.prompt_blocks(result),
        *parse.resource_blocks(result),
    ]
    assert all(
        block.type and isinstance(block.text, str) and isinstance(block.data, bytes) for block in blocks
    )
    assert all(
        item.name and isinstance(item.description, str)
        for item in parse.tools(listed) + parse.prompts(listed)
    )


async def test_an_exit_before_the_pipes_are_connected(scripted, heard, monkeypatch, caplog):
    loop = asyncio.get_running_loop()
    connect_read_pipe = loop.connect_read_pipe

    async def late(factory, pipe):
        await until(lambda: factory().proc.get_pipe_transport(0).is_closing())
        return await connect_read_pipe(factory, pipe)

    monkeypatch.setattr(loop, "connect_read_pipe", late)
    started = await stdio.StdioProcess.start(scripted(start="exit"), heard.log.append)
    assert await started.receive() is None
    await started.close()
    assert started.reason == "It exited with code 3." and not started.has_read
    assert not caplog.records


async def test_a_request_that_fails_just_as_it_is_stopped_logs_nothing(connect, scripted, caplog):
    session = (await connect(scripted()))._session.current

    async def request(_):
        sending.cancel()
        raise OSError("gone")

    sending = asyncio.create_task(session.send(request))
    with pytest.raises(asyncio.CancelledError):
        await sending
    await asyncio.sleep(0)  # the loop's step that woke us still holds the traceback
    gc.collect()
    assert "never retrieved" not in caplog.text


async def test_a_stop_before_the_pipes_are_connected(scripted, heard, seen, monkeypatch):
    loop = asyncio.get_running_loop()
    connect_read_pipe = loop.connect_read_pipe

    async def late(factory, pipe):
        await until(lambda: seen("grandchild"))  # which holds the pipes open
        starting.cancel()
        monkeypatch.setattr(loop, "connect_read_pipe", connect_read_pipe)
        return await connect_read_pipe(factory, pipe)

    monkeypatch.setattr(loop, "connect_read_pipe", late)
    starting = asyncio.create_task(stdio.StdioProcess.start(scripted(grandchild=True), heard.log.append))
    await until(starting.cancelled, 15)
    assert not any(alive(process["pid"]) for process in (*seen("start"), *seen("grandchild")))
