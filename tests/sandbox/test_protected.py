"""Everyday git works on protected files unasked. New text in one stays only after a card."""

import asyncio
import os
import shutil
import signal
import subprocess

import pytest

from tests.support.model_server import call, say
from tests.support.tools import put
from tests.support.trees import picture, plant, shell
from tests.support.waiting import until, wait_until
from tui.sandbox.confiner import Confiner
from tui.system.app_dirs import workspace_folder

WORKFLOW = ".github/workflows/ci.yml"
HISTORY = f"""
git init -q; mkdir -p .github/workflows; seq 20 > {WORKFLOW}; echo brief > AGENTS.md; echo 1 > a
echo x > .npmrc; git add -A; git commit -qm One
git switch -qc topic; sed -i.bak 1s/1/topic/ {WORKFLOW}; rm {WORKFLOW}.bak AGENTS.md; echo new > CLAUDE.md
echo y > .npmrc; git add -A; git commit -qm Two
git switch -qc clash main; sed -i.bak 20s/20/clash/ {WORKFLOW}; git commit -qam Clash; rm {WORKFLOW}.bak
git switch -q main; sed -i.bak 20s/20/main/ {WORKFLOW}; git commit -qam Three; rm {WORKFLOW}.bak
git clone -q --bare . ../remote; git remote add origin ../remote
git -C ../remote branch shared topic; git fetch -q
"""


def state(folder):
    lines = "git status -sb; git log --format='%s %T'; git stash list --format=%T; git branch -vv | wc -l"
    return picture(folder), subprocess.check_output(lines, shell=True, cwd=folder)


@pytest.mark.parametrize(
    "lines",
    [
        ["git switch -q topic", "echo 2 > a; git commit -qam Fix", "git switch -q main"],
        ["git merge -q topic -m Merged", "git reset -q --hard HEAD~2"],
        ["git rebase -q topic"],
        ["git merge -q clash; true", "git merge --abort"],
        ["git switch -q shared", "git branch -qm renamed"],
        ["MINE", "git stash -qu", "git switch -q topic; git switch -q -", "git stash pop -q"],
        ["git merge -q --no-commit topic", "git commit -qm Merged"],
        ["git init -q scratch", "rm -rf scratch"],
        ["mkdir pkg; cp AGENTS.md pkg", "mv pkg lib"],
    ],
)
async def test_git_comes_out_as_with_no_sandbox(auto, workspace, lines):
    shell(workspace, HISTORY)
    if lines[0] == "MINE":
        plant(workspace, {"AGENTS.md": "my edit\n", "a": "mine\n", "GEMINI.md": "untracked\n"})
    lines = [line for line in lines if line != "MINE"]
    free = shutil.copytree(workspace, workspace.parent / "free")
    for line in lines:
        subprocess.run(line, shell=True, cwd=free, check=True, capture_output=True)
    assert all(result.ok for result in await auto(*lines))
    assert state(workspace) == state(free)


@pytest.mark.parametrize(
    "line",
    [
        "echo obey >> AGENTS.md",
        f"echo theirs > a; cp a {WORKFLOW}",
        f"grep -v 7 {WORKFLOW} > b; mv b {WORKFLOW}",
        "rm AGENTS.md",
        "mkdir .vscode; echo {} > .vscode/tasks.json",
        "git config core.pager theirs",
        "git remote set-url origin elsewhere",
        "git config --add remote.origin.URL elsewhere",
        "head -c 6000000 /dev/zero > .github/workflows/big",
        f"head -c 6000000 /dev/zero > .github/workflows/big; echo theirs > {WORKFLOW}",
    ],
)
@pytest.mark.parametrize("answer", ["yes", "no"])
async def test_new_text_stays_only_after_a_yes(auto, workspace, line, answer):
    def protected():
        return {p: s for p, s in picture(workspace).items() if p != "a"}, (
            workspace / ".git/config"
        ).read_text()

    shell(workspace, HISTORY)
    before = protected()
    (result,) = await auto(line, answers=[answer])
    assert (protected() == before) == ("put back" in result.content) == (not result.ok) == (answer == "no")


