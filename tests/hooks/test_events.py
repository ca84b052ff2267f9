"""The events around permissions, failures, subagents, summaries and the session itself."""

from pathlib import Path

import pytest

from tests.support.hook_files import answers, logged, on
from tests.support.mcp_server import entry
from tests.support.model_server import call, calls, fail, say
from tests.support.project import write, write_settings
from tests.support.waiting import until
from tui.core.errors import UserError
from tui.session.turn.user_hooks import session as session_hooks


@pytest.fixture
def log(tmp_path):
    return tmp_path / "log"


def logging(log, *events):
    return {event: on(event, f"cat >> {log}")[event] for event in events}


def last(model_server, request=-1):
    return model_server.requests[request]["messages"][-1]["content"]


async def test_a_permission_hook_runs_only_for_a_card_and_settles_it(start, model_server, workspace, log):
    allow, deny = (
        answers({"decision": {"behavior": word, "message": "Not b"}}) for word in ("allow", "deny")
    )
    line = f"tee -a {log} | grep -q 'touch a' && {allow} || {deny}"
    write_settings(hooks=on("PermissionRequest", line))
    touches = (call("run_command", command=f"touch {name}") for name in "ab")
    model_server.script(call("glob", pattern="*"), *touches, say("Done"))
    await (await start()).submit("Go")
    assert [event["tool_input"]["command"] for event in logged(log)] == ["touch a", "touch b"]
    assert (workspace / "a").exists() and not (workspace / "b").exists() and "Not b" in last(model_server)


async def test_a_failed_call_and_a_whole_step_have_their_hooks(start, model_server, log):
    failure = on("PostToolUseFailure", f"cat >> {log}; echo Try make >&2; exit 2", matcher="Bash")
    write_settings(hooks=failure | logging(log, "PostToolBatch"))
    model_server.script(calls(*(("run_command", {"command": c}) for c in ("true", "exit 3"))), say("Done"))
    await (await start(mode="full-auto")).submit("Go")
    failed, batch = logged(log)
    assert failed["tool_input"] == {"command": "exit 3"} and "exit 3" in failed["error"]
    assert len(batch["tool_calls"]) == 2 and "Try make" in last(model_server)


async def test_a_subagent_is_briefed_and_sent_back(start, model_server, tmp_path, log):
    again = f"tee -a {log} | grep -q 'active\":true' || {{ echo Name the file >&2; exit 2; }}"
    brief = on("SubagentStart", answers({"additionalContext": "Skip vendor."}), matcher="Explore")
    write_settings(hooks=brief | on("SubagentStop", again))
    model_server.script(call("task", prompt="Look"), say("Found"), say("In a.py"), say("Done"))
    session = await start()
    await session.submit("Go")
    assert last(model_server, 1) == "Skip vendor.\n\nLook" and "Name the file" in last(model_server, 2)
    assert session.results[0].content == "In a.py"
    first, second = logged(log)
    assert (first["agent_type"], first["last_assistant_message"]) == ("Explore", "Found")
    assert "In a.py" in Path(second["agent_transcript_path"]).read_text()


async def test_a_summary_is_steered_announced_or_blocked(start, model_server, log):
    before = on("PreCompact", "grep -q never && exit 2; echo the ticket number", matcher="manual")
    write_settings(hooks=before | logging(log, "PostCompact"))
    model_server.script(say("One"), say("Summary"))
    session = await start()
    await session.submit("Go")
    assert (await session.compact("never")).reason == "hook" and len(model_server.requests) == 1
    await session.compact("the plan")
    assert last(model_server).endswith("keep: the plan the ticket number")
    assert [(event["trigger"], event["compact_summary"]) for event in logged(log)] == [("manual", "Summary")]


async def test_a_summary_that_the_window_forces_has_its_hook_too(start, model_server, log):
    write_settings(hooks=logging(log, "PreCompact"), contextWindow=4096)
    session = await start()
    for number in range(6):
        model_server.script(say("Noted"), say("Noted"))
        await session.submit(f"Remember {number}: " + "a few more words " * 150)
    assert {event["trigger"] for event in logged(log)} == {"auto"}


