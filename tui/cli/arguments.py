"""The command line's grammar."""

import argparse
import difflib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tui import __version__
from tui.session.mcp_arguments import add_actions
from tui.session.options import Options
from tui.text.sanitize import encodable

_EXAMPLES = """\
examples:
  gbs-tui                                       open the app on this folder
  gbs-tui "Fix the failing test"                open it, and send that
  gbs-tui --base-url http://localhost:11434/v1 --model qwen3:8b
  gbs-tui --continue                            go on with the last conversation
  gbs-tui --worktree fix-login                  work beside another gbs-tui
  gbs-tui -p "Explain @main.py"                 one turn, with no screen
  git diff | gbs-tui -p "Review this" --json
  gbs-tui -p "Fix the tests" --allow 'run_command(pytest *)'
  gbs-tui mcp add time -- uvx mcp-server-time

exit codes: 0 done, 1 failed, 2 wrong usage or settings, 130 interrupted"""

_COMMANDS = {
    "models": "list the models and which fit this machine; download, pull, delete or test one",
    "skills": "list the skills, commands and agents; start or install a skill",
    "plugin": "list, add, update or remove plugins",
    "mcp": "list, add, remove or call MCP servers",
    "trust": "review and allow this workspace's skills, servers and hooks",
    "undo": "revert the files that the last turn changed",
    "redo": "bring back what undo reverted",
    "history": "list this workspace's conversations",
    "acp": "serve an editor on stdio, by the Agent Client Protocol",
    "doctor": "check the model, skills, servers, sandbox and git",
}
_SHARED: dict[str, dict[str, Any]] = {
    "-C": {"dest": "workspace", "metavar": "DIR", "help": "the workspace (default: this folder)"},
    "--worktree": {"metavar": "NAME", "help": "work in a git worktree of its own, on the branch NAME"},
    "--base-url": {"metavar": "URL", "help": "the model server; also GBS_BASE_URL, with GBS_API_KEY"},
    "--model": {"metavar": "NAME", "help": "the model; also GBS_MODEL"},
    "--local": {
        "nargs": "?",
        "const": "",
        "metavar": "MODEL",
        "help": "the built-in engine: a GGUF file or repo:file",
    },
    "--projector": {"metavar": "FILE", "help": "the GGUF file with which that model sees images"},
    "--context": {"dest": "context_window", "type": int, "metavar": "N", "help": "the window in tokens"},
    "--max-steps": {"type": int, "metavar": "N", "help": "the most requests in one turn"},
    "--mode": {
        "choices": ("plan", "ask", "auto-edit", "auto", "full-auto"),
        "help": "what runs without asking",
    },
    "--sandbox": {"action": "store_const", "const": True, "help": "confine commands in every mode"},
    "--assist": {"choices": ("auto", "on", "tools", "guided", "off"), "help": "extra help for a small model"},
    "--allow": {"action": "append", "metavar": "PATTERN", "help": "a standing permission; may be repeated"},
    "--deny": {"action": "append", "metavar": "PATTERN", "help": "refuse matching calls; may be repeated"},
    "--trust": {"action": "store_true", "help": "use the workspace's skills and servers, for this run"},
    "--trust-hooks": {"action": "store_true", "help": "run the workspace's hooks, for this run"},
    "--add-dir": {"action": "append", "metavar": "DIR", "help": "another folder to work in; may be repeated"},
    "--append-system": {"action": "append", "metavar": "TEXT", "help": "add to the system prompt"},
    "--file": {"metavar": "PATH", "help": "the open file, for skills with autoAttach"},
    "--no-skills": {"action": "store_true", "help": "use no skills"},
    "--no-mcp": {"action": "store_true", "help": "use no MCP servers"},
    "--json": {"action": "store_true", "help": "print JSON"},
    "--version": {"action": "version", "version": f"gbs-tui {__version__}"},
}
_SETTING_FLAGS = (
    "base_url",
    "model",
    "local",
    "projector",
    "context_window",
    "max_steps",
    "mode",
    "sandbox",
    "assist",
    "allow",
    "deny",
)


