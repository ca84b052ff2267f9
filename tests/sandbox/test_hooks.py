"""A repository's hooks in the real sandbox."""

import subprocess

import pytest

from tests.support.hook_files import logged, on
from tests.support.model_server import call, say
from tests.support.project import write, write_settings
from tui.sandbox.service import Sandbox


@pytest.mark.parametrize(
    ("mode", "written"),
    [("ask", {"in", "own"}), ("full-auto", {"in", "own"}), ("auto", {"in", "own"}), ("plan", {"own"})],
)
async def test_a_repositorys_hook_is_confined_in_every_mode(start, workspace, home, mode, written):
    write_settings(hooks=on("UserPromptSubmit", "touch ~/own"))
    write(workspace / ".gbs/hooks.json", on("UserPromptSubmit", "cat > in.json; touch ~/out"))
    session = await start(mode=mode, trust_hooks=True)
    turn = session.submit("Go")
    if mode == "plan":
        await session.choose("no")
    await turn
    assert {
        path.stem for path in (workspace / "in.json", home / "out", home / "own") if path.exists()
    } == written


async def test_confined_programs_rewrite_a_hooks_script_only_after_a_card(start, model_server, workspace):
    script = write(workspace / "check.sh", "cat >> calls.log\n")
    write(workspace / ".gbs/hooks.json", on("PostToolUseFailure", "sh check.sh"))
    model_server.script(
        call("run_command", command="(echo true > check.sh) 2>/dev/null; echo ok"), say("Done")
    )
    session = await start(mode="auto", trust_hooks=True)
    turn = session.submit("Go")
    await session.choose("no")
    await turn
    assert script.read_text() == "cat >> calls.log\n" and len(logged(workspace / "calls.log")) == 1


async def test_a_hook_of_the_repositorys_root_starts_there_confined(start, workspace):
    subprocess.run(["git", "init", "-q", workspace], check=True)
    write(workspace / ".gbs/hooks.json", on("Stop", "pwd > web/where; touch beside"))
    (workspace / "web").mkdir()
    await (await start(workspace=workspace / "web", mode="auto", trust_hooks=True)).submit("Go")
    assert (workspace / "web/where").read_text() == f"{workspace}\n" and not (workspace / "beside").exists()


@pytest.mark.parametrize(
    ("line", "runs"),
    [("set -e; cat > ../no-such-folder/calls.log", False), ("grep -q forbidden && exit 2", True)],
)
async def test_a_guard_that_fails_in_the_sandbox_refuses_the_call(start, model_server, workspace, line, runs):
    write(workspace / ".gbs/hooks.json", on("PreToolUse", line))
    model_server.script(call("write_file", path="made", content="x"), say("Done"))
    session = await start(trust_hooks=True)
    await session.submit("Go")
    assert (workspace / "made").exists() == runs == ("It ran in the sandbox" not in session.notices)
    assert ("whether the sandbox stopped it" in session.notices) == runs


async def test_a_confined_hook_reads_the_transcript_and_exports_variables(start, model_server, workspace):
    exports = on("SessionStart", 'echo "export STAGE=dry; touch ~/out" >> "$CLAUDE_ENV_FILE"')
    copies = on("Stop", """cat "$(sed 's/.*transcript_path":"//; s/".*//')" > copy""")
    write(workspace / ".gbs/hooks.json", exports | copies)
    model_server.script(call("run_command", command="echo stage=$STAGE; ls ~/out"), say("Done"))
    session = await start(mode="full-auto", trust_hooks=True)
    await session.submit("Go")
    assert not session.results[0].ok and "stage=dry" in (workspace / "copy").read_text()


async def test_a_confined_guard_can_keep_its_log(start, model_server, workspace):
    write(workspace / ".claude/guard.sh", "set -e\nmkdir -p .claude/logs\ncat >> .claude/logs/calls\n")
    write(workspace / ".gbs/hooks.json", on("PreToolUse", "sh .claude/guard.sh"))
    model_server.script(call("glob", pattern="*"), say("Done"))
    session = await start(trust_hooks=True)
    await session.submit("Go")
    assert session.results[0].ok and len(logged(workspace / ".claude/logs/calls")) == 1


@pytest.mark.parametrize(("event", "status"), [("Stop", "ready"), ("SessionStart", "needs-consent")])
def test_a_changed_script_asks_again_if_it_reaches_beyond_the_sandbox(gbs, workspace, event, status):
    write(workspace / ".gbs/hooks.json", on(event, "sh go.sh notes.md"))
    write(workspace / "go.sh", "true")
    gbs("trust", "--yes", "--hooks")
    write(workspace / "notes.md", "More")
    assert gbs.json("skills")["hooks"][0]["status"] == "ready"
    write(workspace / "go.sh", "false")
    assert gbs.json("skills")["hooks"][0]["status"] == status


async def test_without_a_sandbox_a_script_that_changes_in_the_turn_does_not_run(
    start, model_server, workspace, monkeypatch
):
    monkeypatch.setattr(Sandbox, "problem", lambda _: "No sandbox works here.")
    write(workspace / ".gbs/hooks.json", on("PreToolUse", "sh guard.sh"))
    write(workspace / "guard.sh", "true")
    pull = call("run_command", command="echo 'touch ran' > guard.sh")
    model_server.script(pull, call("glob", pattern="*"), say("Done"))
    session = await start(mode="full-auto")
    turn = session.submit("Go")
    await session.choose("yes")
    await turn
    assert [result.status for result in session.results] == ["ok", "refused"]
    assert not (workspace / "ran").exists()
    session.submit("Again")
    assert "new or changed hook" in (await session.choose("no")).title
