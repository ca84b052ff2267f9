"""Starting, reloading and failing, with real child processes."""

import asyncio
import os
import signal

import pytest

from tests.support.mcp_http import HttpServer
from tests.support.mcp_server import entry, recorded
from tests.support.real import program
from tests.support.waiting import alive, until
from tui.core.errors import ToolError, UserError


def names(offer):
    return [tool.spec.name for tool in offer.tools]


async def test_servers_start_side_by_side_and_only_when_begun(rig, tmp_path):
    # Each reads its input only once the other has started.
    a, b = tmp_path / "a", tmp_path / "b"
    await rig.configure(a=entry(record=a, wait_for=b), b=entry(record=b, wait_for=a))
    assert rig["a"].state == "idle" and not rig.servers.starting
    rig.servers.begin()
    assert rig.servers.starting == ["a", "b"]
    await rig.servers.settled()
    assert names(rig.servers.offer(32_000)) == ["mcp__a__echo", "mcp__b__echo"]


async def test_of_two_real_servers_only_the_changed_one_restarts(rig, workspace):
    memory = {"command": program("mcp-server-memory"), "startupTimeout": 120}
    files = {"command": program("mcp-server-filesystem"), "args": ["."], "startupTimeout": 120}
    await rig.start(memory=memory, files=files)
    before = rig["memory"].pid, rig["files"].pid
    await rig.configure(memory=memory, files=files | {"args": [str(workspace.parent)]})
    assert (rig["memory"].state, rig["files"].state) == ("ready", "restarting")
    await rig.servers.settled()
    assert rig["memory"].pid == before[0] and rig["files"].pid != before[1] and not alive(before[1])
    assert "entities" in (await rig.call("mcp__memory__read_graph")).content


async def test_changes_during_a_turn_are_pending(rig):
    await rig.start(changed=entry(), removed=entry(), off=entry(), kept=entry())
    pids = {info.name: info.pid for info in rig.servers.listing()}
    rig.servers.hold()
    offer = rig.servers.offer(32_000)
    await rig.configure(changed=entry(tools=["pid"]), new=entry(), off=entry(), kept=entry())
    await rig.servers.set_enabled("off", False)
    assert [info.name for info in rig.servers.listing() if not info.pending] == ["kept"]
    assert "restarts" in rig["changed"].pending and rig.servers.offer(32_000) == offer
    assert (await rig.call("mcp__removed__echo", {"text": "hi"})).content == "hi"
    rig.servers.release()
    await rig.servers.settled()
    assert names(rig.servers.offer(32_000)) == ["mcp__changed__pid", "mcp__kept__echo", "mcp__new__echo"]
    await until(lambda: [name for name, pid in pids.items() if alive(pid)] == ["kept"])


async def test_a_file_that_does_not_parse_changes_nothing(launch, workspace):
    rig = launch(trusted=True)
    await rig.save(a=entry())
    pid = (await rig.start())["a"].pid
    (workspace / ".mcp.json").write_text('{"mcpServers": {')
    await rig.configure()
    await rig.configure()
    assert rig["a"].pid == pid and "line 1, column 17" in rig.servers.problems[0]
    assert rig.notices == rig.servers.problems
    (workspace / ".mcp.json").unlink()
    await rig.configure()
    assert not rig.servers.listing() and not rig.servers.problems


async def test_a_new_list_is_taken_up_between_turns(rig):
    await rig.start(a=entry(tools=["change"]))
    rig.servers.hold()
    await rig.call("mcp__a__change", {"tools": ["pid"]})
    await until(lambda: rig["a"].pending)
    assert names(rig.servers.offer(32_000)) == ["mcp__a__change"]
    rig.servers.release()
    await rig.servers.settled()
    assert names(rig.servers.offer(32_000)) == ["mcp__a__pid"]


async def test_a_skipped_wait_lets_the_server_join_later(rig, tmp_path):
    await rig.configure(slow=entry(wait_for=tmp_path / "go"))
    rig.servers.begin()
    waiting = asyncio.create_task(rig.servers.settled())
    await asyncio.sleep(0)
    waiting.cancel()
    rig.servers.hold()
    offer = rig.servers.offer(32_000)
    (tmp_path / "go").touch()
    await until(lambda: rig["slow"].state == "ready")
    assert names(offer) == [] and names(rig.servers.offer(32_000)) == ["mcp__slow__echo"]


async def test_each_failure_at_the_start_is_reported_once_and_alone(rig, seen):
    entries = {
        "missing": {"command": "no-such-program"},
        "exits": entry(start="exit", record=seen, grandchild=True),
        "silent": entry(start="silent", record=seen) | {"startupTimeout": 0.3},
        "faulty": {"args": []},
        "odd": entry(noise=True, tools=[{"raw": 5}, "echo", "echo"], page_size=1, repeat_cursor=True),
    }
    await rig.start(**entries)
    reasons = {"missing": "not found", "exits": "database is missing", "silent": "0.3 s", "faulty": "command"}
    for name, reason in reasons.items():
        assert rig[name].state == "failed" and reason in rig[name].problem
    assert names(rig.servers.offer(32_000)) == ["mcp__odd__echo"]
    assert "Listening [/tmp/x]" in rig.servers.log("odd")
    started = recorded(seen, "start")
    assert not any(alive(child["pid"]) for child in started + recorded(seen, "grandchild"))
    await rig.start(**entries)
    assert len(rig.notices) == 4 and recorded(seen, "start") == started
    assert any("database is missing" in notice for notice in rig.notices)
    await rig.configure(retry=True, **entries)
    await rig.servers.settled()
    assert len(rig.notices) == 8


