"""Snapshots through crashes, full disks, damage, stops, other instances and old age."""

import asyncio
import os
import time
from types import SimpleNamespace

import pytest

from tests.support.trees import picture, plant
from tests.support.waiting import until
from tui.core.errors import UserError
from tui.core.events import Activity
from tui.system.app_dirs import data_folder
from tui.undo.snapshot import scan
from tui.undo.storage import store
from tui.undo.storage.store import SnapshotStore

TURN = """
import asyncio, os, resource, subprocess
from tui.undo.service import UndoService
async def main():
    service = UndoService(workspace, lambda event: print(event.text))
    service.begin_turn("talk", "elsewhere")
{}
    await service.end_turn()
asyncio.run(main())
"""


@pytest.mark.parametrize("paths", ["None", "[workspace / 'a', workspace / 'b']"])
async def test_a_turn_killed_in_mid_call_can_be_undone(agent, workspace, child, paths):
    plant(workspace, {"a": "old", "c": "old"})
    before = picture(workspace)
    process = child(
        TURN.format(f"""
    async with service.around(None):
        subprocess.run("echo 1 > c", shell=True, cwd=workspace)
    async with service.around({paths}):
        subprocess.run("rm a; echo 2 > b", shell=True, cwd=workspace)
        input("running\\n")""")
    )
    assert process.stdout.readline() == "running\n"
    with pytest.raises(UserError, match="while the turn is running"):
        await agent.undo()
    process.kill()
    process.wait()
    for log in data_folder().rglob("*.jsonl"):
        with log.open("ab") as file:
            file.write(b'{"torn')
    after = picture(workspace)
    await agent.undo()
    assert picture(workspace) == before
    assert "cut short" in agent.plan.notes[0]
    await agent.redo()
    assert picture(workspace) == after


async def test_a_full_disk_fails_no_call_and_spoils_no_later_turn(agent, workspace, child):
    plant(workspace, {"big": os.urandom(300_000)})
    process = child(
        TURN.format("""
    resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))
    async with service.around(None):
        print("ran")""")
    )
    notice, ran = process.communicate()[0].splitlines()
    assert (notice.split(":")[0], ran, process.returncode) == ("Undo will not cover this", "ran", 0)
    before = picture(workspace)
    await agent.turn("rm big")
    await agent.undo()
    assert picture(workspace) == before


async def test_instances_at_work_together_keep_each_others_turns(agent, workspace, child, monkeypatch):
    body = """
    input("ready\\n")
    for number in range(6):
        path = workspace / f"{os.getpid()}-{number}"
        async with service.around([path]):
            path.write_text(path.name)
        await service.end_turn()
        async with service.around(None):
            pass
        await service.end_turn()"""
    processes = [
        child("import tui.undo.storage.store as v; v.MOST_PACKS = 1" + TURN.format(body)) for _ in range(2)
    ]
    for process in processes:
        process.stdout.readline()
    for process in processes:
        print(file=process.stdin, flush=True)
    for process in processes:
        assert set(process.communicate()[0].split("\n")) <= {
            "",
            "Waiting for another gbs-tui's snapshot",
            "Pruning old snapshots",
        }
    after, turns = picture(workspace), len(SnapshotStore(workspace).order.read()["done"])
    assert len(after) == 12
    for _ in range(turns):
        assert not (await agent.undo()).failed
    assert picture(workspace) == {}
    for _ in range(turns):
        await agent.redo()
    assert picture(workspace) == after


async def test_the_first_snapshot_shows_progress_and_can_be_stopped(agent, workspace):
    plant(workspace, {f"{i // 100}/{i}": str(i) for i in range(4000)})
    task = asyncio.create_task(agent.run("touch ran"))
    await until(lambda: agent.events)
    task.cancel()
    await asyncio.wait([task])
    assert (task.cancelled(), await agent.end()) == (True, {})
    assert (agent.events[0], agent.events[-1]) == (
        Activity("Taking a snapshot for undo: 500 files"),
        Activity(),
    )
    assert Activity("Taking a snapshot for undo: 4,000 files") not in agent.events
    assert not (workspace / "ran").exists()
    await agent.turn("rm 0/0")
    await agent.undo()
    assert (workspace / "0/0").read_text() == "0"


