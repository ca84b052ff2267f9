"""The sandbox destroys nothing unasked, and says what it hid, kept or threw away."""

import os
import subprocess
import sys

import pytest

from tests.support.model_server import call
from tests.support.tools import put
from tests.support.trees import commit_all, picture, plant, shell
from tui.undo.file_state import SIZE_LIMIT

KEY = f"-----BEGIN PRIVATE KEY-----\n{'MIIE7' * 12}\n-----END PRIVATE KEY-----\n"


async def test_what_undo_cannot_keep_is_read_only_and_the_rest_comes_back(auto, workspace):
    plant(workspace, {".gitignore": "data/\nbig\n", "data/survey.csv": "precious"})
    commit_all(workspace)
    shell(workspace, f"truncate -s {SIZE_LIMIT + 1} big")
    (result,) = await auto("git clean -fdx", answers=["no"])
    assert "kept big as it was" in result.content and sorted(os.listdir(workspace)) == [
        ".git",
        ".gitignore",
        "big",
    ]
    await auto.session.undo(await auto.session.plan_undo("undo"))
    assert (workspace / "data/survey.csv").read_text() == "precious"


@pytest.mark.parametrize("answer", ["no", "yes"])
async def test_without_a_snapshot_a_command_asks(auto, workspace, monkeypatch, answer):
    put(workspace / "draft", "precious")
    monkeypatch.setattr("tui.undo.storage.git.find_program", lambda *_: None)
    await auto("rm draft", answers=[answer])
    assert "undo could not take it back" in " ".join(auto.cards[0].flags)
    assert (workspace / "draft").exists() == (answer == "no")


async def test_a_hidden_file_is_refused_and_can_be_opened_by_a_card(auto, workspace):
    put(workspace / ".env", "PORT=8000\nAPI_KEY=abcd1234efgh\n")
    line = ". ./.env && echo $PORT $API_KEY"
    search, first, second = await auto("grep -r PORT .", line, "cp .env copy", answers=["yes"])
    assert "The sandbox hides .env" in search.content and "8000" not in search.content
    assert first.content.startswith("8000 [masked:") and second.ok
    assert (workspace / "copy").read_text() == (workspace / ".env").read_text()


async def test_a_refusal_that_a_program_keeps_quiet_about_is_told(auto, workspace):
    plant(workspace, {"app/.env": "PORT=8000\n", "load.sh": "cat app/.env 2>&-"})
    results = await auto("cp -r app web 2>/dev/null; ls", *["sh load.sh", "true"] * 2)
    assert ["The sandbox hides" in result.content for result in results] == [True, True, True, False, False]


async def test_the_home_folder_is_said_to_be_hidden(auto, home):
    put(home / "code/shop/notes", "private")
    (result,) = await auto("cat ~/code/shop/notes")
    assert "The sandbox hides ~/code/shop/notes" in result.content and "private" not in result.content


async def test_a_commands_temporary_file_can_be_read(auto, workspace):
    path = f"/tmp/{os.urandom(6).hex()}.log"
    written, read = await auto(f"echo 12 passed > {path}", call("read_file", path=path))
    assert "12 passed" in read.content and "thrown away" in written.content and not os.path.exists(path)


async def test_thousands_of_keys_stop_no_command_and_none_is_shown(auto, workspace):
    certificate = put(workspace / "certificates/0.pem", "-----BEGIN CERTIFICATE-----\npublic\n")
    for folder in ("committed", "local/keys"):
        put(workspace / folder / "0.key", KEY)
        for first in (certificate, workspace / folder / "0.key"):
            for number in range(1, 600):
                if not first.with_stem(str(number)).exists():
                    os.link(first, first.with_stem(str(number)))
        if folder == "committed":
            commit_all(workspace)
    (result,) = await auto("cat certificates/7.pem committed/7.key local/keys/7.key")
    assert "public" in result.content and "hides local/keys/7.key" in result.content
    assert result.content.count("[masked:") == 1 and "MIIE" not in result.content


async def test_what_git_could_not_do_is_named(auto, start, workspace):
    plant(workspace, {"pkg/a": "1", "above": "1"})
    commit_all(workspace)
    shell(
        workspace,
        "git switch -qc topic; echo 2 > above; git commit -qam Two; git switch -q -; touch pkg/.env",
    )
    auto.session = await start(mode="auto", workspace=workspace / "pkg")
    switched, added = await auto("git switch topic >/dev/null 2>&1", "git add -A .", answers=["yes"])
    assert f"kept git from updating {workspace / 'above'}" in switched.content
    assert "git could not update" in " ".join(auto.cards[0].flags)
    assert "Git passed over .env" in added.content and "kept git" in auto.session.notices


async def test_git_overlooks_a_denied_file(auto, start, workspace):
    plant(workspace, {"vault/plan": "private", "a": "1"})
    os.utime(workspace / "vault/plan", (1e9, 1e9))
    commit_all(workspace)
    auto.session = await start(mode="auto", deny=["read_file(vault/**)"])
    before = picture(workspace / "vault")
    (result,) = await auto("echo 2 > a; git commit -qam Two; git status -s; git show --name-only --format=")
    assert result.content == "a" and picture(workspace / "vault") == before


@pytest.mark.skipif(sys.platform != "linux", reason="it needs /proc")
async def test_a_link_that_cannot_be_read_causes_no_fault(auto):
    """Such is the `exe` of another user's process, and of one that has ended."""
    with subprocess.Popen(["true"]) as ended:
        os.waitid(os.P_PID, ended.pid, os.WEXITED | os.WNOWAIT)
        link = f"/proc/{ended.pid}/exe"
        ran, read = await auto(f"echo {link}: not found", call("read_file", path=link))
    assert ran.ok and link in ran.content and "cannot be read" in read.content