def parse(argv: Sequence[str]) -> argparse.Namespace:
    # `--local doctor` means the default model, not a file called doctor.
    words = [
        "--local=" if w == "--local" and n in _COMMANDS else w
        for w, n in zip(argv, [*argv[1:], ""], strict=False)
    ]
    parser = _parser()
    if "-p" in words and not _parser().parse_known_args(words[: words.index("-p")])[1]:
        # Flags may stand between -p and its text.
        parser.add_argument("words", nargs="*")
        args = parser.parse_intermixed_args(words)
        args.command, args.prompt = None, " ".join([*filter(None, [args.prompt]), *args.words])
        return args
    if not _names_a_command(words):
        parser.add_argument("words", nargs="*")
        args = parser.parse_intermixed_args(words)
        args.command = None
        return args
    _add_commands(parser)
    end = words.index("--") if "--" in words else len(words)
    args, others = parser.parse_known_args(words[:end])
    if others and hasattr(args, "names") and not any(word.startswith("-") for word in others):
        args.names += others  # argparse takes no more names once a flag has come between them
    elif others:
        parser.error(f"unrecognized arguments: {' '.join(others)}")
    args.rest = words[end + 1 :]
    if args.rest and args.command != "mcp":
        parser.error(f"unrecognized arguments: {' '.join(args.rest)}")
    return args


def _names_a_command(words: list[str]) -> bool:
    """Whether the commands' grammar, which is slow to build, is needed: not for flags alone or a message.

    A first plain word that is close to a command is taken for a typo.
    """
    if {"-h", "--help"} & set(words) or (words and words[0] in _COMMANDS):
        return True
    if not words or not (others := _parser().parse_known_args(words)[1]):
        return False
    first = next((word for word in others if word[:1] != "-" or " " in word), "")
    swapped = sorted(first.lower()) in map(sorted, _COMMANDS)  # in three letters, difflib sees no likeness
    close = swapped or difflib.get_close_matches(first.lower(), _COMMANDS, 1, 0.7)
    return not first or (" " not in first and bool(close))


def options_from(args: argparse.Namespace, workspace: Path) -> Options:
    return Options(
        workspace,
        {name: getattr(args, name) for name in _SETTING_FLAGS},
        trust=args.trust,
        trust_hooks=args.trust_hooks,
        no_skills=args.no_skills,
        no_mcp=args.no_mcp,
        add_dirs=tuple(_added_folder(given, workspace) for given in args.add_dir or ()),
        append_system="\n\n".join(map(encodable, args.append_system or ())).strip(),
        file=args.file and _open_file(args.file, workspace),
        resume=args.resume,
        continue_last=args.continue_last,
        fork=args.fork,
        output_schema=None if args.output_schema is None else Path(os.path.expanduser(args.output_schema)),
        first_message=" ".join(getattr(args, "words", ())) if args.prompt is None else "",
        interactive=args.prompt is None and args.command in (None, "acp"),
    )


def _added_folder(given: str, workspace: Path) -> Path:
    """Named from the current folder, or else from the workspace."""
    path = os.path.expanduser(given)
    return Path(os.path.realpath(path)) if os.path.isdir(path) else workspace / path


