"""A file's bytes as the text that the model sees, and edits of that text that leave all other bytes alone."""

import re
from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Iterable, Sequence

from tui.core.errors import ToolError
from tui.system.files import find_bom
from tui.text.diff import shared_ends, split_lines

SNIFF_BYTES = 8192

# A byte that is not UTF-8 is held as a surrogate, and shown as its Windows-1252 character.
_SHOWN = {0xDC00 + byte: bytes([byte]).decode("cp1252", "ignore") or chr(byte) for byte in range(128, 256)}
_HELD = {ord(shown): held for held, shown in _SHOWN.items()}
_NOT_UTF8 = re.compile("[\udc80-\udcff]")
_NOT_ASCII = re.compile("[^\x00-\x7f\udc80-\udcff]")


def is_binary(data: bytes) -> bool:
    return b"\0" in data[:SNIFF_BYTES] and not find_bom(data)[0]


class TextFile:
    """A file's bytes as text, with edits that keep its encoding, BOM and line ends."""

    def __init__(self, data: bytes) -> None:
        self._bom, self._encoding = find_bom(data)
        try:
            self._raw = data[len(self._bom) :].decode(self._encoding, self._errors)
        except UnicodeDecodeError:
            self._bom, self._encoding = b"", "utf-8"
            self._raw = data.decode(self._encoding, self._errors)
        invalid = self._encoding == "utf-8" and not self._raw.isascii() and bool(_NOT_UTF8.search(self._raw))
        self._single_byte = invalid and not self._bom and not _NOT_ASCII.search(self._raw)
        self.verbatim = self._raw.translate(_SHOWN) if invalid else self._raw
        """With the file's own line ends."""
        self.text = self.verbatim.replace("\r\n", "\n")

    @property
    def _errors(self) -> str:
        return "surrogateescape" if self._encoding == "utf-8" else "surrogatepass"

    def replace(self, starts: Sequence[int], old: str, new: str) -> bytes:
        """The file's bytes with `new` in place of `old`, which stands in `text` at each of `starts`."""
        # What the two share at either end is only context, so its bytes are kept and not written anew.
        lead, trail = shared_ends(old, new)
        insert = self._storable(new[lead : len(new) - trail])
        returns = [match.start() - count for count, match in enumerate(re.finditer("\r\n", self._raw))]
        pieces, done = [], 0
        for start in starts:
            begin, end = (at + bisect_left(returns, at) for at in (start + lead, start + len(old) - trail))
            pieces.append(self._raw[done:begin])
            pieces.append(insert.replace("\n", self._line_end(begin)) if "\n" in insert else insert)
            done = end
        return self._encode([*pieces, self._raw[done:]])

    def rewrite(self, content: str) -> bytes:
        """The file's bytes with `content` in place of `text`. A line that is in both keeps its bytes."""
        old, raw = split_lines(self.text), split_lines(self._raw)
        new = split_lines(content.removeprefix("\ufeff") if self._bom else content)
        # Equal lines can differ in their bytes, so the ends are paired by position and the rest in order.
        lead, trail = shared_ends(old, new)
        stored: defaultdict[str, deque[str]] = defaultdict(deque)
        for number in range(lead, len(old) - trail):
            stored[old[number]].append(raw[number])
        mostly_crlf = 2 * self._raw.count("\r\n") > self._raw.count("\n")

        def store(line: str) -> str:
            if same := stored.get(line):
                return same.popleft()
            if mostly_crlf and not line.endswith("\r\n"):
                line = line.replace("\n", "\r\n")
            return self._storable(line)

        return self._encode(
            [*raw[:lead], *map(store, new[lead : len(new) - trail]), *raw[len(raw) - trail :]]
        )

    def _encode(self, pieces: Iterable[str]) -> bytes:
        return self._bom + "".join(pieces).encode(self._encoding, self._errors)

    def _line_end(self, position: int) -> str:
        feed = self._raw.find("\n", position)
        feed = feed if feed >= 0 else self._raw.rfind("\n")
        return "\r\n" if feed > 0 and self._raw[feed - 1] == "\r" else "\n"

    def _storable(self, text: str) -> str:
        if not self._single_byte:
            return text
        text = text.translate(_HELD)
        if unfit := _NOT_ASCII.search(text):
            raise ToolError(
                f"The file is not UTF-8, and its encoding cannot hold {unfit[0]!r}. "
                "Use another character or an escape, or convert the file with a command first."
            )
        return text
