"""Telling the calls that a reply's text makes from call syntax that it only quotes.

A call starts a line or a sentence, outside code, block quotes and echoed results, and nothing follows it on
its line. Calls with prose both before and after them may be examples, so they are left in the text.
"""

import re

from tui.core.messages import ToolCall
from tui.model.response.call_syntax import OPENERS, RESULT_OPEN, read_block
from tui.model.response.quoting import Quoting

_OPENER = re.compile("|".join(map(re.escape, OPENERS)))
_AFTER_CALL = re.compile(r"[ \t\r]*(?:\n|<|\Z)")
_INVENTED_RESULT = re.compile(rf"\s*{RESULT_OPEN}")


class TextCalls:
    """Lets text through until a call may begin, and holds the rest until the reply is whole."""

    def __init__(self) -> None:
        self.size = 0
        self._quoting = Quoting()
        self._pending = ""
        self._held: list[str] = []
        self._spoke = False

    def feed(self, piece: str) -> str:
        """The text that may be shown now."""
        if self._held:
            self._held.append(piece)
            self.size += len(piece)
            return ""
        text, self._pending = self._pending + piece, ""
        seen = 0
        for opener in _OPENER.finditer(text):
            self._quoting.advance(text[seen : opener.start()])
            seen = opener.start()
            if self._quoting.allows_call():
                self._held.append(text[seen:])
                text = text[:seen]
                break
        else:
            last = text.rfind("<")
            if last >= 0 and any(tag.startswith(text[last:]) and tag != text[last:] for tag in OPENERS):
                text, self._pending = text[:last], text[last:]
        self._quoting.advance(text[seen:])
        self._spoke = self._spoke or bool(text.strip())
        return text

    def finish(self, cut: bool) -> tuple[str, list[ToolCall]]:
        """The rest of the text, and the calls."""
        held = "".join(self._held)
        prose: list[str] = []
        calls: list[ToolCall] = []
        kept = seen = 0
        for opener in _OPENER.finditer(held):
            if opener.start() < seen:
                continue
            self._quoting.advance(held[seen : opener.start()])
            seen = opener.start()
            block = read_block(held, seen, cut) if self._quoting.allows_call() else None
            if block is None:
                continue
            if not _AFTER_CALL.match(held, block[1]):
                self._quoting.advance(held[seen : block[1]])
                seen = block[1]
                continue
            prose.append(held[kept:seen])
            calls += block[0]
            kept = seen = block[1]
            self._quoting.advance("\n")
            if _INVENTED_RESULT.match(held, kept):  # all that follows builds on a result that never was
                kept = seen = len(held)
        before = self._spoke or bool(prose and prose[0].strip())
        if not prose or (before and held[kept:].strip()):
            return held + self._pending, []
        return "\n".join(part.strip() for part in [*prose, held[kept:]] if part.strip()), calls