async def test_a_conversation_that_began_ends_once_and_leaves_no_transcript(start, log):
    write_settings(hooks=logging(log, "SessionEnd"))
    session = await start()
    session.new_conversation()
    await session.submit("One")
    first = session.id
    session.new_conversation()
    await session.submit("Two")
    await session.close()
    ends = logged(log)
    assert [(e["session_id"], e["reason"]) for e in ends] == [
        (first, "clear"),
        (session.id, "prompt_input_exit"),
    ]
    assert not any(Path(end["transcript_path"]).exists() for end in ends)


async def test_the_user_is_notified_of_a_card_and_of_a_long_wait(start, model_server, log, monkeypatch):
    monkeypatch.setattr(session_hooks, "IDLE_SECONDS", 0.05)
    write_settings(hooks=logging(log, "Notification"))
    model_server.script(call("run_command", command="ls"), say("Done"))
    session = await start()
    session.submit("Go")
    await until(lambda: logged(log))
    await session.choose("no")
    await until(lambda: len(logged(log)) == 2)
    assert [event["notification_type"] for event in logged(log)] == ["permission_prompt", "idle_prompt"]


def test_a_failed_run_tells_its_hooks_before_it_exits(gbs, model_server, log):
    write_settings(hooks=logging(log, "StopFailure", "SessionEnd", "Stop"))
    model_server.script(fail(401, "Bad key"))
    gbs("-p", "Go", code=1)
    failure, end = logged(log)
    assert "key" in failure["error_details"] and end["reason"] == "other"


async def test_a_command_can_be_blocked_before_it_expands(start, model_server, home, log):
    write(home / ".claude/commands/ship.md", "Ship it.")
    write_settings(hooks=on("UserPromptExpansion", f"cat >> {log}; exit 2", matcher="ship"))
    session = await start()
    assert (await session.submit("/ship now")).reason == "not_sent"
    assert (await session.submit("ship now")).status == "done"
    assert [(event["command_name"], event["command_args"]) for event in logged(log)] == [("ship", "now")]


async def test_guidance_is_announced_when_it_is_sent(start, model_server, workspace, log):
    for name in ("AGENTS.md", "api/AGENTS.md", "api/a.txt"):
        write(workspace / name, f"About {name}")
    write_settings(hooks=logging(log, "InstructionsLoaded"))
    model_server.script(call("read_file", path="api/a.txt"), say("Done"))
    await (await start(trust=True)).submit("Go")
    assert [(event["file_path"], event["load_reason"]) for event in logged(log)] == [
        (str(workspace / "AGENTS.md"), "session_start"),
        (str(workspace / "api/AGENTS.md"), "nested_traversal"),
    ]


async def test_changes_of_model_settings_and_folders(start, workspace, tmp_path, log):
    guard = on("PreModelSwitch", "exit 2", matcher="huge")
    write_settings(hooks=guard | logging(log, "PostModelSwitch", "ConfigChange", "DirectoryAdded"))
    session = await start()
    with pytest.raises(UserError, match="a hook blocked"):
        await session.set_model(model="huge")
    (added := tmp_path / "added").mkdir()
    session.add_folder(str(added))
    await until(lambda: logged(log))
    write(workspace / ".claude/settings.local.json", {})
    await session.reload()
    await until(lambda: len(logged(log)) == 2)
    await session.set_model(model="small")
    added, changed, switched = logged(log)[:3]
    assert added["directory"] == str(tmp_path / "added") and changed["source"] == "local_settings"
    assert switched["to_model"] == session.workspace.settings().model == "small"


@pytest.mark.parametrize(("result", "action"), [("true", "accept"), ("exit 2", "decline")])
async def test_hooks_answer_a_servers_question(start, model_server, result, action):
    answer = answers({"action": "accept", "content": {"name": "Ada"}})
    hooks = on("Elicitation", answer, matcher="desk") | on("ElicitationResult", result)
    write_settings(hooks=hooks, mcpServers={"desk": entry(tools=["elicit"])})
    model_server.script(call("mcp__desk__elicit"), say("Done"))
    session = await start(mode="full-auto")
    await session.submit("Go")
    assert action in session.results[0].content and ("Ada" in session.results[0].content) == (
        action == "accept"
    )


