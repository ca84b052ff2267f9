"""Finding skills and tools by words: BM25 over stems, weighted to names, for any script.

An index that is given a `Meaning` ranks by words and meaning together.
"""

import heapq
import math
import re
import sqlite3
import threading
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Protocol

_NAME_WEIGHT = 2
_SATURATION = 1.2
_LENGTH_EFFECT = 0.75
_REPETITION_EFFECT = 0.3
_CHARACTER_WEIGHT = 0.3
_LIKENESS_WEIGHT = 0.6
_LEAST_LIKENESS = 0.45
_MAX_TEXT = 2000

# A clear match shares two words with the query, is near the best, and has this much evidence, where 1 is a
# word that only one document has. A query longer than usual meets more words by chance, so it needs more.
_CLEAR_EVIDENCE = 2.1
_CLEAR_SHARE = 0.7
_USUAL_WORDS = 8

# With meaning, a score is the cosine plus a little of the words' score. A clear match by meaning is close,
# near the closest, and well above the usual document, since some models and languages make all texts alike.
_WORDS_WEIGHT = 0.015
_LEAST_COSINE = 0.15
_CLEAR_COSINE = 0.5
_CLEAR_LAG = 0.05
_CLEAR_LEAD = 0.2

# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul: no spaces between words, or endings glued to them.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003134f"
)
_RUN = re.compile(f"[{_UNSPACED}]+")
_WORD = re.compile(r"(?:[^\W_]|[\u0900-\u0963\u0966-\u0dff])+")
_ASCII_WORD = re.compile(r"[A-Za-z0-9]+")
_HUMP = re.compile(r"[A-Z]{2,}s?(?![a-z])|[A-Z]?[a-z]+|[0-9]+")
_COMPOUND = re.compile(r"\b(?=_*+[^\W_]++_+[^\W_]|\w+?[A-Z][a-z]|\w*?[a-z][A-Z])\w+", re.ASCII)
_ACCENT = re.compile("[\u0300-\u036f]")

# English's closed word classes and courtesies, which say nothing of a topic.
_STOP_WORDS = frozenset(
    re.findall(
        r"\w+",
        """a an the this that these those some any each every all both either neither no other another such
        i me my mine myself we us our ours you your yours yourself he him his she her it its itself they them
        their who whom whose which what when where why how there here something anything everything
        am is are was were be been being do does did doing done have has had having
        can could may might must shall should will would need want like let
        s t d m ll re ve don doesn didn isn aren wasn won couldn wouldn shouldn
        and or but nor so yet if then than because as while though although whether
        of in on at to for from by with without about into onto over under up down out off through during
        before after between among within across against per via
        not very too also just only more most much many really quite again ever
        please thanks thank hello hi hey yes ok okay sorry""",
    )
)


Document = tuple[str, str]
"""A name and a description."""


class Meaning(Protocol):
    """An embedding model, which compares texts by meaning."""

    def prepare(self, documents: Sequence[Document]) -> None:
        """Get ready for these in the background."""

    def cosines(self, query: str, documents: Sequence[Document], patient: bool) -> list[float]:
        """How close each document is to the query, up to 1. Empty if that cannot be said now. Blocks."""


@dataclass(frozen=True)
class Hit:
    """One result of a search."""

    name: str
    clear: bool = False
    """It matches well enough to be suggested to someone who did not ask for a search."""
    words: int = 0
    """How many of the query's words it holds."""


def _words(text: str) -> list[str]:
    """Words as written, and overlapping pairs of characters where a script has no spaces."""
    text = text[:_MAX_TEXT]
    if text.isascii():
        return _ASCII_WORD.findall(text)
    text = unicodedata.normalize("NFKC", _ACCENT.sub("", unicodedata.normalize("NFKD", text)))
    pairs = [run[i : i + 2] for run in _RUN.findall(text) for i in range(max(len(run) - 1, 1))]
    return _WORD.findall(_RUN.sub(" ", text)) + pairs


def _parts(word: str) -> list[str]:
    """`getGitHub` is found by `git` and by `getgithub`."""
    humps = _HUMP.findall(word) if word.isascii() else []
    parts = [part.casefold() for part in ([word, *humps] if len(humps) > 1 else [word])]
    return [part for part in parts if part not in _STOP_WORDS]


