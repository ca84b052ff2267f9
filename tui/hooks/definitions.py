"""Reading hooks from their files. An entry that is broken or unsupported is listed, and fails alone."""

import contextlib
import json
import math
import re
import shlex
import warnings
from collections.abc import Iterator
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import NamedTuple

from tui.core.user_hook import NAME_LIST, UserHook
from tui.system.files import Unreadable, placed, read_text
from tui.system.json_file import read_object
from tui.system.plugin_variables import unset_options
from tui.text.folder_variables import PLUGIN_OPTION, expand_folders
from tui.text.json_values import fields_of, items_of, mapping
from tui.text.safe_yaml import as_bool, as_text, normalise_key
from tui.text.sanitize import encodable, one_line

OWN_FILE = ".gbs/hooks.json"
_TOOL_EVENTS = ("PreToolUse", "PermissionRequest", "PostToolUse", "PostToolUseFailure")
EVENTS = (
    *(
        "SessionStart",
        "SessionEnd",
        "UserPromptSubmit",
        "UserPromptExpansion",
        *_TOOL_EVENTS,
        "PostToolBatch",
    ),
    *("Stop", "StopFailure", "SubagentStart", "SubagentStop", "PreCompact", "PostCompact", "Notification"),
    *("InstructionsLoaded", "ConfigChange", "DirectoryAdded", "PreModelSwitch", "PostModelSwitch"),
    *("Elicitation", "ElicitationResult"),
)
_EVENTS = {normalise_key(event): event for event in EVENTS}
_WITHOUT_MATCHER = ("UserPromptSubmit", "PostToolBatch", "Stop")
_DEFAULT_SECONDS = 600
_SESSION_END_SECONDS = 5  # quitting waits for it
_MOST_HOOKS = 500
_FORM = 'Write {"hooks": {"EVENT": [{"matcher": "…", "hooks": [{"type": "command", "command": "…"}]}]}}'


class HookFile(NamedTuple):
    """What a JSON file says about hooks."""

    hooks: list[UserHook]
    disables_all: bool = False


def read_file(blank: UserHook) -> HookFile:
    """`blank` names the file, and holds all else that its hooks share."""
    text, own = text_or_nothing(blank.path), blank.path.match(OWN_FILE)
    try:
        document = read_object(blank.path)
    except FileNotFoundError:
        return HookFile([])
    except Unreadable as error:
        concerns_hooks = own or not text or "hooks" in text.lower()  # Claude Code's settings hold much else
        broken = _broken(blank, error.line, f"{error.cause}. Mend it, or delete it")
        return HookFile([broken] if concerns_hooks else [])
    fields = fields_of(document)
    bare = own and not fields.keys().isdisjoint(_EVENTS)
    hooks = read_events(blank, fields.get("hooks", document if bare else None), text)
    return HookFile(hooks, bool(as_bool(fields.get("disableallhooks"))))


def text_or_nothing(path: Path) -> str:
    """For finding a problem's line."""
    with contextlib.suppress(FileNotFoundError, Unreadable):
        return read_text(path)
    return ""


def read_events(blank: UserHook, events: object, text: str = "") -> list[UserHook]:
    """The hooks in the value of a `hooks` key. `text` is its file's, in which a problem's line is found."""
    if not events:
        return []
    if not isinstance(events, dict):
        return [_broken(blank, _line(text, "hooks"), f"hooks must map events to lists. {_FORM}")]
    hooks: list[UserHook] = []
    for written, matcher, entry in entries_of(events):
        if len(hooks) == _MOST_HOOKS:
            return [_broken(blank, 0, f"it holds over {_MOST_HOOKS} hooks. Keep fewer")]
        event = _EVENTS.get(normalise_key(written), one_line(written, 40))
        hook = _checked(replace(blank, event=event, definition=fields_of(entry)), matcher, entry)
        if hook.problem:
            line = _line(
                text, written, as_text(matcher), hook.command or as_text(hook.definition.get("type"))
            )
            hook = replace(hook, problem=_placed(blank, line, hook.problem))
        hooks.append(hook)
    return hooks


def read_front_matter(blank: UserHook, events: object, *, agent: bool) -> list[UserHook]:
    """The hooks of a skill, command or agent. In an agent's file, `Stop` means that agent's."""
    hooks = read_events(blank, events, text_or_nothing(blank.path))
    return [replace(hook, event="SubagentStop") if agent and hook.event == "Stop" else hook for hook in hooks]


