"""What counts as a secret, in which encodings, and what stands in its place."""

import json
import threading
from collections.abc import Iterable
from urllib.parse import quote, unquote

MASK = "[masked]"
SHORTEST_SECRET = 8  # local servers are given keys such as "none" and "ollama", which are ordinary words


class Secrets:
    """A set of secrets to mask in texts. Any thread may use it."""

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self._variants: tuple[str, ...] = ()
        self._adding = threading.Lock()
        for secret in secrets:
            self.add(secret)

    def add(self, secret: str) -> None:
        """Add a secret, also as JSON and URLs would escape it, and line by line, as a log would get it."""
        if len(secret) < SHORTEST_SECRET:
            return
        variants = {secret, quote(secret, safe="", errors="replace")}
        variants.update(json.dumps(secret, ensure_ascii=escaped)[1:-1] for escaped in (True, False))
        parts = (*secret.splitlines(), secret.strip(), unquote(secret))
        variants.update(text for text in parts if len(text) >= SHORTEST_SECRET)
        with self._adding:
            # Longest first, so that a secret that holds another leaves nothing behind.
            self._variants = tuple(sorted(variants.union(self._variants), key=lambda s: (-len(s), s)))

    def mask(self, text: str) -> str:
        for variant in self._variants:
            text = text.replace(variant, MASK)
        return text

    def mask_bytes(self, data: bytes) -> bytes:
        for variant in self._variants:
            data = data.replace(variant.encode(errors="replace"), MASK.encode())
        return data
