"""Cutting a file into sections that a small model can take in, and rating them against a request."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from tui.text.keyword_search import keywords
from tui.text.tokens import estimate

_DEFINES = (
    r"(?:\b(?:def|class|function|func|fn|struct|interface|enum|type|const|let|var)\s+{0}\b|^\s*{0}s?\s*[:=])"
)
_DEFINITION_WEIGHT = 1.5
_LINE_WEIGHT = 0.5
_CHARACTERS_PER_TOKEN = 3.5


@dataclass(frozen=True)
class Section:
    """Whole lines of a file, the first of which has the number `first`."""

    first: int
    text: str

    @property
    def last(self) -> int:
        return self.first + self.text.removesuffix("\n").count("\n")


def sections(text: str, tokens: int) -> Iterator[Section]:
    """The whole text if it fits `tokens`. Else pieces that end where the least indented block starts."""
    size = int(tokens * _CHARACTERS_PER_TOKEN)
    if len(text) < 2 * size and estimate(text) <= tokens:
        yield Section(1, text)
        return
    start, number = 0, 1
    while start < len(text):
        piece = text[start : start + size]
        if start + size < len(text):
            starts = [m for m in re.finditer(r"\n([ \t]*\n)*(?=([ \t]*)\S)", piece) if m.end() > size // 5]
            best = min(starts, key=lambda m: (m[1] is None, len(m[2]), -m.end()), default=None)
            piece = piece[: best.end()] if best else piece[: piece.rfind("\n") + 1] or piece
        if piece.endswith("\n") or start + len(piece) == len(text):
            yield Section(number, piece)
        else:  # one overlong line, as in generated files
            piece = text[start : text.find("\n", start) + 1 or len(text)]
        start, number = start + len(piece), number + piece.count("\n")


def relevance(text: str, weights: Mapping[str, float]) -> float:
    """The weights of the keywords in `text`, and more for one that it defines or that share a line."""
    lower = text.lower()
    found = {word: weight for word, weight in weights.items() if word in lower}
    defined = (w for word, w in found.items() if re.search(_DEFINES.format(re.escape(word)), lower, re.M))
    lines = (sum(w for word, w in found.items() if word in line) for line in lower.split("\n") if found)
    definition, line = max(defined, default=0), max(lines, default=0)
    return sum(found.values()) + _DEFINITION_WEIGHT * definition + _LINE_WEIGHT * line


def ranked_sections(text: str, tokens: int, request: str) -> list[Section]:
    """The sections of one file, those first that the request is most likely about."""
    parts = list(sections(text, tokens))
    texts = [part.text.lower() for part in parts]
    weights = {word: (1 + sum(word in text for text in texts)) ** -0.5 for word in keywords(request)}
    return sorted(parts, key=lambda part: -relevance(part.text, weights))


def fenced(text: str, path: str = "") -> str:
    fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`*", text)))
    language = re.search(r"(?<=\w\.)\w+$|$", path)
    return f"{fence}{language[0] if language else ''}\n{text.rstrip()}\n{fence}"
