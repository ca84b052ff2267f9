"""The app's slash commands, and the palette that lists them with the skills and prompts."""

from functools import partial
from typing import TYPE_CHECKING

from tui.app.commands import conversation, embeddings, model, settings, undo
from tui.app.commands.help import help_passages
from tui.app.dialogs.picker import Option, Picker
from tui.session.commands import Command

if TYPE_CHECKING:
    from tui.app.app import GbsApp


async def _help(gbs: "GbsApp", _: str) -> None:
    await gbs.page(
        "Help", help_passages((f"/{c.name} {c.hint}", c.description) for c in gbs.commands.actions.values())
    )


async def _quit(gbs: "GbsApp", _: str) -> None:
    gbs.exit()


def actions(gbs: "GbsApp") -> list[Command]:
    return [
        Command("help", "Show the keys and commands", partial(_help, gbs), key="f1"),
        Command("new", "Start a new conversation", partial(conversation.new, gbs), idle=True),
        Command(
            "resume",
            "Go on with an earlier conversation",
            partial(conversation.resume, gbs),
            "[ID]",
            idle=True,
        ),
        Command(
            "retry",
            "Go on with a turn that did not finish",
            partial(conversation.retry, gbs),
            key="ctrl+r",
            idle=True,
        ),
        Command("model", "Choose the model", partial(model.choose, gbs), "[NAME]", idle=True),
        Command("enlarge", "Give an Ollama model a larger window", partial(model.enlarge, gbs), idle=True),
        Command("reasoning", "Choose how much the model thinks", partial(model.reasoning, gbs), "[LEVEL]"),
        Command(
            "mode", "Choose how much runs unasked", partial(settings.mode, gbs), "[MODE]", key="shift+tab"
        ),
        Command("context", "Show what fills the window", partial(conversation.context, gbs)),
        Command(
            "compact",
            "Summarise the conversation to make room",
            partial(conversation.compact, gbs),
            idle=True,
        ),
        Command("diff", "Show what the last turn changed", partial(undo.diff, gbs)),
        Command("undo", "Revert the last turn's changes to files", partial(undo.undo, gbs), idle=True),
        Command("redo", "Bring back what /undo reverted", partial(undo.redo, gbs), idle=True),
        Command("copy", "Copy the last answer", partial(conversation.copy, gbs)),
        Command("export", "Save the conversation as Markdown", partial(conversation.export, gbs), "[FILE]"),
        Command("skills", "Open the skills pane", partial(settings.skills, gbs), key="f2"),
        Command("mcp", "Open the MCP servers pane", partial(settings.servers, gbs), key="f3"),
        Command("reload", "Read skills and servers again; retry failed ones", partial(settings.reload, gbs)),
        Command("trust", "Review what this workspace wants to load and run", partial(settings.trust, gbs)),
        Command("permissions", "List and revoke standing permissions", partial(settings.permissions, gbs)),
        Command(
            "embeddings",
            "Search skills and tools by meaning too",
            partial(embeddings.choose, gbs),
            "[MODEL|off]",
            idle=True,
        ),
        Command("theme", "Choose the colours", partial(settings.theme, gbs), "[NAME]"),
        Command("quit", "Leave gbs-tui", partial(_quit, gbs), key="ctrl+q"),
    ]


async def palette(gbs: "GbsApp") -> None:
    options = [
        Option(command, f"/{command.name}", command.description, command.key) for command in gbs.commands
    ]
    picker = Picker("Commands", options, verb="run")

    async def act() -> None:
        if (chosen := await picker.outcome) and chosen.run:
            gbs.transcript.action_scroll_end()
            gbs.run_command(chosen.name)
        elif chosen:
            gbs.begin_draft(f"/{chosen.name} ")

    await gbs.show(picker)
    gbs.attempt(act())
