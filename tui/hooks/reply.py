"""What a hook's exit code and output mean."""

import json
from dataclasses import dataclass, field, replace
from typing import Literal

from tui.core.messages import Json
from tui.core.user_hook import UserHook
from tui.hooks.process import Exit
from tui.text.json_values import mapping
from tui.text.sanitize import clean, one_line

_TEXT_JOINS = ("SessionStart", "UserPromptSubmit", "UserPromptExpansion", "PreCompact", "PostModelSwitch")
_GUARDS = ("PreToolUse", "PermissionRequest")
_NEVER_BLOCKED_BY_FAILURE = ("Stop", "SubagentStop")  # the model would go on, and could not mend the hook
_NOT_STARTED = (126, 127)  # the shell's codes for a program that cannot be run or found
_NO_REASON = "It gave no reason."
_SILENT = "It printed nothing, so it cannot be told whether the sandbox stopped it."
Verdict = Literal["", "allow", "ask", "block"]
_VERDICTS: dict[str, Verdict] = {
    "allow": "allow",
    "approve": "allow",
    "ask": "ask",
    "defer": "ask",
    "deny": "block",
    "block": "block",
}


@dataclass(frozen=True)
class HookReply:
    """One hook's answer. All its texts are cleaned."""

    verdict: Verdict = ""
    reason: str = ""
    context: str = ""
    """For the model."""
    message: str = ""
    """For the user."""
    halt: str = ""
    """Why the turn must end."""
    updated_input: Json | None = None
    failure: str = ""
    """Why the hook gave no answer. The verdict is then `block` or empty."""
    never_judged: bool = False
    """It did not start, or the sandbox may have broken it."""
    specific: Json = field(default_factory=dict)
    """Its `hookSpecificOutput`, as printed."""


def failed(hook: UserHook, cause: str, *, never_judged: bool) -> HookReply:
    """A guard refuses a call that it `never_judged`."""
    reply = HookReply(failure=cause, never_judged=never_judged)
    blocks = hook.on_failure == "block" or (never_judged and hook.event in _GUARDS and not hook.on_failure)
    if not blocks or hook.background or hook.event in _NEVER_BLOCKED_BY_FAILURE:
        return reply
    return replace(reply, verdict="block", reason=f"it failed, and the user must mend it. {cause}")


def interpret(hook: UserHook, ended: Exit) -> HookReply:
    if ended.code is None:
        cause = f"It was stopped after {hook.timeout:g} s. Raise its timeout if it needs longer."
        return failed(hook, cause, never_judged=ended.confined)
    reply = _printed(hook, ended.stdout.strip())
    if ended.code == 2 and (hook.rewakes or not hook.background):
        said = _text(ended.stderr) or (_text(ended.stdout) if hook.rewakes else "") or _NO_REASON
        reason = reply.reason if reply.verdict == "block" and not reply.failure else said
        return HookReply("block", reason, message=reply.message, halt=reply.halt)
    if not ended.code or (reply.verdict == "block" and not reply.failure):
        return reply
    how = f"It exited with {ended.code}." if ended.code > 0 else f"It was ended by signal {-ended.code}."
    # `grep -q WORD && exit 2` ends with a silent 1 when it has nothing against the call.
    silent = ended.code == 1 and not (ended.stderr.strip() or ended.stdout.strip())
    cause = f"{how} {_SILENT if silent and ended.confined else one_line(ended.stderr[-400:], 400)}".strip()
    return failed(hook, cause, never_judged=ended.code in _NOT_STARTED or (ended.confined and not silent))


def _printed(hook: UserHook, stdout: str) -> HookReply:
    try:
        answer = json.loads(stdout, strict=False) if stdout.startswith("{") else None
    except (ValueError, RecursionError):
        if hook.event not in _TEXT_JOINS:
            return failed(hook, f"Its output is not valid JSON: {one_line(stdout, 80)}", never_judged=False)
        answer = None
    if answer is None:
        return HookReply(context=_text(stdout) if hook.event in _TEXT_JOINS else "")
    specific = mapping(answer.get("hookSpecificOutput"))
    said = HookReply(
        context=_text(specific.get("additionalContext")), message=_text(answer.get("systemMessage"))
    )
    if hook.background:
        return said
    halt = (_text(answer.get("stopReason")) or _NO_REASON) if answer.get("continue") is False else ""
    if hook.event == "PermissionRequest":
        fields = mapping(specific.get("decision"))
        decision, reason = fields.get("behavior"), _text(fields.get("message"))
        if fields.get("interrupt") is True:
            halt = halt or reason or _NO_REASON
    else:
        fields = specific if hook.event in ("PreToolUse", "PreModelSwitch") else {}
        decision = fields.get("permissionDecision") or answer.get("decision")
        reason = _text(specific.get("permissionDecisionReason")) or _text(answer.get("reason"))
    verdict: Verdict = _VERDICTS.get(_text(decision).lower(), "")
    return replace(
        said,
        verdict=verdict if hook.event in _GUARDS or verdict == "block" else "",
        reason=reason or (_NO_REASON if verdict == "block" else ""),
        halt=halt,
        updated_input=mapping(fields.get("updatedInput")) or None,
        specific=specific,
    )


def _text(value: object) -> str:
    return clean(value).strip() if isinstance(value, str) else ""
