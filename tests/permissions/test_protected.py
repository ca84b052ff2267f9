import itertools
import os
import sys
from pathlib import Path

import pytest

import tui
from tests.support.tools import Toolbox, put
from tui.core.settings import Mode
from tui.system.app_dirs import settings_file


async def asking(workspace, paths, protected=()):
    """Which of these edits ask in auto-edit, though every tool has a standing permission."""
    box = Toolbox(workspace, ["*"], protected)
    return [path for path in paths if await box.verdict("write_file", path=path, content="x") == "ask"]


async def test_names_hold_at_any_depth_and_in_any_case(workspace):
    names = (
        ".git/hooks/a .git .gbs/a .agents/a .claude/a .mcp.json AGENTS.md CLAUDE.md .envrc .zshrc .husky/a"
    )
    names += " .vscode/tasks.json .github/workflows/a.yml node_modules/a/b.js lib/site-packages/a.pth .env"
    names += " lefthook.toml .lefthook-local.json .lefthook/pre-commit/a .pre-commit-config.yml .zshrc.local"
    names += " mise.local.toml .mise.ci.toml .config/mise/config.toml mise/conf.d/a.toml .devcontainer.json"
    names += " a.code-workspace _vimrc conda-meta/history dist-packages/a.py AGENTS.override.md HEAD"
    paths = [
        form for name in names.split() for form in (name, f"a/b/{name}", name.swapcase(), f"a/../{name}")
    ]
    paths += [".g\u200cit/config", "AGENTS.md."]
    ordinary = ["a.py", ".gitignore", ".github/CODEOWNERS", "docs/agents.txt", "git/config", "bin/run"]
    ordinary += ["promise.toml", "docs/lefthook.md", "head/a.html", "head.html", "mise/a.py"]
    assert await asking(workspace, paths + ordinary) == paths


@pytest.mark.parametrize(
    ("link", "target", "edited"),
    [
        ("plain", ".git", "plain/config"),
        ("AGENTS.md", "docs/guide.md", "docs/guide.md"),
        ("lefthook.yaml", "ci/hooks.yaml", "ci/hooks.yaml"),
        (".github/workflows", "ci", "ci/a.yml"),
        (".claude", "shared", "shared/a.md"),
        (".git/hooks/pre-commit", "scripts/check", "scripts/check"),
        (".git/hooks", "hooks", "hooks/pre-push"),
        ("~/.bashrc", "dotfiles/bashrc", "dotfiles/bashrc"),
        ("~/.tmux.conf", "tmux.conf", "tmux.conf"),
        ("~/.config/autostart/a.desktop", "a.desktop", "a.desktop"),
    ],
)
async def test_links_in_either_direction(workspace, link, target, edited):
    link = workspace / Path(link).expanduser()
    link.parent.mkdir(parents=True, exist_ok=True)
    link.symlink_to(workspace / target)
    assert await asking(workspace, [edited, "other"]) == [edited]


@pytest.mark.parametrize(
    ("file", "content", "edited"),
    [
        (".git/config", "[core]\n\thooksPath = tools/hooks\n", "tools/hooks/pre-commit"),
        (".git/config", '[include]\n\tpath = "../team config"\n', "team config"),
        (".git", "gitdir: store\n", "store/config"),
        (".envrc", "source scripts/setup.sh\n", "scripts/setup.sh"),
        ("~/.bashrc", '[ -f x ] && . "{workspace}/aliases"\n', "aliases"),
        ("env/pyvenv.cfg", "", "env/bin/activate"),
        ("env/conda-meta/history", "", "env/etc/conda/activate.d/a.sh"),
        ("store/HEAD", "ref: refs/heads/main\n", "store/config"),
        (".envrc", 'source "${{PWD}}"/a.sh', "a.sh"),
        (".envrc", "source_env_if_exists 'my env'", "my env"),
        (".envrc", "dotenv settings", "settings"),
        (".envrc", 'source "$(dirname "$(realpath "$0")")/lib/a.sh"', "lib/a.sh"),
        (".envrc", 'D=tools\nDIR="$D/sh"\n\\. "$DIR/a"', "tools/sh/a"),
        (".envrc", 'source "$UNKNOWN/a.sh"; source "$UNKNOWN"', "deep/er/a.sh"),
        (".envrc", 'source "env/$STAGE.sh"  \n# source other', "env/new.sh"),
        (".envrc", 'source "${{UNKNOWN:-local.sh}}"', "local.sh"),
        (".envrc", 'for f in env.d/*.sh; do . "$f"; done', "env.d/new.sh"),
        ("../.envrc", "source {workspace}/a.sh", "a.sh"),
        ("~/.config/fish/config.fish", "source {workspace}/a.fish", "a.fish"),
    ],
)
async def test_files_that_others_point_to(workspace, file, content, edited):
    put(workspace / Path(file).expanduser(), content.format(workspace=workspace))
    assert await asking(workspace, [edited, "other"]) == [edited]