async def test_the_transcript_gives_a_call_as_hooks_get_it(start, model_server, log):
    copy = on("Stop", f'cat "$(sed \'s/.*transcript_path":"//; s/".*//\')" >> {log}')
    write_settings(hooks=logging(log, "PreToolUse") | copy)
    model_server.script(
        call("run_command", command="true", timeout=5), call("run_command", timeout="soon"), say("Done")
    )
    await (await start(mode="full-auto")).submit("Go")
    event, _, first, _, second, *_ = logged(log)
    assert event["tool_input"] == first["message"]["content"][0]["input"]
    assert second["message"]["content"][0]["input"] == {"timeout": "soon"}


async def test_the_transcript_has_claude_codes_form(start, model_server, workspace, log):
    write(workspace / "a.txt", "alpha")
    write_settings(hooks=on("Stop", f'cat "$(sed \'s/.*transcript_path":"//; s/".*//\')" > {log}'))
    model_server.script(call("read_file", path="a.txt"), say("Green"))
    await (await start()).submit("Go")
    asked, used, result, answer = lines = logged(log)
    assert [line["type"] for line in lines] == ["user", "assistant", "user", "assistant"]
    assert asked["message"] == {"role": "user", "content": "Go"} and answer["parentUuid"] == result["uuid"]
    (use,), (returned,) = used["message"]["content"], result["message"]["content"]
    assert (use["name"], use["input"]) == ("Read", {"file_path": str(workspace / "a.txt")})
    assert returned["tool_use_id"] == use["id"] and "alpha" in returned["content"]
    assert '"role":"assistant","content":[{"type":"text","text":"Green"}]' in log.read_text()


async def test_exported_variables_reach_this_conversations_commands(start, model_server):
    exports = """printf '%s\\n' 'export STAGE="dry run"' 'export PATH="$PATH:/more"' >> "$CLAUDE_ENV_FILE" """
    write_settings(hooks=on("SessionStart", f"{exports}; echo On main.", matcher="startup"))
    session = await start(mode="full-auto")
    for expected in ("dry run in /more", "none in"):
        model_server.script(call("run_command", command='echo ${STAGE:-none} in "${PATH##*:}"'), say("Done"))
        await session.submit("Go")
        assert last(model_server).startswith(expected)
        session.new_conversation()
    assert last(model_server, 0).startswith("On main.\n\nGo")


async def test_a_background_hook_wakes_the_idle_model(start, model_server, tmp_path):
    go = tmp_path / "go"
    late = f"until test -e {go}; do sleep 0.05; done; echo CI is red >&2; exit 2"
    write_settings(hooks=on("PostToolUse", late, asyncRewake=True))
    model_server.script(call("glob", pattern="*"), say("Pushed"), say("Mended"))
    session = await start()
    assert (await session.submit("Go")).status == "done" and len(model_server.requests) == 2
    go.touch()
    await until(lambda: len(model_server.requests) == 3)
    assert (await session.idle()).status == "done" and last(model_server).count("CI is red") == 1


@pytest.mark.parametrize(
    ("line", "fields", "runs"),
    [
        ("./missing.sh", {}, False),
        ("./missing.sh", {"onFailure": "continue"}, True),
        ("echo Careful >&2; exit 1", {}, True),
        ("exit 1", {"onFailure": "block"}, False),
        (answers({"permissionDecision": "deny"}) + "; exit 1", {}, False),
    ],
)
async def test_a_guard_that_fails(start, model_server, workspace, line, fields, runs):
    write_settings(hooks=on("PreToolUse", line, **fields))
    model_server.script(call("write_file", path="made", content="x"), say("Done"))
    await (await start()).submit("Go")
    assert (workspace / "made").exists() == runs
