"""Whole runs of the command: undo after a restart, kill -9, and two instances at once."""

import json
import os
import random
import subprocess
import threading

import pytest

from tests.support.model_server import ModelServer, call, calls, hold, say, typed
from tests.support.project import write, write_settings
from tests.support.real import program
from tui.conversations.store import Conversation, list_conversations
from tui.core.messages import ToolMessage

pytestmark = pytest.mark.slow


def tree(root):
    """Every name with its mode and its bytes or target, `.git` included."""
    found = {}
    for path in root.rglob("*"):
        content = os.readlink(path) if path.is_symlink() else path.is_file() and path.read_bytes()
        found[str(path.relative_to(root))] = (path.lstat().st_mode, content)
    return found


def git(folder, *words):
    identity = ("-c", "user.name=Test", "-c", "user.email=test@example.invalid")
    subprocess.run(["git", "-C", folder, *identity, *map(str, words)], check=True, capture_output=True)


def commit_all(folder):
    for words in (["init"], ["add", "."], ["commit", "--allow-empty", "-m", "Start"]):
        git(folder, *words)


@pytest.mark.parametrize("layout", ["plain", "repository", "worktree", "holds repositories"])
def test_undo_and_redo_cover_an_edit_a_command_and_a_server(gbs, model_server, workspace, tmp_path, layout):
    if layout == "worktree":
        (tmp_path / "main").mkdir()
        commit_all(tmp_path / "main")
        git(tmp_path / "main", "worktree", "add", workspace)
    folder = workspace / "lib"
    folder.mkdir()
    for name, data in {
        "crlf.txt": b"a\r\nb\r\n",
        "blob": bytes(range(256)),
        "café menu": b"x",
        "run.sh": b"ls\n",
        "old": b"o",
    }.items():
        (folder / name).write_bytes(data)
    (folder / "run.sh").chmod(0o750)
    (folder / "link").symlink_to("blob")
    if layout in ("repository", "holds repositories"):
        commit_all(workspace if layout == "repository" else folder)
    write_settings(mcpServers={"fs": {"command": program("mcp-server-filesystem"), "args": [str(workspace)]}})
    model_server.script(
        call("edit_file", path="lib/crlf.txt", old="b", new="c"),
        call(
            "run_command",
            command="cd lib; rm run.sh; echo >> blob; ln -sf old link; mv 'café menu' thé; chmod +x thé",
        ),
        calls(
            ("mcp__fs__move_file", {"source": str(folder / "old"), "destination": str(folder / "new name")}),
            ("mcp__fs__write_file", {"path": str(folder / "made"), "content": "m\n"}),
        ),
    )
    before = tree(tmp_path)
    events = gbs.events("-p", "Go", "--mode", "full-auto")
    after = tree(tmp_path)

    assert all(event["ok"] for event in events if event["type"] == "tool_result")
    assert len(events[-1]["changed"]) == 9
    gbs("undo")
    assert tree(tmp_path) == before
    gbs("-p", "And now?", "--continue", "--no-mcp")
    assert "lib/crlf.txt" in model_server.requests[-1]["messages"][-1]["content"]
    gbs("redo")
    assert tree(tmp_path) == after


@pytest.mark.parametrize("seed", range(50))
async def test_after_kill_9_every_finished_step_is_there(gbs, start, model_server, workspace, seed):
    chance = random.Random(seed)
    steps = [
        calls(("write_file", {"path": "a", "content": "a"}), ("read_file", {"path": "a"}), text="First"),
        calls(("run_command", {"command": "echo b > b"}), ("glob", {"pattern": "*"})),
        call("edit_file", path="a", old="a", new="c"),
    ]
    model_server.script(*steps, hold("Done"))
    process = gbs.fork("-p", "Go", "--mode", "full-auto", "--json")
    lines = [process.stdout.readline() for _ in range(chance.randint(1, 11))]
    # The delay is the thing that is varied here, and waits for nothing.
    killer = threading.Timer(chance.random() ** 3 * 0.05, process.kill)
    killer.start()
    killer.join()
    lines += process.stdout.readlines()
    process.communicate()

    finished = {
        event["id"]: event["content"] for event in map(json.loads, lines) if event["type"] == "tool_result"
    }
    conversation = Conversation.open(workspace, list_conversations(workspace)[0].id)
    stored = {e.call_id: e.result.content for e in conversation.entries if isinstance(e, ToolMessage)}
    conversation.close()
    assert finished.items() <= stored.items()
    with ModelServer() as strict:
        assert (await (await start(continue_last=True, base_url=strict.url)).submit("Go on")).status == "done"
    assert typed(strict.requests[0]["messages"][1]) == "Go"


def test_two_instances_keep_their_own_conversations_and_changes(gbs, model_server, workspace):
    both_asked = threading.Barrier(2)

    def respond(body):
        name, last = typed(body["messages"][1]), body["messages"][-1]
        if last["role"] == "tool":
            return say(name)
        both_asked.wait(60)
        return call("write_file", path=name, content=name)

    write(workspace / "kept", "kept")
    model_server.fallback = respond
    processes = [gbs.start("-p", name) for name in ("left", "right")]
    assert [process.communicate()[0] for process in processes] == ["left\n", "right\n"]
    assert sorted((c["title"], c["messages"]) for c in gbs.json("history")["conversations"]) == [
        ("left", 4),
        ("right", 4),
    ]
    gbs("undo")
    gbs("undo")
    assert [path.name for path in workspace.iterdir()] == ["kept"]
