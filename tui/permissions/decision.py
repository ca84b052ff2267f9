"""The one pure decision: does this call run, ask, or get refused?"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from tui.core.settings import Mode
from tui.core.tool import Access, Action
from tui.permissions.inspect_call import CallDetails
from tui.permissions.patterns import Pattern


@dataclass(frozen=True)
class Decision:
    verdict: Literal["allow", "ask", "refuse"]
    reason: str = ""
    """For the model when refused; for the card when it asks for more than the mode's sake."""
    always: bool = False
    """No standing permission could cover it."""


_ALLOW = Decision("allow")


def decide(action: Action, facts: CallDetails, mode: Mode, standing: Sequence[Pattern]) -> Decision:
    if action.kind == "edit" and not all(place.inside for place in facts.places):
        return Decision("refuse", "File tools never write outside the project folder.")
    if mode is Mode.PLAN and _changes_things(action):
        return Decision("refuse", "Plan mode allows only reading. Finish looking, then reply with your plan.")
    if mode is Mode.FULL_AUTO:
        return _ALLOW
    if reason := _always_asks(action, facts):
        return Decision("ask", reason, always=True)
    if action.kind == "internal" or (action.kind == "edit" and mode is Mode.AUTO_EDIT):
        return _ALLOW
    if _covered(action, facts, [pattern for pattern in standing if pattern.names(action.tool)]):
        return _ALLOW
    return Decision("ask", "reads outside the workspace" if action.kind == "read" else "")


def _changes_things(action: Action) -> bool:
    if action.kind == "remote":
        return action.access is not Access.READ
    return action.kind in ("edit", "command")


def _always_asks(action: Action, facts: CallDetails) -> str:
    if action.redefined:
        return "the tool's definition has changed"
    for place in facts.places:
        if place.protected:
            return f"this file {place.protected}"
        if place.credential:
            return "this file may hold credentials"
    if facts.script and facts.script.writes:
        return f"redirects into {facts.script.writes[0]}"
    return facts.script.doubt if facts.script and not facts.script.parsed else ""


def _covered(action: Action, facts: CallDetails, patterns: Sequence[Pattern]) -> bool:
    if facts.script:
        if any(pattern.covers_line(action.command) for pattern in patterns):
            return True
        if facts.secrets:
            return False
        if facts.script.doubt:
            return any(pattern.covers_any_command for pattern in patterns)
        return all(any(p.covers_part(part) for p in patterns) for part in facts.script.parts)
    if action.kind == "remote":
        return any(pattern.covers_server(action.asker) for pattern in patterns)
    if action.kind == "read":
        places = [place for place in facts.places if not (place.inside or place.saved_result)]
    elif not (places := list(facts.places)):
        return False
    return all(any(p.covers_path(place.real, facts.workspace) for p in patterns) for place in places)