def entries_of(events: object) -> Iterator[tuple[str, object, object]]:
    """Each entry after its event and matcher. One may stand without its list, and without a group."""
    pasted = fields_of(events).get("hooks")  # a whole settings file under the key
    for event, groups in mapping(pasted if isinstance(pasted, dict) else events).items():
        for group in items_of(groups):
            fields = fields_of(group)
            yield from ((event, fields.get("matcher"), e) for e in items_of(fields.get("hooks", group)))


def _checked(hook: UserHook, matcher: object, entry: object) -> UserHook:
    command, kind = hook.definition.get("command"), as_text(hook.definition.get("type")).strip().lower()
    if isinstance(matcher, list):
        matcher = "|".join(map(as_text, matcher))
    rewakes = bool(as_bool(hook.definition.get("asyncrewake")))
    hook = replace(
        hook,
        matcher="" if hook.event in _WITHOUT_MATCHER else as_text(matcher).strip(),
        command=encodable(as_text(command)).strip() if isinstance(command, str | bool) else "",
        background=rewakes or bool(as_bool(hook.definition.get("async"))),
        rewakes=rewakes,
        once=bool(hook.owner and as_bool(hook.definition.get("once"))),
        on_failure=as_text(hook.definition.get("onfailure")).strip().lower(),
    )
    if hook.event not in EVENTS:
        near = "".join(f". The nearest is {event}" for event in get_close_matches(hook.event, EVENTS, 1, 0.8))
        problem = f"the event {hook.event} is unsupported{near}"
        return replace(hook, status="unsupported", problem=problem)
    if kind not in ("", "command"):
        problem = f"the type {one_line(kind, 40)} is unsupported. Only command hooks run"
        return replace(hook, status="unsupported", problem=problem)
    if (shell := as_text(hook.definition.get("shell")).strip().lower()) not in ("", "bash"):
        return replace(hook, status="unsupported", problem=f"the shell {one_line(shell, 40)} is unsupported")
    try:
        if not isinstance(entry, dict) or isinstance(matcher, dict):
            raise ValueError(f"an entry of {hook.event} has the wrong form. {_FORM}")
        _check_matcher(hook.matcher)
        if hook.on_failure not in ("", "block", "continue"):
            raise ValueError("onFailure must be block or continue")
        if hook.condition and hook.event not in _TOOL_EVENTS:
            raise ValueError(f"`if` tests a tool call, and {hook.event} has none. Remove it")
        line = _line_to_run(hook)
        if hook.plugin and (unset := PLUGIN_OPTION.findall(expand_folders(line, hook.variables))):
            raise ValueError(unset_options(hook.plugin, unset))
        return replace(hook, command=line, timeout=_seconds(hook))
    except ValueError as error:
        return replace(hook, status="invalid", problem=str(error))


def _check_matcher(matcher: str) -> None:
    if matcher == "*" or NAME_LIST.fullmatch(matcher):
        return
    try:
        with warnings.catch_warnings(action="ignore"):
            re.compile(matcher)
    except (re.error, RecursionError, OverflowError) as error:
        raise ValueError(f"the matcher is no regular expression ({error}). Write, say, Edit|Write") from None


def _line_to_run(hook: UserHook) -> str:
    """With `args`, the command is one program and no shell line."""
    arguments = hook.definition.get("args")
    if not isinstance(arguments, list | None):
        raise ValueError("args must be a list of texts")
    words = [hook.command, *(encodable(as_text(word)) for word in arguments or ())]
    if "\0" in "".join(words):
        raise ValueError("the command holds a NUL character. Remove it")
    if not hook.command:
        raise ValueError(f"a hook of {hook.event} has no command. Give it one, as text")
    return hook.command if arguments is None else shlex.join(words)


def _seconds(hook: UserHook) -> float:
    default = _SESSION_END_SECONDS if hook.event == "SessionEnd" else _DEFAULT_SECONDS
    with contextlib.suppress(ValueError):
        if 0 < (seconds := float(as_text(hook.definition.get("timeout")).strip() or default)) < math.inf:
            return seconds
    raise ValueError("timeout must be a number of seconds above 0, such as 60")


def _line(text: str, *marks: str) -> int:
    """The line that is reached by looking for each mark in turn. The parsers keep no positions."""
    position = 0
    for mark in marks:
        found = (text.find(form, position) for form in (json.dumps(mark, ensure_ascii=False), mark))
        position = next((at for at in found if mark and at >= 0), position)
    return text.count("\n", 0, position) + 1 if text else 0


def _placed(blank: UserHook, line: int, cause: str) -> str:
    return placed(blank.origin, line, f"{cause}.")


def _broken(blank: UserHook, line: int, cause: str) -> UserHook:
    return replace(blank, status="invalid", problem=_placed(blank, line, cause))
