"""What snapshots do not cover is said, and is never harmed by undo."""

import os

import pytest

from tests.support.trees import commit_all, picture, plant, shell
from tui.core.errors import UserError
from tui.undo.file_state import SIZE_LIMIT
from tui.undo.snapshot import scan
from tui.undo.snapshot.user_git import Ignores
from tui.undo.storage.store import SnapshotStore

GROW = f"head -c {SIZE_LIMIT + 1} /dev/zero"


async def test_ignored_files_are_left_out_unless_a_file_tool_wrote_them(agent, workspace):
    plant(workspace, {".gitignore": "*.env\n!keep.env\nbuild/\n", "a.env": "a", "b.env": "b", "build/x": "x"})
    await agent.write("b.env", "tool")
    await agent.write("build/new/y", "tool")
    changed = await agent.turn("echo more | tee -a a.env b.env keep.env; mkdir -p cache/build; touch new.env")
    assert list(changed) == ["b.env", "build/new/y", "keep.env"]
    assert agent.notices == "Undo does not cover a.env: ignored by git."
    await agent.undo()
    assert [(workspace / name).read_text() for name in ("a.env", "b.env")] == ["amore\n", "b"]
    assert os.listdir(workspace / "build") == ["x"]
    assert "new.env" in agent.plan.notes[0]


async def test_of_a_deleted_ignored_folder_only_what_a_file_tool_wrote_comes_back(agent, workspace):
    plant(workspace, {".gitignore": "build/\n", "build/x": "x", "build/y": "y"})
    await agent.write("build/y", "tool")
    await agent.turn("rm -r build")
    await agent.undo()
    assert [(path.name, path.read_text()) for path in (workspace / "build").iterdir()] == [("y", "y")]
    assert agent.notices == "Undo does not cover build/: ignored by git."


async def test_a_tools_cache_is_no_change(agent):
    assert await agent.turn("mkdir -p .cache/v; echo '*' > .cache/.gitignore; touch .cache/v/x") == {}
    assert await agent.turn("touch .cache/y") == {}


@pytest.mark.parametrize(
    "calls",
    [
        ["rm .gitignore"],
        [": > .gitignore", "echo more >> code"],
        ["echo '*' > .gitignore; echo more >> code"],
        ["echo '*' > src/.gitignore", "echo more >> src/a; rm code"],
        ["echo code >> .gitignore; rm code", "echo again > code"],
    ],
)
async def test_rules_that_change_in_mid_turn_lose_nothing(agent, workspace, calls):
    plant(workspace, {".gitignore": ".env\nout/\n", ".env": "key", "out/x": "x", "code": "c", "src/a": "a"})
    before = picture(workspace)
    await agent.turn(*calls)
    after = picture(workspace)
    await agent.undo()
    assert picture(workspace) == before
    await agent.redo()
    assert picture(workspace) == after


async def test_changed_rules_apply_from_the_next_turn(agent, workspace):
    plant(workspace, {".gitignore": "a\n", "d/a": "", "d/b": ""})
    await agent.turn("echo b > .gitignore")
    assert list(await agent.turn("echo x | tee d/a d/b")) == ["d/a"]


async def test_what_was_moved_out_of_an_ignored_place_is_not_deleted(agent, workspace):
    plant(workspace, {".gitignore": ".env\nout/\n", ".env": "key", "out/x": "x"})
    assert list(await agent.turn("mv .env env.txt; mv out kept; touch new")) == ["new"]
    await agent.undo()
    assert sorted(picture(workspace)) == [".gitignore", "env.txt", "kept", "kept/x"]
    assert "env.txt, kept/: moved" in agent.notices


async def test_each_repository_has_its_own_rules_and_tracked_files_are_covered(workspace, make_agent):
    plant(workspace, {"app/dist/tracked": "", "app/lib/x.log": ""})
    commit_all(workspace / "app/lib")
    shell(workspace, "git init -q; git add app/dist; echo local > .git/info/exclude")
    plant(workspace, {".gitignore": "dist/\n*.log\n"})
    changed = await make_agent(workspace / "app").turn(
        "echo x | tee dist/tracked dist/y a.log local lib/x.log"
    )
    assert list(changed) == ["dist/tracked", "lib/x.log"]


async def test_a_repository_that_ignores_the_whole_workspace_has_no_say(agent, workspace):
    shell(workspace.parent, "git init -q; echo '*' > .gitignore")
    assert list(await agent.turn("touch a")) == ["a"]


async def test_files_that_cross_the_size_limit_are_not_lost(agent, workspace):
    shell(workspace, f"echo small > grows; {GROW} > moves")
    changed = await agent.turn(f"{GROW} >> grows; mv moves moved")
    after = picture(workspace)
    assert list(changed) == ["grows"]
    assert agent.notices == "Undo does not cover moved, moves: over 10 MB."
    await agent.undo()
    assert (workspace / "grows").read_text() == "small\n"
    assert picture(workspace) | {"grows": after["grows"]} == after
    agent.restart()
    await agent.redo()
    assert picture(workspace) == after


async def test_pipes_block_nothing(agent, workspace):
    shell(workspace, "mkdir d; mkfifo pipe d/.gitignore; touch d/x .gitignore")
    assert list(await agent.turn("touch a; rm pipe")) == ["a"]
    assert "pipe: not a file" in agent.notices