def stems(words: set[str]) -> dict[str, str]:
    """Porter stems, from the stemmer that comes with SQLite. A build without FTS5 finds whole words."""
    english = [word for word in words if word.isascii()]
    with closing(sqlite3.connect(":memory:")) as database:
        try:
            database.execute("create virtual table words using fts5(text, tokenize='porter ascii')")
        except sqlite3.OperationalError:
            return {}
        database.execute("create virtual table stems using fts5vocab(words, instance)")
        database.execute("insert into words values (?)", (" ".join(english),))
        return {english[at]: stem for stem, at in database.execute("select term, offset from stems")}


def _terms(words: set[str]) -> dict[str, list[str]]:
    """What each word is filed under. A Han or Hangul character means something by itself, too."""
    parts = {word: _parts(word) for word in words}
    stem = stems({part for found in parts.values() for part in found})
    return {
        word: [stem.get(part, part) for part in found]
        + ([char for char in word if char >= "\u3400"] if len(word) == 2 and _RUN.match(word) else [])
        for word, found in parts.items()
    }


def searchable(text: str) -> str:
    """A text for FTS5, which splits at signs alone. Names come whole and in parts, and Han in pairs."""
    names = _COMPOUND.findall(text)
    more = [name.replace("_", "") if "_" in name else " ".join(_HUMP.findall(name)) for name in names]
    if not text.isascii():
        more += (run[i : i + 2] for run in _RUN.findall(text) for i in range(len(run)))
        text = _RUN.sub(" ", text)
    return " ".join([text, *more])