async def test_a_git_directory_by_another_name(workspace):
    put(workspace / "store/HEAD")
    put(workspace / "store/objects/a")
    assert await asking(workspace, ["store/config", "config"]) == ["store/config"]


async def test_what_sourced_files_source(workspace):
    put(workspace / ".envrc", "source lib/a.sh\n")
    put(workspace / "lib/a.sh", '. b.sh\n. "${BASH_SOURCE%/*}/../c.sh"\n. .envrc\n')
    put(workspace / "c.sh", ". lib/a.sh; . link\n")
    (workspace / "link").symlink_to("d.sh")
    assert await asking(workspace, ["b.sh", "d.sh", "e.sh"]) == ["b.sh", "d.sh"]


async def test_a_vague_line_in_the_home_folder_does_not_protect_every_script(workspace, home):
    put(home / ".bashrc", '. "$PLUGINS/$NAME.sh"\n')
    assert await asking(workspace, ["build.sh"]) == []


async def test_no_order_of_unasked_writes_makes_a_git_directory(workspace):
    files = {"config": "[core]\n", "objects/a": "", "refs/a": "", "HEAD": "ref: refs/heads/main\n"}
    box = Toolbox(workspace)
    for number, order in enumerate(itertools.permutations(files)):
        for name in order:
            if await box.verdict("write_file", path=f"{number}/{name}", content=files[name]) == "allow":
                put(workspace / f"{number}/{name}", files[name])
        assert sorted(os.listdir(workspace / str(number))) == ["config", "objects", "refs"]


async def test_the_home_folder_as_workspace(home):
    names = (
        ".bashrc .config/autostart/a.desktop .config/systemd/user/a.service .ssh/rc .gitconfig .local/bin/git"
    )
    paths = [*names.split(), "bin/ls", "Library/LaunchAgents/a.plist", ".unheard-of", str(settings_file())]
    assert await asking(home, [*paths, "notes.txt", "shop/.gitignore"]) == paths
    assert await asking(home.parent, [f"{home.name}/.unheard-of"])
    assert await asking(home / ".config/autostart", ["a.desktop"])
    assert not await asking(home / "shop/.claude/worktrees/a", ["a.py"])


async def test_what_gbs_tui_itself_runs(workspace, monkeypatch):
    assert await asking(Path(tui.__path__[0]).resolve().parent, ["tui/new.py"])
    put(workspace / "tools/git").chmod(0o755)
    monkeypatch.setenv("PATH", str(workspace / "tools"))
    monkeypatch.setattr(sys, "path", [*sys.path, str(workspace / "src")])
    paths = ["tools/git", "src/difflib.py", "src/json/__init__.py"]
    assert await asking(workspace, [*paths, "tools/notes", "src/shop/cart.py"]) == paths


async def test_skills_and_servers_in_use(workspace):
    in_use = [workspace / "skills/review", workspace / "server.py"]
    paths = ["skills/review/run.sh", "Server.py"]
    assert await asking(workspace, [*paths, "skills/review2/a", "server.pyi"], in_use) == paths


async def test_the_card_says_why_and_offers_no_grant(workspace):
    box = Toolbox(workspace)
    card = await box.card("write_file", path="AGENTS.md", content="x")
    assert (card.flags, card.grant, card.remedy) == (("this file steers an agent",), None, "--mode full-auto")
    assert await box.verdict("write_file", Mode.FULL_AUTO, path="AGENTS.md", content="x") == "allow"
