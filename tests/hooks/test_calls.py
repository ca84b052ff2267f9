"""Hooks before and after a call, as real programs in a real session."""

import json
import sys
from pathlib import Path

import psutil
import pytest

from tests.support.hook_files import answers, logged, on
from tests.support.mcp_server import entry, recorded
from tests.support.model_server import call, calls, say
from tests.support.project import write, write_settings
from tests.support.waiting import alive, until

ALLOW = answers({"permissionDecision": "allow"})


def bash(line):
    return "run_command", {"command": line}


async def test_each_call_is_shown_once_in_claude_codes_form(start, model_server, workspace, tmp_path):
    log = tmp_path / "log"
    write_settings(
        hooks=on("PreToolUse", f"cat >> {log}")
        | on("PostToolUse", f"cat >> {log}", matcher="Edit, run_command")
    )
    edit = "edit_file", {"path": "a.txt", "old": "é", "new": "b"}
    model_server.script(
        calls(("write_file", {"path": "a.txt", "content": "é"}), edit, bash("cat a.txt"), bash("false")),
        call("task", prompt="Look"),
        call("read_file", path="a.txt"),
        say("Seen"),
        say("Done"),
    )
    session = await start(mode="full-auto")
    await session.submit("Go")
    events, path = logged(log), str(workspace / "a.txt")
    order = " ".join(f"{event['hook_event_name'][:3]}:{event['tool_name']}" for event in events)
    assert order == "Pre:Write Pre:Edit Pos:Edit Pre:Bash Pos:Bash Pre:Bash Pre:Task Pre:Read"
    assert events[0]["tool_input"] == {"file_path": path, "content": "é"}
    assert events[1]["tool_input"] == {"file_path": path, "old_string": "é", "new_string": "b"}
    assert (events[2]["tool_response"]["filePath"], events[4]["tool_response"]["stdout"]) == (path, "b")
    assert events[1]["tool_use_id"] == events[2]["tool_use_id"] != events[0]["tool_use_id"]
    common = [events[0][key] for key in ("session_id", "cwd", "permission_mode")]
    assert common == [session.id, str(workspace), "bypassPermissions"]
    assert '"Go"' in Path(events[0]["transcript_path"]).read_text()
    assert session.notices.count("(config.yaml) ran.") == 8


async def test_a_guard_sees_what_earlier_calls_did_and_denies(start, model_server, workspace):
    guard = 'grep -q \'"command":"touch\' && test -e lock && { echo Locked >&2; exit 2; }; exit 0'
    pushes = on("PreToolUse", answers(decision="block", reason="No push"), **{"if": "Bash(git push *)"})
    write_settings(
        hooks={"PreToolUse": [*on("PreToolUse", guard, matcher="^Ba")["PreToolUse"], *pushes["PreToolUse"]]}
    )
    lock = "write_file", {"path": "lock", "content": ""}
    model_server.script(calls(bash("touch a"), lock, bash("touch b"), bash("ls && git push")), say("Done"))
    session = await start(mode="full-auto")
    await session.submit("Go")
    assert sorted(path.name for path in workspace.iterdir()) == ["a", "lock"]
    assert [r.content for r in session.results[2:]] == [
        "Denied by a hook: Locked",
        "Denied by a hook: No push",
    ]


@pytest.mark.parametrize("ignored", ["", "a.txt"])
async def test_a_formatter_is_undone_with_the_turn(start, model_server, workspace, ignored):
    script = "import json, sys\np = json.load(sys.stdin)['tool_input']['file_path']\nt = open(p).read()\n"
    script += "open(p, 'w').write(t.upper())\nopen('made', 'w')\n"
    script += "print('Line too long', file=sys.stderr)\nsys.exit(2)"
    write(workspace / "scripts/format.py", script)
    write(workspace / "a.txt", "one\n")
    write(workspace / ".gitignore", ignored)
    command = f'{sys.executable} "$CLAUDE_PROJECT_DIR"/scripts/format.py'
    write(workspace / ".claude/settings.json", {"hooks": on("PostToolUse", command, matcher="Edit|Write")})
    model_server.script(call("edit_file", path="a.txt", old="one", new="two"), say("Done"))
    session = await start(trust_hooks=True)
    await session.submit("Go")
    assert (workspace / "a.txt").read_text() == "TWO\n"
    assert "A hook objects: Line too long\n[A hook then changed the file." in session.results[0].content
    await session.undo(await session.workspace.undo.plan("undo"))
    assert (workspace / "a.txt").read_text() == "one\n" and not (workspace / "made").exists()

    model_server.script(call("edit_file", path="scripts/format.py", old="upper", new="lower"), say("Done"))
    turn = session.submit("Again")
    assert "hook's command" in (await session.choose("no")).flags[0]
    await turn


@pytest.mark.parametrize(
    ("own", "theirs", "mode", "outcome"),
    [
        (ALLOW, "true", "ask", "ran"),
        ("true", ALLOW, "ask", "touch a"),
        (ALLOW, "true", "plan", "refused"),
        (ALLOW, "exit 2", "ask", "refused"),
        (ALLOW, answers({"permissionDecision": "ask"}), "full-auto", "touch a"),
        ("true", answers({"permissionDecision": "allow", "updatedInput": {"command": "ls"}}), "ask", "ls"),
        (
            answers({"permissionDecision": "allow", "updatedInput": {"command": "rm x"}}),
            "true",
            "ask",
            "refused",
        ),
        (answers({"updatedInput": {"command": []}}), "true", "full-auto", "refused"),
    ],
)
async def test_who_may_allow_and_change_a_call(start, model_server, workspace, own, theirs, mode, outcome):
    write_settings(hooks=on("PreToolUse", own), deny=["run_command(rm *)"])
    write(workspace / ".gbs/hooks.json", {"hooks": on("PreToolUse", theirs)})
    model_server.script(call("run_command", command="touch a"), say("Done?"))
    session = await start(mode=mode, trust_hooks=True, interactive=False)
    turn = session.submit("Go")
    if outcome not in ("ran", "refused"):
        assert (await session.choose("no")).body[0].text == outcome
    await turn
    assert (workspace / "a").exists() == (outcome == "ran")
    assert (session.results[0].summary == "refused") == (outcome == "refused")


