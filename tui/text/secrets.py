"""What counts as a secret, in which spellings, and what stands in its place."""

import json
import threading
from collections.abc import Iterable
from urllib.parse import quote, unquote

MASK = "[masked]"
SHORTEST_SECRET = 8  # local servers are given keys such as "none" and "ollama", which are ordinary words


class Secrets:
    """Any thread may use it."""

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self._spellings: tuple[str, ...] = ()
        self._adding = threading.Lock()
        for secret in secrets:
            self.add(secret)

    def add(self, secret: str) -> None:
        """Also as JSON and URLs would spell it, and line by line, as a log would get it."""
        if len(secret) < SHORTEST_SECRET:
            return
        spellings = {secret, quote(secret, safe="", errors="replace")}
        spellings.update(json.dumps(secret, ensure_ascii=escaped)[1:-1] for escaped in (True, False))
        parts = (*secret.splitlines(), secret.strip(), unquote(secret))
        spellings.update(text for text in parts if len(text) >= SHORTEST_SECRET)
        with self._adding:
            # Longest first, so that a secret that holds another leaves nothing behind.
            self._spellings = tuple(sorted(spellings.union(self._spellings), key=lambda s: (-len(s), s)))

    def mask(self, text: str) -> str:
        for spelling in self._spellings:
            text = text.replace(spelling, MASK)
        return text

    def mask_bytes(self, data: bytes) -> bytes:
        for spelling in self._spellings:
            data = data.replace(spelling.encode(errors="replace"), MASK.encode())
        return data
