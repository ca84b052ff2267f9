"""A cheap estimate of token counts. The agent corrects it by what the server reports.

A real tokenizer's count divided by this estimate, over up to 24,000 characters of each kind of text. Above 1
the estimate is low, which matters when a server reports no usage.

    Text                      SmolLM2     GPT-2
    English prose             0.88        0.94
    Python                    0.80-0.88   1.38-1.60 (a token for each space of indentation)
    Minified JavaScript       0.98        0.96
    JSON                      0.89-0.98   0.69-0.99
    Base64                    1.06        1.01
    Chinese messages          0.66        0.83
    Emoji                     0.83        0.81
    German, Polish, Finnish   0.99-1.17   1.23-1.40
"""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tui.core.messages import Image

# One match is about one token of a small byte-level vocabulary: a short word with its space, a digit,
# a run of indentation, a sign or two.
_PIECE = re.compile(rb" ?[A-Z]?[a-z]{1,7}| ?[A-Z]{1,2}|\n? {2,4}| ?[!-/:-@\[-`{-~]{1,2}|[\x00-\x7f]")
# No vocabulary has long pieces for hashes, base64, sequences or mangled names. These tell them from words.
_NO_WORD = re.compile(rb"[a-z]{16,}|[b-df-hj-np-tv-xz]{4,}")
_JUMBLE = re.compile(rb"[A-Z][A-Z][a-z]|[0-9][A-Za-z][A-Za-z]|[!-/:-@\[-`{-~]{4}")
_ASCII = bytes(range(128))
_TOKENS_PER_OTHER_BYTE = 0.9
# Models that go by area take a token for 28×28 pixels or more. Others take a fixed number, often 256.
PIXELS_PER_TOKEN = 750
LEAST_IMAGE_TOKENS = 256
_BUDGET_AT_32K = 8192


def estimate(text: str) -> int:
    data = text.encode("utf-8", "replace")
    pieces = _PIECE.subn(b"", data)[1] + _JUMBLE.subn(b"", data)[1]
    letters = len(data) - len(_NO_WORD.sub(b"", data))
    return pieces + letters // 2 + round(len(data.translate(None, _ASCII)) * _TOKENS_PER_OTHER_BYTE)


def for_images(images: Iterable["Image"]) -> int:
    return sum(max(image.width * image.height // PIXELS_PER_TOKEN, LEAST_IMAGE_TOKENS) for image in images)


def ceiling(characters: int, budget: int) -> int:
    """A limit on a result's characters. Past a window of 32,768 it grows with the budget, to four times."""
    return min(max(characters, characters * budget // _BUDGET_AT_32K), 4 * characters)


def head(text: str, tokens: int) -> str:
    """About the longest start of `text` within `tokens`. Its cost does not grow with `text`."""
    text = text[: max(tokens, 0) * 8]
    while (cost := estimate(text)) > tokens and text:
        text = text[: min(len(text) - 1, len(text) * tokens // cost)]
    return text


def tail(text: str, tokens: int) -> str:
    """About the longest end of `text` within `tokens`."""
    text = text[max(len(text) - max(tokens, 0) * 8, 0) :]
    while (cost := estimate(text)) > tokens and text:
        text = text[len(text) - min(len(text) - 1, len(text) * tokens // cost) :]
    return text


def short(count: int) -> str:
    """`38`, `1.2k`, `32k`."""
    if count < 1000:
        return str(count)
    if count < 9950:
        return f"{count / 1000:.1f}k"
    return f"{count // 1000}k" if count < 1_000_000 else f"{count / 1_000_000:.1f}M"