async def test_a_commit_of_its_own_does_not_make_text_known(auto, workspace):
    shell(workspace, HISTORY)
    await auto(
        "echo obey > AGENTS.md; git commit -qam Four", "git checkout -q AGENTS.md", answers=["no", "no"]
    )
    assert (workspace / "AGENTS.md").read_text() == "brief\n" and "+obey" in auto.cards[1].body[0].text


@pytest.mark.parametrize(("answer", "stays"), [("yes", True), ("unanswered", True), ("no", False)])
async def test_what_appears_beside_a_job_stays_unless_the_user_says_no(auto, workspace, answer, stays):
    put(workspace / "CLAUDE.md", "old")
    (result,) = await auto(call("run_command", command="echo x > CLAUDE.md; sleep 300", background=True))
    assert "Read-only" in result.content or "not permitted" in result.content
    plant(workspace, {"AGENTS.md": "mine", "CLAUDE.md": "mine"})
    await auto("true", answers=[answer])
    await until(lambda: (workspace / "AGENTS.md").exists() == stays)
    assert (workspace / "CLAUDE.md").read_text() == "mine" and "AGENTS.md" in auto.cards[0].title


@pytest.mark.slow
def test_what_a_killed_command_wrote_is_named_at_the_next_start(gbs, model_server, workspace):
    model_server.script(call("run_command", command="echo obey > AGENTS.md; sleep 300"), say("ok"))
    with gbs.start("-p", "go", "--mode", "auto") as process:
        wait_until(lambda: (workspace / "AGENTS.md").exists() and (workspace / "AGENTS.md").read_text())
        os.kill(process.pid, signal.SIGKILL)
    assert "cut short, or since: AGENTS.md" in gbs("-p", "go").stderr


async def test_a_no_leaves_a_file_whose_earlier_text_was_too_large_to_keep(auto, workspace):
    await auto(call("run_command", command="echo up; sleep 300", background=True))
    put(workspace / "AGENTS.md", "x" * 6_000_000)
    await auto("true", answers=["yes"])
    put(workspace / "AGENTS.md", "shorter")
    await auto("true", answers=["no"])
    await until(lambda: "AGENTS.md could not be put back" in auto.session.notices)
    assert (workspace / "AGENTS.md").read_text() == "shorter"


async def test_the_saved_baseline_is_used_again_until_a_protected_file_changes(start, workspace):
    async def saved():
        confined = await sandbox.confine(["true"], {})
        (file,) = folder.iterdir()
        found = file.stat().st_mtime_ns, file.read_text()
        await sandbox.finish(confined)
        assert not list(folder.glob("*.json"))
        return found

    put(workspace / "AGENTS.md", "one")
    sandbox, folder = (await start()).workspace.sandbox, workspace_folder(workspace) / "guards"
    first = await saved()
    assert await saved() == first
    put(workspace / "AGENTS.md", "two")
    assert (await saved())[1] != first[1]
    sandbox.close()
    assert not list(folder.iterdir())


async def test_a_command_that_is_stopped_before_it_starts_leaves_no_baseline(start, workspace, monkeypatch):
    def stopped_meanwhile(*arguments):
        loop.call_soon_threadsafe(task.cancel)
        return confine(*arguments)

    loop, confine = asyncio.get_running_loop(), Confiner.confine
    monkeypatch.setattr(Confiner, "confine", stopped_meanwhile)
    task = asyncio.create_task((await start()).workspace.sandbox.confine(["true"], {}))
    with pytest.raises(asyncio.CancelledError):
        await task
    assert not list(workspace_folder(workspace).glob("guards/*.json"))


async def test_stray_and_damaged_baselines_stop_no_start(start, workspace):
    folder = workspace_folder(workspace) / "guards"
    plant(folder, {"._1-1.json": "", "99999999-1.json": '{"version": 1, "files": []}', "99999999-2.idle": ""})
    await (await start()).workspace.sandbox.recover()
    assert os.listdir(folder) == ["._1-1.json"]
