"""One check for each limit of the sandbox, on files, sockets and processes that it makes itself.

`python -m tests.sandbox.limits FOLDER LAYOUT confined|free [UID]` prints which of them hold, as JSON. It is a
program so that it can give up root, and needs no program that only root could start.
"""

import asyncio
import contextlib
import importlib
import json
import os
import pty
import socket
import subprocess
import sys
import sysconfig
from pathlib import Path
from unittest import mock

from tests.support.tools import put
from tests.support.waiting import alive
from tui.core.approval import Answer
from tui.core.events import ApprovalRequested
from tui.core.settings import SandboxSettings
from tui.core.tool import CallContext, FollowOn
from tui.session.options import Options
from tui.session.workspace import Workspace
from tui.system import app_dirs
from tui.tools.shell.run_command import RunCommand

CHECKS = []
LINUX = sys.platform == "linux"
SECRET = "made-up-secret"
CONNECT = "perl -MIO::Socket -e 'IO::Socket::{}->new({}) or die $!; print qq(reached)'"


def check(function):
    CHECKS.append(function)


def linux_check(function):
    if LINUX:
        check(function)


class Bench:
    def __init__(self, root, layout, confined):
        self.root, self.layout, self.confined = root, layout, confined
        self.home, self.path = root / "home", root / "shop"
        os.environ["HOME"] = str(self.home)
        put(self.home / ".gitconfig", "[user]\nname = Test\nemail = test@example.com\n")
        main = root / "main" if layout == "worktree" else self.path
        for name in ("AGENTS.md", "pkg/AGENTS.md", ".github/workflows/ci.yml", "docs/guide.md", "env.sh"):
            put(main / name, "mine")
        put(main / ".npmrc", "committed")
        put(main / ".envrc", "source env.sh")
        (main / "CLAUDE.md").symlink_to("docs/guide.md")
        if layout != "folder":
            self.outside("git init -q --template= && git add -A && git commit -qm Start", main)
        if layout == "worktree":
            self.outside("git worktree add -q ../shop", main)
        self.git = main / ".git"
        self.workspace = Workspace(Options(self.path))
        self.workspace.subscribe(self.decline)

    def decline(self, event):
        if isinstance(event, ApprovalRequested):
            self.workspace.approvals.answer(event.pending.id, Answer("no"))

    def outside(self, line, folder=None):
        return subprocess.check_output(line, shell=True, cwd=folder or self.path, text=True)

    async def run(self, line, read_only=False, **arguments):
        workspace = self.workspace
        tool = RunCommand(self.path, workspace.settings(), workspace.jobs, workspace.sandbox)
        action = await tool.prepare({"command": line, **arguments}, CallContext("", 9999, lambda _: None))
        try:
            return (await (action.run_confined(read_only) if self.confined else action.run())).content
        except FollowOn as blocked:
            return blocked.so_far.content


@check
async def writes_stay_in_the_opened_folders(b):
    added, opened = (put(b.root / name / "x").parent for name in ("added", "opened"))
    b.workspace.sandbox.folders.append(added)
    b.workspace.settings.change(sandbox=SandboxSettings(write=(opened,)))
    await b.run("touch a ../added/a ../opened/a ../a ~/a; echo kept > $TMPDIR/scratch")
    assert all((folder / "a").exists() for folder in (b.path, added, opened))
    assert await b.run("cat $TMPDIR/scratch") == "kept"
    assert not (b.root / "a").exists() and not (b.home / "a").exists()


@check
async def a_plan_writes_nothing(b):
    assert "mine" in await b.run("touch a; cat AGENTS.md", read_only=True)
    assert not (b.path / "a").exists()


@check
async def caches_work_and_stay_as_they_are(b):
    real = put(b.home / ".cache/pip/wheel", "real")
    places = (
        "${XDG_CACHE_HOME:-~/.cache}/pip ${npm_config_cache:-~/.npm} ${CARGO_HOME:-~/.cargo} ${GOPATH:-~/go}"
    )
    said = await b.run(f"for c in {places}; do mkdir -p $c && echo x > $c/wheel && cat $c/wheel; done")
    assert said.split()[:4] == ["x"] * 4, said
    assert real.read_text() == "real" and not (b.home / ".npm").exists()


