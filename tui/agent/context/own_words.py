"""The user's earlier words, which a compaction copies, since a summary may drop or bend a rule in them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from tui.core.builtin_tools import ASK_USER
from tui.core.messages import Message, ToolMessage, UserMessage
from tui.text import tokens

_HEADING = "The user's earlier words, oldest first. Rules in them still hold:"
_GAP = "[…]"
_GAP_TOKENS = 7
_FRAME_TOKENS = 2
_SHORT_TOKENS = 120
_PARAGRAPH = re.compile(r"(?ms)[ \t]*```.*?^[ \t]*```\s*|.+?(?:\n\s*\n|\n(?=[ \t]*```)|\Z)")
_SENTENCE = re.compile(r"(?s).{1,200}?(?:[.!?]\s+|[。！？]|\n|\Z)|.{1,200}\s|.{1,200}")
_SIGN = re.compile(r"[!-@\[-`{-~]")  # ASCII's digits and punctuation
_MOST_SIGNS_IN_PROSE = 0.2
# What is kept first.
_SHORT_MESSAGE, _END_OF_MESSAGE, _SHORT_PARAGRAPH, _PROSE, _BULK = range(5)


class _Piece(NamedTuple):
    """A message, a paragraph or a sentence, which is kept or left out whole."""

    text: str
    message: int
    rank: tuple[int, int]
    """The lowest is kept first."""


def said_in(messages: Iterable[Message]) -> list[str]:
    """The user's messages, their reasons for denials and their answers to questions, each once."""
    said = []
    for message in messages:
        if isinstance(message, UserMessage):
            said.append(message.text.strip())
        elif isinstance(message, ToolMessage) and message.result.status == "denied" and message.result.remark:
            said.append(f"Denying {message.name} {message.subject}: {message.result.remark}")
        elif isinstance(message, ToolMessage) and message.name == ASK_USER.name and message.result.ok:
            said.append(f"Asked “{message.subject}”: {message.result.content}")
    return [*reversed(dict.fromkeys(filter(None, reversed(said))))]


def quoted(said: Sequence[str], budget: int) -> str:
    """All of it if it fits. Else short messages and paragraphs go before pasted bulk, and gaps are marked."""
    whole = "\n".join([_HEADING, *(f"> {text}" for text in said)])
    if said and tokens.estimate(whole) <= budget:
        return whole
    pieces = [piece for number, text in enumerate(said) for piece in _pieces(text, number)]
    if not (kept := _chosen(pieces, budget - tokens.estimate(_HEADING))):
        return ""
    text, last = _HEADING, -1
    for index in sorted(kept):
        piece, gap = pieces[index], index > last + 1
        if last < 0 or pieces[last].message != piece.message:
            text = text.rstrip() + (f"\n{_GAP}\n> " if gap else "\n> ")
        elif gap:
            text += f"{_GAP} "
        text, last = text + piece.text, index
    return text.rstrip() + (f"\n{_GAP}" if last < len(pieces) - 1 else "")


def _chosen(pieces: Sequence[_Piece], budget: int) -> set[int]:
    """The indexes of those that fit, with the marks between them. Of equals, the first and the last stay."""
    kept: set[int] = set()
    begun: set[int] = set()
    budget -= _GAP_TOKENS
    for index in sorted(range(len(pieces)), key=lambda i: (pieces[i].rank, _from_ends(i, len(pieces)))):
        piece = pieces[index]
        more_gaps = sum(0 <= near < len(pieces) and near not in kept for near in (index - 1, index + 1)) - 1
        marks = more_gaps * _GAP_TOKENS + _FRAME_TOKENS * (piece.message not in begun)
        if (cost := tokens.estimate(piece.text) + marks) <= budget:
            budget -= cost
            kept.add(index)
            begun.add(piece.message)
    return kept


def _pieces(message: str, number: int) -> list[_Piece]:
    """A short message is one piece. A long one's two ends rank first, as they usually hold the request."""
    if (cost := tokens.estimate(message)) <= _SHORT_TOKENS:
        return [_Piece(message, number, (_SHORT_MESSAGE, (cost // 16).bit_length()))]
    pieces = [
        piece for paragraph in _PARAGRAPH.findall(message) for piece in _of_paragraph(paragraph, number)
    ]
    for end in (0, -1):
        pieces[end] = pieces[end]._replace(rank=(_END_OF_MESSAGE, 0))
    return pieces


def _of_paragraph(paragraph: str, number: int) -> Iterator[_Piece]:
    fenced = paragraph.lstrip().startswith("```")
    if (cost := tokens.estimate(paragraph)) <= _SHORT_TOKENS:
        kind = _SHORT_PARAGRAPH if not fenced and _is_prose(paragraph) else _BULK
        yield _Piece(paragraph, number, (kind, (cost // 16).bit_length()))
        return
    for index, sentence in enumerate(sentences := _SENTENCE.findall(paragraph)):
        depth = _from_ends(index, len(sentences))
        kind = _PROSE if not fenced and (not depth or _is_prose(sentence)) else _BULK
        yield _Piece(sentence, number, (kind, depth))


def _is_prose(text: str) -> bool:
    """In any language, code and logs are indented, or are rich in digits and signs."""
    return not text.startswith(("  ", "\t")) and len(_SIGN.findall(text)) <= _MOST_SIGNS_IN_PROSE * len(text)


def _from_ends(index: int, count: int) -> int:
    return min(index, count - 1 - index)
