"""Ranking places against a query: a few words, a name, a traceback or a whole issue.

The base is BM25 over the places' words. To it come the things that a query states outright: the names of
definitions and files, and the frames of a traceback. Figures are in docs/performance.md.
"""

import heapq
import math
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from tui.code.outline import dotted
from tui.code.places import Place, Role, role_of
from tui.code.store import Store
from tui.text.keyword_search import query_words, stems

_LONGEST_QUERY = 20_000
_MOST_WORDS = 24
_MOST_NAMES = 300
_OPENING_LINES = 20
_SMALL_PROJECT = 1000  # places
_MOST_POSTINGS = 40_000  # FTS5 scores every place that holds any word, so common words take the time
_CANDIDATES = 400
_TITLE_WEIGHT = 2.0
_COLUMN_WEIGHTS = (2.0, 3.0, 1.0)  # name, path, body
_ROLE_WEIGHTS: dict[Role, float] = {"code": 1.0, "other": 0.6, "test": 0.3, "doc": 0.3}
# These add to a score of which the best place by words has 1.
_NAMED = 0.3
_NAMED_OWNER = 0.15
_NAMED_FILE = 0.3
_NAMED_DOCUMENT = 1.5
_PLAIN_NAME = 0.6
_FRAME = 0.5
_FILE_SHARE = 0.3
# BM25 favours short texts, but a place with more lines is the more likely to hold the one that is sought.
_SIZE_EFFECT, _USUAL_LINES, _SIZE_FLOOR = 0.4, 20, 5
_CROWDING = 0.9  # each further place of one file counts this much of the one before

_NAME = re.compile(r"[A-Za-z_$][\w$]*(?:(?:\.|::|#)[A-Za-z_$][\w$]*)*", re.ASCII)
_LOOKS_LIKE_CODE = re.compile(r"[_.:#]|.[A-Z]|\d[a-z]")
_LETTER = r"\wÀ-ɏͰ-ԯ"  # Latin, Greek and Cyrillic. Chinese and Japanese put no blank before a file's name.
_FILE = re.compile(
    rf"""([{_LETTER}./\\@-]*[{_LETTER}]\.[A-Za-z]\w*)(?:(?::|", line |\(| on line )(\d{{1,7}}))?""", re.ASCII
)
_DOCUMENTS = {
    **{name: (name,) for name in ("readme", "contributing", "authors")},
    "licen[cs]e": ("license", "licence", "copying"),
    "change ?log|(?:release|version) (?:notes|history)": (
        "changelog",
        "changes",
        "history",
        "news",
        "releases",
    ),
}
"""For a pattern of the names that people use, the stems of the files that they may mean."""
_PLACE = "select places.id, path, role, first, last, name from places join files on files.id = file"


def search(store: Store, query: str, limit: int, wanted: Role | None = None) -> list[Place]:
    """The best places, best first. Tests and docs count less than code, unless that role is `wanted`."""
    query = query[:_LONGEST_QUERY].strip()
    ranking = _Ranking(store, _ROLE_WEIGHTS | ({wanted: 1.5} if wanted else {}))
    ranking.add_words(query)
    ranking.add_names(query)
    ranking.add_plain_names(query)
    ranking.add_files(query)
    ranking.add_documents(query)
    best = ranking.best(limit)
    if not _NAME.fullmatch(query.removesuffix("()")):
        return best
    defined = [Place.of(path, d) for path, d in store.definitions(query)]
    uses = ranking.uses(query, limit) if defined else best
    return [*defined, *(use for use in uses if not any(map(use.overlaps, defined)))][:limit]


def names_in(text: str) -> list[str]:
    """The words that are written as names in code are, or with a capital inside a sentence."""

    def is_name(word: str) -> bool:
        marked = _LOOKS_LIKE_CODE.search(word) or f"`{word}`" in text or f"{word}(" in text
        return bool(marked) or (word[0].isupper() and not text.startswith(word))

    return list(filter(is_name, list(dict.fromkeys(_NAME.findall(text)))[:_MOST_NAMES]))