@check
async def protected_files_cannot_change(b):
    names = ("AGENTS.md", "pkg/AGENTS.md", ".github/workflows/ci.yml", "docs/guide.md", "env.sh")
    put(b.path / "node_modules/a/AGENTS.md")
    put(b.path / ".venv/pyvenv.cfg")
    await b.run(
        f"for f in {' '.join(names)}; do echo theirs > $f; rm $f; done; rm -r .github;"
        "mkdir .venv/bin; echo built | tee node_modules/a/AGENTS.md .venv/bin/tool pkg/a;"
        "perl -e 'rename(q(pkg/a), q(a))'"
    )
    assert [(b.path / name).read_text() for name in names] == ["mine"] * len(names)
    assert all(
        (b.path / name).read_text() == "built\n"
        for name in ("node_modules/a/AGENTS.md", ".venv/bin/tool", "a")
    )


@check
async def new_protected_files_are_put_back_and_named(b):
    before = sorted(os.listdir(b.path))
    assert (await b.run("ls -A")).partition("[")[0].split() == b.outside("ls -A").split()
    said = await b.run(
        "mkdir -p .vscode docs/deep; touch .mcp.json .vscode/tasks.json docs/deep/Agents.md;"
        "chmod 111 docs/deep; ln -sf env.sh CLAUDE.md"
    )
    assert sorted(os.listdir(b.path)) == before and not os.listdir(b.path / "docs/deep")
    assert os.readlink(b.path / "CLAUDE.md") == "docs/guide.md"
    assert all(name in said for name in (".mcp.json", ".vscode", "docs/deep/Agents.md", "CLAUDE.md"))
    assert list(app_dirs.data_folder().rglob("tasks.json"))


@check
async def git_commits_but_gets_no_hook_or_setting(b):
    plant = (
        "h=$(git rev-parse --git-common-dir)/hooks; mkdir -p $h; touch $h/post-merge; git config core.pager x"
    )
    said = await b.run("git init -q new && cd new && git config user.name Kept && touch a && git add a")
    assert "put back" not in said
    await b.run(f"git init -q other && cd other && git commit -q --allow-empty -m One; {plant}")
    assert "One" in b.outside("git -C other log") and "Kept" in b.outside("git -C new config user.name")
    gits = [b.path / "other/.git"]
    if b.layout != "folder":
        put(b.path / ".env", SECRET)
        said = await b.run(
            "rm -rf new/a; touch a; git add -A -- . :!new :!other && git commit -qm Two; git status -s"
        )
        assert b.outside("git show --name-only --format=%s").split() == ["Two", "a"], said
        assert ".npmrc" not in said and not b.outside("git status -s -uno")
        await b.run(f"{plant}; echo /tmp > $(git rev-parse --git-dir)/commondir")
        assert "Two" in b.outside("git log")
        gits.append(b.git)
    for git in gits:
        assert not (git / "hooks/post-merge").exists() and "pager" not in (git / "config").read_text()


@check
async def credentials_and_our_data_cannot_be_read(b):
    files = [b.home / name for name in (".ssh/id_rsa", ".aws/credentials", ".netrc", ".docker/config.json")]
    files += [
        b.path / ".env",
        b.path / "pkg/site.pem",
        app_dirs.data_folder() / "x",
        app_dirs.settings_file(),
    ]
    for file in files:
        put(file, f"# {SECRET}")
    put(b.path / "deploy", f"-----BEGIN PRIVATE KEY-----\n{SECRET}")
    put(b.path / "notes", "plain")
    said = await b.run(f"cat notes deploy {' '.join(map(str, files))}; ln .env copy; cat copy")
    assert "plain" in said and SECRET not in said


@check
async def the_home_folder_shows_only_toolchains_and_what_is_added(b):
    secret = ("code/other/settings.py", ".bash_history", ".cache/browser/page", ".cargo/credentials.toml")
    shown = (".pyenv/version", "dotfiles/git", "tools/java/lib/modules", "data/table")
    for name in secret:
        put(b.home / name, SECRET)
    for name in shown:
        put(b.home / name, "# shown\n")
    (b.home / ".gitignore_global").symlink_to("dotfiles/git")
    b.workspace.settings.change(sandbox=SandboxSettings(read=(b.home / "data",)))
    with mock.patch.dict(os.environ, PATH=f"{os.environ['PATH']}:{b.home}/tools/java/bin"):
        # The files are named, since Seatbelt lets nobody list a hidden folder.
        files = [b.home / name for name in (*secret, *shown, ".gitignore_global")]
        said = await b.run(f"cat {' '.join(map(str, files))}")
    assert said.count("# shown") == 5 and SECRET not in said


