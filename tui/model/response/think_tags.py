"""Reasoning that a model writes into its text, between `<think>` tags at the start of the reply."""

import re
from typing import Literal

_OPEN, _CLOSE = "<think>", "</think>"
_LONE_CLOSE = re.compile(r"^</think>[ \t]*$\s*", re.MULTILINE)


class ThinkSplitter:
    """Splits streamed text into the reasoning between `<think>` tags and the answer."""

    def __init__(self) -> None:
        self._state: Literal["start", "inside", "after", "text"] = "start"
        self._pending = ""

    def feed(self, piece: str) -> tuple[str, str]:
        """The reasoning and the text that this piece settles."""
        if self._state == "text":
            return "", piece
        text, self._pending, reasoning = self._pending + piece, "", ""
        if self._state == "start":
            opening = text.lstrip()
            if opening.startswith(_OPEN):
                self._state, text = "inside", opening.removeprefix(_OPEN)
            elif _OPEN.startswith(opening):
                self._pending = text[-200:]
                return "", ""
        if self._state == "inside":
            reasoning, closed, text = text.partition(_CLOSE)
            if not closed:
                start = reasoning.rfind("<")
                if start >= 0 and _CLOSE.startswith(reasoning[start:]):
                    reasoning, self._pending = reasoning[:start], reasoning[start:]
                return reasoning, ""
            self._state = "after"
        if self._state == "after":
            text = text.lstrip("\r\n")
        if text:
            self._state = "text"
        return reasoning, text

    def finish(self) -> tuple[str, str]:
        return (self._pending, "") if self._state == "inside" else ("", self._pending.strip())


def split_unopened(text: str) -> tuple[str, str] | None:
    """Reasoning and text, where the chat template wrote the opening tag and the model only the closing."""
    match = _LONE_CLOSE.search(text)
    if match is None:
        return None
    before = text[: match.start()]
    return None if _OPEN in before or before.count("```") % 2 else (before, text[match.end() :])