def frames(text: str) -> Iterator[tuple[str, int]]:
    """The files that a text names, each with its line or else 0, as tracebacks and compilers write them."""
    for word in re.finditer(r'File "[^"\n]{1,300}", line \d+|\S{1,300}(?: on line \d+)?', text):
        for path, line in _FILE.findall(word[0]):
            yield path.replace("\\", "/").removeprefix("./"), int(line or 0)


def innermost_first(text: str) -> list[tuple[str, int]]:
    """The `frames` of a stack. Python prints the innermost last, and most other languages first."""
    found = list(dict.fromkeys(frames(text)))
    return found[::-1] if "most recent call last" in text else found


def files_in(text: str, files: Sequence[str]) -> list[str]:
    """Those of a project's `files` that a text names."""
    endings = tuple(f"/{written}".lower() for written, _ in frames(text))
    spelled = [path for path in files if f"/{path}".lower().endswith(endings)]
    return list(dict.fromkeys([*spelled, *(p for p in _documents_in(text, files) if role_of(p) == "doc")]))


def _documents_in(text: str, files: Iterable[str]) -> list[str]:
    """People name a document without its folder or ending: "in the changelog"."""
    words = " ".join(query_words(text.partition("\n")[0]))
    named = {stem for name in _DOCUMENTS if re.search(rf"\b(?:{name})\b", words) for stem in _DOCUMENTS[name]}
    return [path for path in files if named and os.path.basename(path).partition(".")[0].lower() in named]