def _open_file(given: str, workspace: Path) -> str:
    """Relative to the workspace, whether it was named from there or from the current folder."""
    for base in (Path(), workspace):
        path = Path(os.path.realpath(base / os.path.expanduser(given)))
        if path.is_relative_to(workspace) and (base == workspace or os.path.exists(path)):
            return path.relative_to(workspace).as_posix()
    return given


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="gbs-tui",
        usage="gbs-tui [options] [TEXT | -p TEXT | COMMAND ...]",
        description="A terminal coding agent for local and other OpenAI-compatible models.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,  # a later flag must not break a script that shortened an earlier one
    )
    parser.add_argument(
        "-p", dest="prompt", nargs="?", const="", metavar="TEXT", help="run one turn with no screen"
    )
    parser.add_argument("--stdin", action="store_true", help="with -p: wait for the end of piped text")
    parser.add_argument(
        "--output-schema", metavar="FILE", help="with -p: answer with JSON that fits this JSON Schema"
    )
    for flag, details in _SHARED.items():
        parser.add_argument(flag, **details)
    stored = parser.add_mutually_exclusive_group()
    stored.add_argument(
        "--continue", dest="continue_last", action="store_true", help="go on with the last conversation"
    )
    stored.add_argument(
        "--resume", nargs="?", const="", metavar="ID", help="go on with that one, or pick one"
    )
    parser.add_argument("--fork", action="store_true", help="with either of these: go on in a copy")
    return parser


def _add_commands(parser: argparse.ArgumentParser) -> None:
    commands = parser.add_subparsers(dest="command", title="commands", metavar="COMMAND", prog="gbs-tui")
    made = {name: _add(commands, name, summary) for name, summary in _COMMANDS.items()}

    models = made["models"].add_subparsers(dest="action", metavar="ACTION")
    for name, summary in (
        ("download", "download a model for the built-in engine; with no NAME, the proposed one"),
        ("pull", "have Ollama download a model; with no NAME, the proposed one"),
        ("delete", "delete a download, or a model of Ollama's"),
        ("test", "give a model eight short tasks in a scratch folder; with no NAME, the one in use"),
    ):
        action = _add(models, name, summary)
        action.add_argument("name", nargs=None if name == "delete" else "?", metavar="NAME")
        effect = "store the better way of assisting" if name == "test" else "do not ask first"
        action.add_argument("--yes", "-y", action="store_true", help=effect)

    skills = made["skills"].add_subparsers(dest="action", metavar="ACTION")
    _add(skills, "new", "start a skill in this workspace").add_argument("name")
    plugins = made["plugin"].add_subparsers(dest="action", metavar="ACTION")
    installing = [_add(skills, "add", "install skills"), _add(plugins, "add", "install plugins")]
    for action in installing:
        action.add_argument("source", metavar="SOURCE", help="a folder, a git URL or owner/repo")
    for action in (*installing, _add(plugins, "update", "fetch newer versions; with no NAME, of all")):
        action.add_argument("names", nargs="*", metavar="NAME")
        action.add_argument("--yes", "-y", action="store_true", help="do not ask first")
    for name in ("remove", "enable", "disable"):
        _add(plugins, name, f"{name} plugins").add_argument("names", nargs="+", metavar="NAME")
    servers = made["mcp"].add_subparsers(dest="action", metavar="ACTION")
    add_actions(lambda name, summary: _add(servers, name, summary))

    choice = made["trust"].add_mutually_exclusive_group()
    choice.add_argument(
        "--yes", "-y", action="store_true", help="consent to skills and servers, without asking"
    )
    choice.add_argument("--revoke", action="store_true", help="forget this workspace's consent")
    made["trust"].add_argument("--hooks", action="store_true", help="with --yes: consent to hooks too")
    made["undo"].add_argument(
        "--jobs", action="store_true", help="what changed while jobs ran on, not a turn"
    )
    made["redo"].set_defaults(jobs=False)
    for name in ("undo", "redo"):
        made[name].add_argument("--yes", "-y", action="store_true", help="do not ask first")
        made[name].add_argument(
            "--keep", action="append", default=[], metavar="PATH", help="leave this file as it is"
        )


def _add(commands: "argparse._SubParsersAction[Any]", name: str, summary: str) -> argparse.ArgumentParser:
    parser: argparse.ArgumentParser = commands.add_parser(
        name, help=summary, description=summary, allow_abbrev=False
    )
    for flag, details in _SHARED.items():
        # With no default of its own, a flag given before the command survives.
        action = parser.add_argument(flag, **details, default=argparse.SUPPRESS)
        if flag not in ("-C", "--trust", "--json"):
            action.help = argparse.SUPPRESS
    return parser