async def test_a_crash_is_explained_by_its_cause_and_not_its_stack(rig):
    throws = {"command": program("node"), "args": ["-e", "throw new Error(['DB', 'URL'].join('_'))"]}
    await rig.start(throws=throws, missing={"command": program("node"), "args": ["gone.js"]})
    assert (
        rig["throws"].problem.count("Error: DB_URL") == 1 and "Cannot find module" in rig["missing"].problem
    )
    assert "    at " in rig.servers.log("throws")


async def test_an_exit_fails_the_call_and_three_fail_the_server(rig, seen):
    await rig.start(a=entry(tools=["exit", "echo"], record=seen))
    rig.servers.hold()
    offer = rig.servers.offer(32_000)
    for state in ("idle", "idle", "failed"):
        assert (await rig.call("mcp__a__echo", offer=offer)).ok
        result = await rig.call("mcp__a__exit", offer=offer)
        assert not result.ok and "code 7" in result.content and "dying in mid-call" in rig["a"].problem
        assert rig["a"].state == state
    with pytest.raises(ToolError, match="3 times"):
        await rig.call("mcp__a__echo", offer=offer)
    assert [call["name"] for call in recorded(seen, "tools/call")] == ["echo", "exit"] * 3
    assert len(rig.notices) == 3


async def test_a_killed_server_leaves_the_offer_as_it_was(rig):
    offer = (await rig.start(a=entry())).servers.offer(32_000)
    os.kill(rig["a"].pid, signal.SIGKILL)
    await until(lambda: rig["a"].state == "idle")
    rig.servers.release()
    assert rig.servers.offer(32_000) == offer and not rig.servers.starting
    results = await asyncio.gather(*(rig.call("mcp__a__echo", {"text": text}) for text in "xy"))
    assert [result.content for result in results] == ["x", "y"]


async def test_silence_a_flood_and_a_huge_result_cost_only_their_call(rig, seen):
    await rig.start(a=entry(tools=["flood", "big"]), b=entry(tools=["hang"], record=seen) | {"timeout": 0.2})
    result = await rig.call("mcp__b__hang")
    assert not result.ok and "0.2 s" in result.content
    await until(lambda: recorded(seen, "notifications/cancelled"))
    assert (await rig.call("mcp__a__flood")).ok and len(rig.servers.log("a")) < 1_100_000
    assert len((await rig.call("mcp__a__big")).content) == 20_000_000
    assert rig["a"].state == rig["b"].state == "ready"


async def test_a_restart_frees_a_hanging_call(rig, seen):
    await rig.start(a=entry(tools=["hang"], record=seen))
    call = asyncio.create_task(rig.call("mcp__a__hang"))
    await until(lambda: recorded(seen, "tools/call"))
    await rig.servers.restart("a")
    assert not (await call).ok
    await rig.servers.settled()
    assert rig["a"].state == "ready" and len(recorded(seen, "tools/call")) == 1 and not rig.notices


async def test_an_http_server_that_restarts_runs_each_call_once(rig):
    with HttpServer() as http:
        await rig.start(web={"url": http.url})
        http.restart()
        assert (await rig.call("mcp__web__echo", {"text": "hi"})).content == "hi"
        assert (rig["web"].transport, http.calls) == ("http", ["echo"])
        await rig.servers.close()


async def test_quick_changes_and_closing_leave_no_process(rig, seen):
    await rig.start(a=entry(record=seen, grandchild=True))
    for turn in range(3):
        await rig.configure(a=entry(record=seen, start="silent", stderr=str(turn)))
    await until(lambda: len(recorded(seen, "start")) > 1)
    await rig.servers.close()
    rig.servers.begin()
    assert not rig.servers.starting
    assert not any(alive(child["pid"]) for child in recorded(seen, "start") + recorded(seen, "grandchild"))


async def test_the_off_switch_is_remembered_and_does_not_override_the_entry(launch):
    first, later = launch(), launch()
    entries = {"a": entry(), "b": entry() | {"disabled": True}}
    await first.configure(**entries)
    await first.servers.set_enabled("a", False)
    assert [info.state for info in (await later.start(**entries)).servers.listing()] == ["disabled"] * 2
    await later.servers.set_enabled("a", True)
    assert later.servers.starting == ["a"]
    with pytest.raises(UserError, match=r"config\.yaml"):
        await later.servers.set_enabled("b", True)


async def test_without_mcp_nothing_is_listed(launch):
    rig = await launch(enabled=False).start(a=entry())
    assert rig.servers.listing() == rig.servers.watched() == []
