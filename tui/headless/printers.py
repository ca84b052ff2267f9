"""The two ways in which `-p` shows a turn: for a person, and as JSON lines."""

import json
import sys
from dataclasses import asdict

from tui.core.events import Activity, Event, Notice, Recorded, ReplyDiscarded, TextDelta
from tui.core.messages import HOOK_LABEL, AssistantMessage, Compaction, ToolMessage, TurnEnd, UserMessage
from tui.text.sanitize import clean, one_line, plural

_COMPACTED = "Older parts of the conversation were compacted to fit the window."


def _aside(text: str) -> None:
    print(clean(text), file=sys.stderr, flush=True)


def _assisted(message: UserMessage) -> str:
    labels = "; ".join(
        a.label for a in message.attachments if a.automatic and not a.label.startswith(HOOK_LABEL)
    )
    return f"assist: {labels}" if labels else ""


class PlainPrinter:
    """The answer on stdout, all else on stderr. Only a terminal gets text as it streams: a retry voids it."""

    def __init__(self) -> None:
        self._live = sys.stdout.isatty()
        self._mid_line = False

    def show(self, event: Event) -> None:
        match event:
            case TextDelta(text) if self._live:
                print(clean(text), end="", flush=True)
                self._mid_line = True
            case Recorded(AssistantMessage(text, calls)) if text.strip() and not self._live:
                print(clean(text).strip("\n"), file=sys.stderr if calls else sys.stdout, flush=True)
            case Recorded(ToolMessage(_, name, result, subject)):
                detail = result.summary or ("" if result.ok else result.content)
                line = f"{'✓' if result.ok else '✕'} {name} {subject}"
                _aside(f"{one_line(line)}  {one_line(detail)}".rstrip())
            case Recorded(UserMessage() as message) if assisted := _assisted(message):
                _aside(assisted)
            case Recorded(Compaction()):
                _aside(_COMPACTED)
            case Recorded() | ReplyDiscarded() if self._mid_line:
                print(flush=True)
                self._mid_line = False
            case Notice(text) | Activity(text) if text:
                _aside(text)

    def finish(self, end: TurnEnd, conversation: str) -> None:
        if changed := end.changed:
            lines = f"+{sum(c.added for c in changed)} −{sum(c.removed for c in changed)}"
            _aside(f"{plural(len(changed), 'file')} changed  {lines}  (`gbs-tui undo` reverts that)")
        if end.report:
            _aside(end.report)


class JsonPrinter:
    """Text is printed a whole reply at a time, so that a retried request never doubles it."""

    def show(self, event: Event) -> None:
        match event:
            case Recorded(AssistantMessage(text, calls, reasoning)):
                for kind, words in (("reasoning", reasoning), ("text", text)):
                    if words:
                        self._print(kind, text=words)
                for call in calls:
                    self._print("tool_call", id=call.id, name=call.name, arguments=call.arguments)
            case Recorded(ToolMessage(call_id, _, result)):
                ending = {"ok": result.ok, "status": result.status, "exit_code": result.exit_code}
                self._print("tool_result", id=call_id, **ending, content=result.content)
            case Recorded(UserMessage() as message) if assisted := _assisted(message):
                self._print("notice", level="info", text=assisted)
            case Recorded(Compaction()):
                self._print("notice", level="info", text=_COMPACTED)
            case Notice(text, level):
                self._print("notice", level=level, text=text)
            case Activity(text) if text:
                _aside(text)

    def finish(self, end: TurnEnd, conversation: str) -> None:
        changed = [asdict(change) for change in end.changed]
        self._print(
            "turn_end",
            status=end.status,
            conversation=conversation,
            usage=asdict(end.usage),
            changed=changed,
            report=end.report,
        )

    def _print(self, kind: str, **fields: object) -> None:
        print(json.dumps({"type": kind, **fields}), flush=True)
