"""The note on where the model is, and the user's checks."""

import subprocess
from datetime import date

from tests.support.model_server import call, calls
from tests.support.project import write, write_settings


def git(workspace, *arguments):
    subprocess.run(
        ["git", "-c", "user.name=T", "-c", "user.email=t@example.com", *arguments], cwd=workspace, check=True
    )


def committed(workspace):
    write(workspace / "a.txt", "one\n")
    git(workspace, "init", "-qb", "tides")
    git(workspace, "add", ".")
    git(workspace, "commit", "-qm", "Start")


async def test_the_first_message_tells_the_date_the_branch_and_the_changes(start, model_server, workspace):
    committed(workspace)
    write(workspace / "a.txt", "two\n")
    session = await start()
    await session.submit("Hello")
    await session.submit("Again")
    system, first, _, second = (message["content"] for message in model_server.requests[1]["messages"])
    assert all(fact in first for fact in (str(date.today()), "tides", "a.txt"))
    assert str(date.today()) not in system and second == "Again"


async def test_finding_out_runs_nothing_of_the_repositorys(start, model_server, workspace, tmp_path):
    committed(workspace)
    script = write(workspace / ".git/hooks/post-index-change", f"#!/bin/sh\ntouch {tmp_path}/ran\ncat\n")
    script.chmod(0o755)
    write(workspace / ".gitattributes", "* filter=x\n")
    for key in ("core.fsmonitor", "filter.x.clean"):
        git(workspace, "config", key, str(script))
    write(workspace / "a.txt", "two\n")

    await (await start()).submit("Hello")
    assert "a.txt" in model_server.requests[0]["messages"][1]["content"]
    assert not (tmp_path / "ran").exists()
    subprocess.run(["git", "status"], cwd=workspace, stdin=subprocess.DEVNULL, capture_output=True)
    assert (tmp_path / "ran").exists()


async def test_a_check_runs_once_after_a_step_that_edits_its_files(start, model_server):
    write_settings(checks={"*.py": "echo lint-$((6 * 7)); exit 1"})
    model_server.script(
        call("write_file", path="notes.txt", content="x\n"),
        calls(*(("write_file", {"path": f"src/{name}.py", "content": "x = 1\n"}) for name in "ab")),
    )
    session = await start()
    assert (await session.submit("Go")).status == "done"
    assert [result.ok for result in session.results] == [True, True, True, False]
    assert "lint-42" in model_server.requests[2]["messages"][-1]["content"]