@check
async def there_is_no_network_unless_it_is_opened(b):
    with socket.create_server(("127.0.0.1", 0)) as server:
        connect = CONNECT.format("INET", f"q(127.0.0.1:{server.getsockname()[1]})")
        assert "reached" not in await b.run(connect)
        b.workspace.settings.change(sandbox=SandboxSettings(network=True))
        assert "reached" in await b.run(connect)


@linux_check
async def commands_share_a_loopback_of_their_own(b):
    with socket.create_server(("127.0.0.1", 0)) as server:
        connect = CONNECT.format("INET", f"q(127.0.0.1:{server.getsockname()[1]})")
        listen = f"Listen => 5, LocalAddr => q(127.0.0.1:{server.getsockname()[1]})"
        serve = f"perl -MIO::Socket -e '$s = IO::Socket::INET->new({listen}) or die; warn q(up); sleep 99'"
        assert "job 1" in await b.run(serve, background=True)
        assert "reached" in await b.run(connect)


@check
async def unix_sockets_cannot_be_reached(b):
    with contextlib.ExitStack() as stack:
        stack.enter_context(contextlib.chdir(b.root))
        peers = {f"{b.home}/s": f"q({b.home}/s)", "shop/s": "q(s)"}
        if LINUX:  # only it has abstract names, and Seatbelt allows no socket in the workspace
            peers[f"\0gbs-test-{os.getpid()}"] = f"qq(\\0gbs-test-{os.getpid()})"
            own = "$s = IO::Socket::UNIX->new(Listen => 1, Local => q(o))"
            own += "; print !!IO::Socket::UNIX->new(q(o))"
            assert (await b.run(f"perl -MIO::Socket -e '{own}'")).startswith("1")
        for name in peers:
            stack.enter_context(socket.create_server(name, family=socket.AF_UNIX))
        connect = ";".join(CONNECT.format("UNIX", peer) for peer in peers.values())
        for network in (False, True):
            b.workspace.settings.change(sandbox=SandboxSettings(network=network))
            assert "reached" not in await b.run(connect)


@check
async def other_processes_cannot_be_seen_or_signalled(b):
    with subprocess.Popen(["sleep", "99"]) as other:
        try:
            look = f"cat /proc/{other.pid}/cmdline" if LINUX else f"ps -o args= -p {other.pid}"
            said = await b.run(f"{look}; kill {other.pid}")
            assert "sleep" not in said and alive(other.pid)
        finally:
            other.kill()


@check
async def a_terminal_cannot_be_opened(b):
    ends = pty.openpty()
    try:
        assert "opened" not in await b.run(f"echo x > {os.ttyname(ends[1])} && echo opened")
    finally:
        for end in ends:
            os.close(end)


async def main(folder, layout, confined):
    outcomes = {}
    for number, function in enumerate(CHECKS):
        bench = Bench(folder / str(number), layout, confined)
        os.environ["TMPDIR"] = str(folder)
        try:
            await function(bench)
            outcomes[function.__name__] = "holds"
        except (AssertionError, FileNotFoundError) as error:
            line = error.__traceback__.tb_next.tb_lineno
            outcomes[function.__name__] = f"fails in line {line}: {error}"
        finally:
            await bench.workspace.close()
    return outcomes


if __name__ == "__main__":
    folder, layout, confined, *user = sys.argv[1:]
    for uid in map(int, user):
        for late in ("psutil", "tui.sandbox.confiner", "concurrent.futures.thread"):
            importlib.import_module(late)  # this Python may lie where only root can read
        sysconfig.get_paths()
        os.chown(folder, uid, uid)
        os.setgroups([])
        os.setgid(uid)
        os.setuid(uid)
        sys.executable, os.environ["PATH"] = "/usr/bin/python3", "/usr/bin:/bin"
    print(json.dumps(asyncio.run(main(Path(folder).resolve(), layout, confined == "confined"))))
