"""Showing the project: a bounded list of its files, and the parts of those that best match a request."""

import heapq
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from tui.assist.project import Matches, Project
from tui.assist.sections import Section, fenced, relevance, sections
from tui.core.messages import Attachment
from tui.text.keyword_search import identifiers
from tui.text.sanitize import encodable, plural
from tui.text.tokens import estimate

LIST_HEADING = "Files in the project:"
_CANDIDATES = 24
_MOST_EXCERPTS = 4
_SECTION_TOKENS = 300
_NEAR_BEST = 0.55
_SHORT, _NEAR_BEST_IF_SHORT = 200, 0.4  # in characters: such a file costs next to nothing
_NAMED = 20.0
_TEST_OR_DOC_WEIGHT = 0.7
TEST_OR_DOC = re.compile(
    r"(?i)(?:^|[/_.-])(?:tests?|specs?|docs?|examples?|change(?:s|log)|history|news)(?=[/_.-]|$)"
)
_TABLE = re.compile(r"(?i)\.(?:csv|tsv|jsonl|ndjson|log)$")
_TABLE_LINES = 4


@dataclass(frozen=True)
class Excerpt:
    """A section of a file, scored against the request. `lines` is the length of the whole file."""

    path: str
    section: Section
    lines: int
    note: str
    score: float = 0

    @property
    def attachment(self) -> Attachment:
        section = self.section
        whole = section.first == 1 and section.last == self.lines
        label = self.path if whole else f"{self.path}, lines {section.first}-{section.last} of {self.lines}"
        text = f"{label}:\n{fenced(section.text, self.path)}{self.note}"
        return Attachment(label, encodable(text), automatic=True)


def listing(files: Sequence[str], likely: Sequence[str], budget: int) -> Attachment:
    """Every file if they fit. Else the `likely` ones, and then the top level, with its folders' sizes."""
    names = list(files[:budget])
    if len(files) > budget or estimate(", ".join(names)) > budget:
        tops = Counter(path[: path.find("/") + 1] or path for path in files if not path.startswith("."))
        summary = (
            f"{top} ({plural(n, 'file')})" if top.endswith("/") else top for top, n in tops.most_common(60)
        )
        names = []
        for name in dict.fromkeys([*likely, *summary]):
            if (budget := budget - estimate(f"{name}, ")) < 0:
                break
            names.append(name)
        names.append("…")
    label = f"list of {plural(len(files), 'file')}"
    return Attachment(label, f"{LIST_HEADING} {', '.join(names)}", automatic=True)


def file_names(text: str) -> list[str]:
    return [word.removeprefix("./") for word in re.findall(r"[\w./-]*\w\.[a-zA-Z]\w*", text[:2000])]


def likely_files(request: str, files: Sequence[str], matches: Matches) -> dict[str, float]:
    """The files most worth opening, each with what its path alone speaks for it."""
    names = [path[path.rfind("/") + 1 :].lower() for path in files]
    bonus: defaultdict[str, float] = defaultdict(float)
    for word, weight in matches.weights.items():
        for path in [path for path, name in zip(files, names, strict=True) if word in name]:
            bonus[path] += weight
    if named := tuple(f"/{word}" for word in file_names(request.lower())):
        for path in files:
            if f"/{path.lower()}".endswith(named):
                bonus[path] += _NAMED
    total = matches.scores | {path: matches.scores.get(path, 0) + gain for path, gain in bonus.items()}
    near = heapq.nlargest(_CANDIDATES * 20, total, key=total.__getitem__)
    best = heapq.nlargest(_CANDIDATES, near, key=lambda p: (total[p] * _weight(p, request), -len(p)))
    return {path: bonus[path] for path in best}


def best_excerpts(
    project: Project, request: str, likely: dict[str, float], matches: Matches
) -> list[Excerpt]:
    """Best first, and only those near the best or with a name that is in the request. Blocking."""
    found = []
    for path, bonus in likely.items():
        for part in _parts(project, path):
            score = (bonus + relevance(part.section.text, matches.weights)) * _weight(path, request)
            found.append(replace(part, score=score))
    best = heapq.nlargest(_MOST_EXCERPTS, found, key=lambda excerpt: excerpt.score)
    names = identifiers(request)
    return [
        e
        for e in best
        if e.score > best[0].score * (_NEAR_BEST if len(e.section.text) > _SHORT else _NEAR_BEST_IF_SHORT)
        or any(n in e.section.text for n in names)
    ]


def is_strong(excerpt: Excerpt, request: str, matches: Matches) -> bool:
    """It holds half of the request's keywords, or a name that is in the request."""
    text = f"{excerpt.path} {excerpt.section.text}".lower()
    names = (name.lower() for name in (*identifiers(request), *file_names(request)))
    held = sum(word in text for word in matches.weights)
    return held >= min(len(matches.weights) / 2, 3) or any(name in text for name in names)


def imported_by(project: Project, excerpt: Excerpt, files: Sequence[str]) -> list[Excerpt]:
    """The small files that a test imports: "the tests fail" shares no word with the code at fault."""
    if not re.search("(?i)test|spec", excerpt.path):
        return []
    lines = re.findall(r"(?m)^.*\b(?:import|require|use|include)\b.*$", excerpt.section.text)
    words, kind = set(re.findall(r"[\w-]+", " ".join(lines))), os.path.splitext(excerpt.path)[1]
    paths = [p for p in files if p.endswith(kind) and p.rpartition("/")[2].removesuffix(kind) in words]
    parts = (list(_parts(project, path)) for path in paths[:2])
    return [found[0] for found in parts if len(found) == 1]


def _parts(project: Project, path: str) -> Iterator[Excerpt]:
    if (file := project.file(path)) and (text := file.text):
        lines = Section(1, text).last
        # Shown more of a table, a model counts its rows by eye, and miscounts.
        if _TABLE.search(path) and lines > 3 * _TABLE_LINES:
            text = "".join(text.splitlines(keepends=True)[:_TABLE_LINES])
        yield from (Excerpt(path, section, lines, file.note) for section in sections(text, _SECTION_TOKENS))


def _weight(path: str, request: str) -> float:
    """Tests and docs repeat the words of the code, and are seldom what is meant unless they are named."""
    side = TEST_OR_DOC.search(path)
    return _TEST_OR_DOC_WEIGHT if side and side[0].strip("/_.-").lower()[:3] not in request.lower() else 1.0
