"""Tells a deliberate answer from typing, a held key or a paste, by when the keys arrive."""

import math

from textual import events

OPENING = 0.4
"""For this long after the queue opens by itself, a letter was meant for the draft."""
NEXT_CARD = 0.2
"""For this long after any other card is called up, the user cannot have read it."""
RUN = 0.12
"""Letters closer together than this are a run: typed, pasted or repeated."""
BURST = 0.05
"""The letters of a paste that the terminal does not mark as one arrive within this."""
FIRST_REPEAT = 2.0
"""No keyboard waits longer than this before it repeats a held key."""


def is_text(event: events.Key | events.Paste) -> bool:
    return isinstance(event, events.Paste) or event.is_printable


class TypingGuard:
    """Judges whether a key can answer a card. Times are seconds on the clock of Textual's events."""

    def __init__(self) -> None:
        self._shown_at = math.inf
        self._called_at = math.inf
        self._unasked = False
        self._last_letter = ""
        self._last_time = -math.inf

    def expect_card(self, *, unasked: bool = False, called_at: float = math.inf) -> None:
        """A card is about to be drawn. `unasked` if the queue is opening by itself.

        If a key called it up, the wait counts from that key, so a steady pace of answers works however
        long the drawing takes.
        """
        self._shown_at, self._called_at, self._unasked = math.inf, called_at, unasked

    def next_card(self, now: float) -> None:
        """Another card takes the place of the one on the screen, expected or not."""
        if self._shown_at < math.inf:
            self.expect_card(unasked=self.meant_for_draft(now))

    def card_shown(self, now: float) -> None:
        self._shown_at = min(self._shown_at, now)

    def meant_for_draft(self, now: float) -> bool:
        return self._unasked and now < self._shown_at + OPENING

    def too_soon(self, now: float) -> bool:
        unread = now < min(self._called_at, self._shown_at) + NEXT_CARD
        return unread or now < self._shown_at or self.meant_for_draft(now)

    def letter(self, letter: str, now: float) -> float | None:
        """Note a letter. Returns how long no other may follow for it to count, or None if it cannot.

        A held key's first repeat comes after a long pause, just like a second press. Only the repeats
        that follow it tell them apart.
        """
        pause, again = now - self._last_time, letter == self._last_letter
        self._last_letter, self._last_time = letter, now
        if pause < RUN or self.too_soon(now):
            return None
        return RUN if again and pause < FIRST_REPEAT else BURST
