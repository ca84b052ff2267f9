"""The app's slash commands, and the palette that lists them with the skills and prompts."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from tui.app.app import GbsApp
from tui.app.commands import conversation, embeddings, model, plugins, project, settings, undo
from tui.app.commands.help import help_blocks
from tui.app.dialogs.picker import Option, Picker
from tui.app.panes.jobs import list_jobs
from tui.session.commands import Command

CommandHandler = Callable[[GbsApp, str], Awaitable[None]]
"""Runs a command, given the text after its name."""


async def _help(gbs: GbsApp, _: str) -> None:
    rows = ((f"/{c.name} {c.hint}", c.description) for c in gbs.commands.actions.values())
    await gbs.page("Help", help_blocks(rows))


async def _quit(gbs: GbsApp, _: str) -> None:
    gbs.exit()


def actions(gbs: GbsApp) -> list[Command]:
    def command(name: str, description: str, run: CommandHandler, hint: str = "", **options: Any) -> Command:
        return Command(name, description, partial(run, gbs), hint, **options)

    return [
        command("help", "Show the keys and commands", _help, key="f1"),
        command("new", "Start a new conversation", conversation.new, idle=True),
        command("clear", "The same as /new", conversation.new, idle=True),
        command("rewind", "Go back to before an earlier message", undo.rewind, key="esc esc", idle=True),
        command("fork", "Go on in a copy of this conversation", conversation.fork, idle=True),
        command("rename", "Name this conversation", conversation.rename, "NAME"),
        command("resume", "Go on with an earlier conversation", conversation.resume, "[ID]", idle=True),
        command(
            "retry", "Go on with a turn that did not finish", conversation.retry, key="ctrl+r", idle=True
        ),
        command("model", "Choose the model", model.choose, "[NAME]", idle=True),
        command("enlarge", "Give an Ollama model a larger window", model.enlarge, idle=True),
        command("reasoning", "Choose how much the model thinks", model.reasoning, "[LEVEL]"),
        command("assist", "Choose how a small model is helped", model.assist, "[WAY]", idle=True),
        command("mode", "Choose how much runs unasked", settings.mode, "[MODE]", key="shift+tab"),
        command("context", "Show what fills the window", conversation.context),
        command(
            "compact", "Summarise the conversation to make room", conversation.compact, "[FOCUS]", idle=True
        ),
        command("diff", "Show what each turn changed, or all of them", undo.diff, "[all]"),
        command("undo", "Revert the last turn's changes to files", undo.undo, idle=True),
        command("redo", "Bring back what /undo reverted", undo.redo, idle=True),
        command("review", "Have the changes reviewed", conversation.review, "[BRANCH]", idle=True),
        command("status", "Show the model, usage, speed and cache hits", conversation.status),
        command("copy", "Copy the last answer", conversation.copy),
        command("export", "Save the conversation as Markdown", conversation.export, "[FILE]"),
        command("init", "Have the model write an AGENTS.md", project.init, "[WISHES]", idle=True),
        command("add-dir", "Let the agent work in another folder", project.add_dir, "[DIR]", idle=True),
        command("skills", "Open the skills pane", settings.skills, key="f2"),
        command("mcp", "Open the MCP servers pane", settings.servers, key="f3"),
        command("jobs", "List the commands in the background", list_jobs),
        command("plugins", "Add, update or remove plugins", plugins.manage, "[ACTION …]", idle=True),
        command("reload", "Read skills and servers again; retry failed ones", settings.reload),
        command("trust", "Review what this workspace wants to load and run", settings.trust),
        command("permissions", "List and revoke standing permissions", settings.permissions),
        command(
            "embeddings",
            "Search skills and tools by meaning too",
            embeddings.choose,
            "[MODEL|off]",
            idle=True,
        ),
        command("theme", "Choose the colours", settings.theme, "[NAME]"),
        command("quit", "Leave gbs-tui", _quit, key="ctrl+q"),
    ]


async def palette(gbs: GbsApp) -> None:
    options = [Option(c, f"/{c.name}", c.description, c.key) for c in gbs.commands]
    picker = Picker("Commands", options, verb="run")

    async def act() -> None:
        if (chosen := await picker.outcome) and chosen.run:
            gbs.transcript.action_scroll_end()
            gbs.run_command(chosen.name)
        elif chosen:
            gbs.begin_draft(f"/{chosen.name} ")

    await gbs.show(picker)
    gbs.attempt(act())
