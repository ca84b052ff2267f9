"""Our calls and results in the form that scripts written for Claude Code expect."""

import os
from dataclasses import replace
from pathlib import Path

from tui.core.builtin_tools import EDIT_FILE, READ_FILE, RENAME, RUN_COMMAND, declaration
from tui.core.messages import Json, Result
from tui.core.tool import Action
from tui.system.files import real_path

_MOST_MILLISECONDS = 10**9


def calls_in(action: Action) -> list[Action]:
    """The calls that hooks are shown. A guard on edits expects one file, so a rename is an edit of each."""
    if action.tool != RENAME.name:
        return list(action.parts or [action])
    edit = {"path": "", **(action.arguments or {}), "all": True}
    return [replace(action, paths=(path,), arguments=edit) for path in action.paths]


def _shown_as(action: Action) -> str:
    return EDIT_FILE.name if action.tool == RENAME.name else action.tool


def tool_names(action: Action) -> list[str]:
    """All that a matcher may call the tool. The first is its `tool_name`."""
    names = [*declaration(_shown_as(action)).claude_names, _shown_as(action), action.tool]
    if action.tool.startswith("mcp__") and ":" in action.asker:  # a plugin's server
        names.append(action.tool.replace("mcp__", "mcp__plugin_", 1))
    return names + [name for part in action.parts for name in tool_names(part)]


def tool_input(action: Action) -> Json:
    arguments = dict(action.arguments or {})
    shown = declaration(_shown_as(action))
    if shown.claude_names and "path" in arguments and action.paths:
        named, real = Path(os.path.normpath(action.paths[0])), real_path(action.paths[0])
        arguments["path"] = str(named if real_path(named) == real else real)  # `link/..` leads elsewhere
    return their_arguments(shown.name, arguments)


def their_arguments(tool: str, ours: Json) -> Json:
    """In Claude Code's names and units. The values need not have been checked."""
    names = declaration(tool).claude_arguments
    arguments = {names.get(name, name): value for name, value in ours.items()}
    if tool == RUN_COMMAND.name and isinstance(timeout := arguments.get("timeout"), int | float):
        arguments["timeout"] = round(min(timeout * 1000, _MOST_MILLISECONDS)) if timeout > 0 else 0
    return arguments


def our_arguments(tool: str, given: Json) -> Json:
    """The reverse of `their_arguments`."""
    names = {theirs: ours for ours, theirs in declaration(tool).claude_arguments.items()}
    arguments = {names.get(name, name): value for name, value in given.items()}
    if tool == RUN_COMMAND.name and isinstance(timeout := arguments.get("timeout"), int | float):
        arguments["timeout"] = min(max(timeout, 0), _MOST_MILLISECONDS) / 1000
    return arguments


def tool_response(action: Action, result: Result) -> object:
    if action.kind == "remote":
        return [{"type": "text", "text": result.content}]
    response: Json = {"success": result.ok, "content": result.content}
    path = tool_input(action).get("file_path")
    if action.kind == "command":  # we keep a command's two streams as one
        response |= {"stdout": result.content, "stderr": "", "interrupted": False}
    elif action.kind == "edit":
        response |= {"filePath": path}
    elif action.tool == READ_FILE.name:
        response |= {"type": "text", "file": {"filePath": path, "content": result.content}}
    return response