async def test_nobodys_git_settings_are_used(agent, workspace, home, monkeypatch):
    plant(
        workspace, {"a.txt": b"one\r\n", ".gitattributes": "* filter=spy diff=spy\n", ".gitignore": "*.log"}
    )
    commit_all(workspace)
    spy = home / "spy"
    plant(home, {"spy": f"#!/bin/sh\ntouch {home}/ran\n", ".config/git/ignore": "*.txt\n"})
    spy.chmod(0o755)
    settings = f"""[core]\nfsmonitor = {spy}\nautocrlf = true\nexcludesFile = {home}/.config/git/ignore
[filter "spy"]\nclean = {spy}\nsmudge = {spy}\n[diff]\nexternal = {spy}\n[diff "spy"]\ntextconv = {spy}\n"""
    for file in (home / ".gitconfig", workspace / ".git/config"):
        with file.open("a") as config:
            config.write(settings)
    variables = {
        "DIR": workspace / ".git",
        "OBJECT_DIRECTORY": workspace / ".git/objects",
        "TRACE": home / "ran",
    }
    for name, value in {**variables, "CONFIG_GLOBAL": home / ".gitconfig", "EXTERNAL_DIFF": spy}.items():
        monkeypatch.setenv(f"GIT_{name}", str(value))
    repository = picture(workspace, git=True)
    assert await agent.turn("echo two > a.txt; touch x.log") == {"a.txt": (1, 1)}
    assert "+two" in await agent.service.diff()
    await agent.undo()
    assert (workspace / "a.txt").read_bytes() == b"one\r\n"
    assert not (home / "ran").exists()
    assert picture(workspace, git=True) == repository


async def test_a_moved_head_is_said(agent, workspace):
    plant(workspace, {"a": "1"})
    commit_all(workspace)
    await agent.turn("echo 2 > a; git pack-refs --all")
    assert (agent.notices, (await agent.service.plan("undo")).notes) == ("", ())
    shell(workspace, "git commit -qam mine")
    assert "HEAD has moved since" in (await agent.service.plan("undo")).notes[0]
    await agent.turn("git checkout -qb other")
    assert "HEAD moved during" in agent.notices


async def test_without_git_calls_run_and_the_user_is_told(agent, workspace, monkeypatch):
    monkeypatch.setenv("PATH", str(workspace))
    await agent.write("a", "1")
    await agent.write("b", "2")
    assert await agent.end() == {}
    assert sorted(picture(workspace)) == ["a", "b"]
    assert agent.notices.count("git is not installed") == 1
    with pytest.raises(UserError, match="git is not installed"):
        await agent.undo()


async def test_in_the_home_folder_only_file_tools_are_covered(home, make_agent):
    agent = make_agent(home)
    await agent.write("notes/a", "1")
    assert list(await agent.turn("touch b; echo 2 >> notes/a", "true")) == ["notes/a"]
    assert agent.notices.count("home folder") == 1
    await agent.undo()
    assert [(home / name).exists() for name in ("notes", "b")] == [False, True]


@pytest.mark.parametrize("limit", ["MOST_PATHS", "MOST_BYTES"])
async def test_a_huge_tree_is_covered_in_part_and_says_where_not(agent, workspace, monkeypatch, limit):
    plant(workspace, {f"data/{i}/{j}": "12345" for i in range(10) for j in range(10)} | {"src/deep/a": "1"})
    monkeypatch.setattr(scan, limit, 70)
    await agent.write("data/0/0", "tool")
    await agent.turn("echo 2 > src/deep/a; mkdir new; echo > new/b")
    assert "all or part of data/;" in agent.notices
    await agent.undo()
    assert {content for _, content, _ in picture(workspace).values()} == {None, b"1", b"12345"}
    assert len(picture(workspace / "data")) == 110


async def test_our_own_data_is_never_part_of_a_snapshot(agent, workspace, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(workspace / "data"))
    assert list(await agent.turn("touch a")) == ["a"]


async def test_tracked_files_of_a_sha256_repository_are_covered(agent, workspace):
    plant(workspace, {".gitignore": "*.log\n", "tracked.log": ""})
    shell(workspace, "git init -q --object-format=sha256; git add -f tracked.log")
    assert list(await agent.turn("echo x | tee tracked.log other.log")) == ["tracked.log"]


def test_gits_warnings_about_a_linked_rule_file_block_nothing(workspace):
    linked = workspace.joinpath(*["n" * 200] * 3)  # long, so that few warnings fill a pipe
    linked.mkdir(parents=True)
    (linked / ".gitignore").symlink_to("elsewhere")
    plant(workspace, {".gitignore": "*.log\n"})
    git = SnapshotStore(workspace).git
    git.create()
    with Ignores(git) as ignores:
        for folder in [linked, workspace] * 300:
            assert ignores.among(workspace, folder, ["a.log", "a.py"]) == {"a.log"}


async def test_a_name_that_is_not_utf8_is_reported_as_the_summary_gave_it(agent):
    changed = await agent.turn(r"touch $(printf 'caf\351')")
    assert list((await agent.undo()).restored) == list(changed) == ["caf\ufffd"]