def query_words(text: str) -> list[str]:
    """The words to look for in `searchable` texts, in lower case and with their repetitions."""
    text = searchable(text)
    words = _WORD.findall(unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFD", text))))
    return [word for word in map(str.lower, words) if word not in _STOP_WORDS]


def closest_lines(lines: Sequence[str], query: str) -> list[int]:
    """The positions of the lines that share words with the query, those with most and rarest first."""
    asked, words = set(query_words(query[:_MAX_TEXT])), [query_words(line[:_MAX_TEXT]) for line in lines]
    stem = stems(asked.union(*words))
    wanted = {stem.get(word, word) for word in asked}
    shared = [wanted.intersection(stem.get(word, word) for word in line) for line in words]
    holders = Counter(term for terms in shared for term in terms)
    scores = {
        n: sum(holders[term] ** -0.5 for term in sorted(terms)) for n, terms in enumerate(shared) if terms
    }
    return sorted(scores, key=lambda n: -scores[n])


def _split_compound(word: str, vocabulary: set[str]) -> list[str]:
    """A name such as `airquality`, split at the known words in it, longest first from the left."""
    if not word.islower() or not 7 <= len(word) <= 60 or word in vocabulary:
        return []
    spaced, start = "", 0
    while start < len(word):
        ends = range(len(word), start + 3, -1)
        part = next((word[start:end] for end in ends if word[start:end] in vocabulary), "")
        spaced += f" {part} " if part else word[start]
        start += len(part) or 1
    return [part for part in spaced.split() if 3 <= len(part) < len(word)]


def _trigrams(term: str) -> set[str]:
    padded = f" {term} "
    return {padded[i : i + 3] for i in range(len(term))} if len(term) > 3 and term.isalpha() else set()


def _normalised_name(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()


def _clearly_close(cosines: list[float]) -> set[int]:
    if not cosines:
        return set()
    ranked = sorted(cosines, reverse=True)
    usual = ranked[len(ranked) * 3 // 4] if len(ranked) > 1 else 0
    least = max(_CLEAR_COSINE, ranked[0] - _CLEAR_LAG, usual + _CLEAR_LEAD)
    return {number for number, cosine in enumerate(cosines) if cosine >= least}


class SearchIndex:
    """A search over named documents, built at its first use. Any thread may use it."""

    def __init__(self, documents: Iterable[Document], meaning: Meaning | None = None) -> None:
        self._documents = list(documents)
        self._meaning = meaning
        self._lock = threading.Lock()
        self._index: _InvertedIndex | None = None

    def search(self, query: str, limit: int = 5, *, patient: bool = False) -> list[Hit]:
        """The best matches, best first; a name that is the whole query leads. Ties keep the given order.

        A `patient` search may wait seconds for meaning, so it is not for the path of a user's message.
        """
        with self._lock:
            index = self._index = self._index or _InvertedIndex(self._documents)
        terms = sorted({term for found in _terms(set(_words(query))).values() for term in found})
        scores: defaultdict[int, float] = defaultdict(float)
        shared: defaultdict[int, list[float]] = defaultdict(list)
        for term in terms:
            gains = index.gains(term)
            if len(term) > 1:
                for number, gain in gains.items():
                    shared[number].append(gain)
                # Compounds, misspellings and the endings of other languages. A document's best one counts.
                for other, likeness in index.alike(term):
                    for number, gain in index.gains(other).items():
                        gains[number] = max(gains.get(number, 0), gain * likeness * _LIKENESS_WEIGHT)
            for number, gain in gains.items():
                scores[number] += gain * (1 if len(term) > 1 else _CHARACTER_WEIGHT)

        top = max(scores.values(), default=0)
        named = index.named.get(_normalised_name(query), []) if _normalised_name(query) else []
        for number in named:
            scores[number] = top + 1 + (self._documents[number][0] == query.strip())
        cosines = self._meaning.cosines(query, self._documents, patient) if self._meaning else []
        close = _clearly_close(cosines)
        ranks = {
            number: (1 if number in named else cosine) + _WORDS_WEIGHT * scores[number]
            for number, cosine in enumerate(cosines)
            if number in scores or cosine >= _LEAST_COSINE
        } or scores
        words = sum(len(term) > 1 for term in terms)
        needed = _CLEAR_EVIDENCE * index.rarity(1) * max(words / _USUAL_WORDS, 1) ** 0.3

        def hit(number: int) -> Hit:
            evidence, score = shared[number], scores[number]
            clear = len(evidence) > 1 and sum(evidence) >= needed and score >= top * _CLEAR_SHARE
            return Hit(self._documents[number][0], clear or number in close, len(evidence))

        return list(map(hit, heapq.nsmallest(limit, ranks, key=lambda number: (-ranks[number], number))))


class _InvertedIndex:
    def __init__(self, documents: list[Document]) -> None:
        texts = [_words(description) for _, description in documents]
        vocabulary = {word.lower() for word in {word for words in texts for word in words}}
        for (name, _), words in zip(documents, texts, strict=True):
            written = _words(name)
            words += (
                written + [part for word in written for part in _split_compound(word, vocabulary)]
            ) * _NAME_WEIGHT
        terms = _terms({word for words in texts for word in words})
        self.named: dict[str, list[int]] = {}
        self._postings: dict[str, dict[int, int]] = {}
        lengths = []
        for number, words in enumerate(texts):
            found = [term for word in words for term in terms[word]]
            for term, count in Counter(found).items():
                self._postings.setdefault(term, {})[number] = count
            lengths.append(len(found))
            self.named.setdefault(_normalised_name(documents[number][0]), []).append(number)
        mean = max(sum(lengths), 1) / max(len(lengths), 1)
        self._damping = [_SATURATION * (1 - _LENGTH_EFFECT * (1 - length / mean)) for length in lengths]
        self._by_trigram: dict[str, list[str]] = {}
        for term in self._postings:
            for trigram in _trigrams(term):
                self._by_trigram.setdefault(trigram, []).append(term)

    def rarity(self, holders: int) -> float:
        return math.log(1 + (len(self._damping) - holders + 0.5) / (holders + 0.5))

    def gains(self, term: str) -> dict[int, float]:
        """What a term adds to the score of each document that has it."""
        postings = self._postings.get(term, {})
        # Among few short texts a general word can be as rare as a topic, but only a topic gets repeated.
        repetition = sum(postings.values()) / len(postings) if postings and len(term) > 1 else 1
        weight = self.rarity(len(postings)) * repetition**_REPETITION_EFFECT * (_SATURATION + 1)
        return {
            number: weight * count / (count + self._damping[number]) for number, count in postings.items()
        }

    def alike(self, term: str) -> list[tuple[str, float]]:
        """Other terms that are spelled much like it, each with how much, up to 1."""
        common = Counter(other for trigram in _trigrams(term) for other in self._by_trigram.get(trigram, ()))
        rated = ((other, 2 * count / (len(term) + len(other))) for other, count in common.items())
        return [
            (other, likeness) for other, likeness in rated if likeness >= _LEAST_LIKENESS and other != term
        ]