async def test_waiting_for_another_instance_can_be_stopped(agent, workspace):
    with SnapshotStore(workspace).locked(pytest.fail):
        task = asyncio.create_task(agent.run("touch ran"))
        await until(lambda: agent.events)
        task.cancel()
        await asyncio.wait([task])
        assert await agent.end() == {}
    assert picture(workspace) == {}


async def test_a_turn_that_only_reads_stores_nothing_and_what_is_stored_is_private(agent):
    assert await agent.end() == {}
    assert not data_folder().exists()
    await agent.turn("echo 1 > a")
    assert [path for path in data_folder().rglob("*") if path.stat().st_mode & 0o077] == []


async def test_old_turns_and_their_content_are_pruned(agent, make_agent, workspace, monkeypatch):
    monkeypatch.setattr(store, "TURNS_KEPT", 2)
    plant(workspace, {"still": "here"})
    idle = make_agent(workspace)
    await idle.turn("true")
    for _ in range(6):
        await agent.turn("head -c 100000 /dev/urandom > a")
    assert sum(path.stat().st_size for path in data_folder().rglob("*.pack")) < 450_000
    await idle.turn("rm still")
    await idle.undo()
    assert (workspace / "still").read_text() == "here"
    assert (await agent.undo()).restored == ("a",)
    with pytest.raises(UserError, match="Nothing to undo"):
        await agent.undo()


async def test_turns_expire_by_age(agent, workspace, monkeypatch):
    await agent.turn("touch a")
    later = store.time.time_ns() + 40 * 86_400 * 10**9
    monkeypatch.setattr(store, "time", SimpleNamespace(time_ns=lambda: later))
    await agent.turn("touch b")
    await agent.undo()
    with pytest.raises(UserError, match="Nothing to undo"):
        await agent.undo()


async def test_damage_is_named_and_does_not_block_earlier_turns(agent, workspace):
    await agent.turn("touch a")
    await agent.turn("touch b")
    vault = SnapshotStore(workspace)
    max((vault.folder / "turns").iterdir()).write_text("junk\n")
    vault.index.path.write_text("junk\n")
    with pytest.raises(UserError, match="damaged"):
        await agent.undo()
    assert list(await agent.turn("touch c")) == ["c"]
    await agent.undo()
    await agent.undo()
    assert list(picture(workspace)) == ["b"]


async def test_lost_content_is_reported_and_stored_again(agent, workspace):
    plant(workspace, {"a": "old", "b": "old too"})
    await until(lambda: store.time.time() - (workspace / "b").stat().st_ctime > 0.1)  # so b is not read twice
    await agent.turn("echo new > a")
    for pack in data_folder().rglob("pack-*"):
        pack.unlink()
    outcome = await agent.undo()
    assert (outcome.failed, outcome.left, (workspace / "a").read_text()) == (True, ("a",), "new\n")
    await agent.turn("rm b")
    await agent.undo()
    assert (workspace / "b").read_text() == "old too"


async def test_an_index_cut_short_at_any_line_hides_none_of_the_users_files(agent, workspace, monkeypatch):
    later = SimpleNamespace(time_ns=lambda: time.time_ns() + 10**10)  # so that no mark is too new to trust
    monkeypatch.setattr(scan, "time", later)
    plant(workspace, {"a/b/old": ""})
    await agent.turn("true")
    index = SnapshotStore(workspace).index
    whole = len(index.path.read_bytes().splitlines())
    plant(workspace, {"a/b/mine": ""})
    os.utime(workspace / "a/b", (1, 1))  # so that its mark differs, however coarse the clock is
    await agent.turn("true")
    lines = index.path.read_bytes().splitlines(keepends=True)
    assert len(lines) > whole + 1
    for count in range(whole, len(lines) + 1):
        index.path.write_bytes(b"".join(lines[:count]))
        agent.restart()
        await agent.turn("true")
        reread = SnapshotStore(workspace).index
        reread.catch_up()
        assert reread.tree["a/b"].versions.keys() == {"old", "mine"}
        assert reread.tree["a/b"].listed, "a restart would list every folder again"