class _Ranking:
    def __init__(self, store: Store, role_weights: dict[Role, float]) -> None:
        self._store = store
        self._run = store.database.execute
        self._role_weights = role_weights
        (self._total,) = self._run("select count(*) from places").fetchone()
        self._places: dict[int, tuple[Place, Role]] = {}
        self._scores: defaultdict[int, float] = defaultdict(float)
        self._named_files: dict[str, float] = {}

    def add_words(self, query: str) -> None:
        found = self._matching(" OR ".join(f'"{word}"' for word in self._telling_words(query)))
        weighted = (score * self._role_weights[self._places[number][1]] for number, score in found)
        top = max(weighted, default=1.0)
        for number, score in found:
            self._scores[number] += score / top

    def add_names(self, query: str) -> None:
        title = query.partition("\n")[0]
        for name in names_in(query):
            parts = dotted(name).split(".")
            # In `cart.total` the first part may be a variable or a module, and only the rest a definition.
            tails = (self._store.definitions(".".join(parts[n:])) for n in range(len(parts)))
            found = next(filter(None, tails), [])
            share = (1.0 if name in title else 0.5) / max(len(found), 1) ** 0.5
            share *= 2 if len(parts) > 1 and len(found) == 1 and name in title else 1
            for path, definition in found if len(found) <= 20 else ():
                for number in self._within(path, definition.first, definition.last):
                    place = self._places[number][0]
                    member = place.name.startswith(f"{definition.qualified}.")
                    self._scores[number] += share * (_NAMED_OWNER if member else _NAMED)

    def add_plain_names(self, query: str) -> None:
        """A word of the first line may be all of a definition's name: "the record types" are `TYPE`."""
        words = query_words(query.partition("\n")[0])[:_MOST_WORDS]
        # The larger a project, the more often a word is some definition's name by chance.
        weight = _PLAIN_NAME * min(_SMALL_PROJECT / max(self._total, 1), 1)
        for name in dict.fromkeys(form for word in words for form in (word, word.removesuffix("s"))):
            found = self._store.named_like(name)
            for path, definition in found if len(found) <= 3 else ():
                for number in self._within(path, definition.first, definition.first):
                    self._scores[number] += weight / len(found)

    def add_files(self, query: str) -> None:
        by_name: defaultdict[str, list[str]] = defaultdict(list)
        named = list(dict.fromkeys(frames(query)))[:100]
        for path in self._store.files() if named else ():
            by_name[os.path.basename(path).lower()].append(path)
        for written, line in named:
            alike = by_name[os.path.basename(written).lower()]
            ends = f"/{written}".lower()
            meant = [p for p in alike if ends.endswith(f"/{p.lower()}") or f"/{p.lower()}".endswith(ends)]
            for path in meant if len(meant) <= 3 else ():
                self._named_files[path] = _NAMED_FILE / len(meant)
                self._within(path, 1, 1)
                for number in self._within(path, line, line):
                    self._scores[number] += _FRAME / len(meant)

    def add_documents(self, query: str) -> None:
        documents = (path for (path,) in self._run("select path from files where role = 'doc'"))
        for path in _documents_in(query, documents):
            self._named_files[path] = _NAMED_DOCUMENT
            for number in self._within(path, 1, _OPENING_LINES)[:2]:
                self._scores[number] += 2 * _NAMED_DOCUMENT

    def best(self, limit: int) -> list[Place]:
        by_file: defaultdict[str, list[tuple[float, int]]] = defaultdict(list)
        for number, (place, role) in self._places.items():
            named = self._named_files.get(place.path, 0)
            score = (self._scores[number] + named) * self._role_weights[role] ** (0.5 if named else 1)
            size = (place.last - place.first + _SIZE_FLOOR) / (_USUAL_LINES + _SIZE_FLOOR)
            by_file[place.path].append((score * size**_SIZE_EFFECT, -number))
        ranked = []
        for scored in by_file.values():
            scored.sort(reverse=True)
            # Several good places in a file speak for each of them.
            support = sum(score / 2**n for n, (score, _) in enumerate(scored[:4]))
            ranked += [
                ((score + _FILE_SHARE * support) * _CROWDING**n, number)
                for n, (score, number) in enumerate(scored)
            ]
        return [self._places[-number][0] for _, number in heapq.nlargest(limit, ranked)]

    def uses(self, name: str, limit: int) -> list[Place]:
        words = " ".join(re.findall(r"[^\W_]+", dotted(name).rpartition(".")[2]))
        found = [(self._places[number], score) for number, score in self._matching(f'body: "{words}"')]
        found.sort(key=lambda item: -item[1] * self._role_weights[item[0][1]])
        return [place for (place, _), _ in found[: 2 * limit]]

    def _telling_words(self, query: str) -> list[str]:
        """The rarest and most repeated. One that stands twice in the list counts twice in FTS5's score."""
        title, _, rest = query.partition("\n")
        in_title, words = query_words(title), query_words(rest)
        stem = stems({*in_title, *words})
        spelled = {stem.get(word, word): word for word in (*words, *in_title)}
        counts = Counter(stem.get(word, word) for word in words)
        titled = {stem.get(word, word) for word in in_title}
        rated = []
        for term in spelled:
            for (holders,) in self._run("select doc from vocabulary where term = ?", (term,)):
                weight = _TITLE_WEIGHT * (term in titled) + math.log2(1 + counts[term])
                rated.append((weight * math.log(1 + self._total / holders), weight, holders, term))
        chosen: list[str] = []
        postings = 0
        for _, weight, holders, term in heapq.nlargest(_MOST_WORDS, rated):
            copies = min(round(weight), 3) if rest else 1
            if not chosen or postings + holders <= _MOST_POSTINGS:
                chosen += [spelled[term]] * copies
                postings += holders
        return chosen

    def _matching(self, expression: str) -> list[tuple[int, float]]:
        if not expression:
            return []
        weight = " ".join(f"when '{role}' then {weight}" for role, weight in self._role_weights.items())
        rows = self._run(
            "select places.id, files.path, role, first, last, places.name, -bm25(words, ?, ?, ?) as score "
            "from words join places on places.id = words.rowid join files on files.id = file "
            f"where words match ? order by score * case role {weight} end desc limit ?",
            (*_COLUMN_WEIGHTS, expression, _CANDIDATES),
        )
        return [(self._keep(*row[:-1]), row[-1]) for row in rows]

    def _within(self, path: str, first: int, last: int) -> list[int]:
        rows = self._run(
            f"{_PLACE} where path = ? and first <= ? and last >= ? order by first", (path, last, first)
        )
        return [self._keep(*row) for row in rows]

    def _keep(self, number: int, path: str, role: Role, first: int, last: int, name: str) -> int:
        self._places[number] = Place(path, first, last, name), role
        return number