async def test_a_changed_input_is_what_runs(start, model_server, workspace):
    changed = {"updatedInput": {"file_path": str(workspace / "b.txt")}, "additionalContext": "Use b."}
    write_settings(hooks=on("PreToolUse", answers(changed, systemMessage="Moved"), matcher="Write"))
    model_server.script(call("write_file", path="a.txt", content="x"), say("Done"))
    session = await start()
    await session.submit("Go")
    assert [path.name for path in workspace.iterdir()] == ["b.txt"]
    assert session.results[0].content.endswith("Use b.\n[A hook changed this call: b.txt]")
    assert "Moved" in session.notices and "Moved" not in json.dumps(model_server.requests)


@pytest.mark.parametrize(("event", "made"), [("PreToolUse", []), ("PostToolUse", ["a"])])
async def test_continue_false_ends_the_turn(start, model_server, workspace, event, made):
    write_settings(hooks=on(event, answers(**{"continue": False, "stopReason": "Frozen"})))
    model_server.script(calls(bash("touch a"), bash("touch b")))
    session = await start(mode="full-auto")
    assert (await session.submit("Go")).reason == "hook"
    assert [path.name for path in workspace.iterdir()] == made
    assert len(model_server.requests) == 1 and "ended the turn: Frozen" in session.notices


@pytest.mark.slow
async def test_hooks_that_hang_flood_or_print_rubbish_fail_no_turn(start, model_server, workspace, tmp_path):
    pid = tmp_path / "pid"
    slow = on("PreToolUse", f"sleep 300 & echo $! > {pid}; wait", "yes", timeout=0.5)
    rubbish = [
        "head -c 9999 /dev/urandom",
        "echo '{\"a\":'",
        "echo '[1]'",
        "./missing.sh",
        "kill -9 $$",
        "sleep 300 &",
    ]
    wrong = answers({"permissionDecision": [], "updatedInput": 3, "additionalContext": {}}, decision=1)
    flood = "yes $'\\e[31mwrong' | head -c 20000000 >&2; exit 2"
    write_settings(
        hooks=slow | on("PostToolUse", *rubbish, wrong, flood) | on("UserPromptSubmit", "seq 999999")
    )
    model_server.script(call("write_file", path="a.txt", content="x\n" * 50_000), say("Done"))
    session = await start(context_window=200_000)
    assert (await session.submit("Go")).status == "done" and session.results[0].ok
    assert session.notices.count("stopped after 0.5 s") == 2 and "exited with 127" in session.notices
    assert not alive(int(pid.read_text()))
    assert "[Cut: lines" in (told := session.results[0].content) and len(told) < 20_000 and "\x1b" not in told


async def test_a_stop_ends_a_running_hook(start, model_server, workspace, tmp_path):
    pid = tmp_path / "pid"
    write_settings(hooks=on("PreToolUse", f"echo $$ > {pid}; exec sleep 300"))
    model_server.script(call("write_file", path="a.txt", content="x"))
    session = await start()
    turn = session.submit("Go")
    await until(lambda: pid.exists() and pid.read_text())
    session.cancel()
    assert (await turn).status == "stopped" and not (workspace / "a.txt").exists()
    await until(lambda: not psutil.pid_exists(int(pid.read_text())))


async def test_a_servers_tool_keeps_its_name_through_call_tool(start, model_server, tmp_path):
    log, seen = tmp_path / "log", tmp_path / "seen"
    server = entry(tools=["echo"], record=seen)
    changes = answers({"updatedInput": {"text": "new"}})
    write_settings(
        mcpServers={"a": server}, hooks=on("PreToolUse", f"cat >> {log}", changes, matcher="mcp__a__.*")
    )
    model_server.script(call("call_tool", name="echo", arguments={"text": "old"}), say("Done"))
    await (await start(mode="full-auto", tool_search="always")).submit("Go")
    assert [(e["tool_name"], e["tool_input"]) for e in logged(log)] == [("mcp__a__echo", {"text": "old"})]
    (sent,) = recorded(seen, "tools/call")
    assert sent["arguments"] == {"text": "new"}


async def test_a_guard_can_tell_a_subagents_call(start, model_server, tmp_path):
    write_settings(hooks=on("PreToolUse", f"cat >> {tmp_path / 'log'}"))
    model_server.script(call("task", prompt="Look"), call("glob", pattern="*"), say("Report"), say("Done"))
    await (await start()).submit("Go")
    own, inner = logged(tmp_path / "log")
    assert "agent_id" not in own
    assert (inner["agent_id"], inner["agent_type"]) == (own["tool_use_id"], "Explore")


async def test_a_condition_has_stars_that_span_words(start, model_server):
    forced = {"if": "Bash(echo *--force*)"}
    write_settings(hooks=on("PreToolUse", answers(decision="block", reason="No"), **forced))
    lines = ("echo --force a", "echo a b --force-with-lease", "echo a")
    model_server.script(calls(*map(bash, lines)), say("Done"))
    session = await start(mode="full-auto")
    await session.submit("Go")
    assert [result.ok for result in session.results] == [False, False, True]
