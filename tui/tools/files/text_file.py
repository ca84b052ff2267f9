"""A file's bytes as the text that the model sees, and edits of that text that leave all other bytes alone."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Sequence

from tui.core.errors import ToolError
from tui.system.files import find_bom
from tui.text.diff import shared_ends, split_lines

SNIFF_BYTES = 8192

NOT_UTF8_NOTE = (
    "[Not UTF-8, and the encoding is unknown: letters other than ASCII may be shown wrong. "
    "Edits keep them, and can add only ASCII.]"
)

# A byte that is not UTF-8 is held as a surrogate. It is shown as a letter of its own, not as U+FFFD, so
# that lines which differ look different and the model can quote them. No letter is ever encoded this way.
_SHOWN = {0xDC00 + byte: bytes([byte]).decode("cp1252", "ignore") or chr(byte) for byte in range(128, 256)}
_NOT_UTF8 = re.compile("[\udc80-\udcff]")
# In Shift-JIS, GBK, Big5 and GB18030, a character's later bytes may look like ASCII.
_OPAQUE_RUN = re.compile("(?:[^\x00-\x7f][0-9@-~]?)++")


def is_binary(data: bytes) -> bool:
    return b"\0" in data[:SNIFF_BYTES] and not find_bom(data)[0]


class TextFile:
    """A file's bytes as text, with edits that keep its encoding, BOM and line ends."""

    def __init__(self, data: bytes) -> None:
        self._damaged = False
        self._bom, self._encoding = find_bom(data)
        try:
            self._raw = data[len(self._bom) :].decode(self._encoding, self._errors)
        except UnicodeDecodeError:
            self._bom, self._encoding, self._damaged = b"", "utf-8", True
            self._raw = data.decode(self._encoding, self._errors)
        self._opaque = (
            self._encoding == "utf-8" and not self._raw.isascii() and bool(_NOT_UTF8.search(self._raw))
        )
        self.note = f"\n{NOT_UTF8_NOTE}" if self._opaque else ""
        """A line to put below any of the text that the model is shown. Empty if the encoding is known."""
        self.verbatim = self._raw.translate(_SHOWN) if self._opaque else self._raw
        """With the file's own line ends."""
        self.text = self.verbatim.replace("\r\n", "\n")

    @property
    def _errors(self) -> str:
        return "surrogateescape" if self._encoding == "utf-8" else "surrogatepass"

    def replace(self, starts: Sequence[int], old: str, new: str) -> bytes:
        """The file's bytes with `new` in place of `old`, which stands in `text` at each of `starts`."""
        # What the two share at either end is only context, so its bytes are kept and not written anew.
        lead, trail = shared_ends(old, new)
        insert = new[lead : len(new) - trail]
        returns = [match.start() - count for count, match in enumerate(re.finditer("\r\n", self._raw))]
        pieces, done = [], 0
        for start in starts:
            begin, end = (at + bisect_left(returns, at) for at in (start + lead, start + len(old) - trail))
            pieces.append(self._raw[done:begin])
            piece = insert.replace("\n", self._line_end(begin)) if "\n" in insert else insert
            pieces.append(piece.translate(self._held([self._raw[begin:end]])))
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
        held = self._held(raw[lead : len(raw) - trail])

        def store(line: str) -> str:
            if same := stored.get(line):
                return same.popleft()
            if mostly_crlf and not line.endswith("\r\n"):
                line = line.replace("\n", "\r\n")
            return line.translate(held)

        return self._encode(
            [*raw[:lead], *map(store, new[lead : len(new) - trail]), *raw[len(raw) - trail :]]
        )

    def _held(self, replaced: Iterable[str]) -> dict[int, str]:
        """What the letters shown for these pieces stand for, so that new text can carry them over."""
        characters = sorted(set().union(*replaced)) if self._opaque else []
        return {ord(held.translate(_SHOWN)): held for held in characters}

    def _encode(self, pieces: Iterable[str]) -> bytes:
        raw = "".join(pieces)
        if self._damaged:
            raise ToolError(
                "Not written: the file is not in the encoding that its byte-order mark names. "
                "Convert it with a command such as iconv first."
            )
        if self._opaque and Counter(_OPAQUE_RUN.findall(raw)) - Counter(_OPAQUE_RUN.findall(self._raw)):
            raise ToolError(
                "Not written: the file is not UTF-8 and its encoding is unknown, so text other than ASCII "
                "cannot be added or changed, only kept or deleted whole. Write ASCII, with escapes if "
                "need be, or ask the user for the encoding and convert the file with iconv first."
            )
        return self._bom + raw.encode(self._encoding, self._errors)

    def _line_end(self, position: int) -> str:
        feed = self._raw.find("\n", position)
        feed = feed if feed >= 0 else self._raw.rfind("\n")
        return "\r\n" if feed > 0 and self._raw[feed - 1] == "\r" else "\n"
