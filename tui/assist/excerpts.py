"""Choosing what a model is shown of the project: a list of its files, and the definitions that matter."""

import asyncio
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from tui.assist.project import Project, Source
from tui.assist.test_runs import steps_in
from tui.code.places import Place, role_of
from tui.core.messages import Attachment, Json, Message, Result, ToolCall, ToolMessage, UserMessage
from tui.text.diff import changed_lines
from tui.text.keyword_search import closest_lines
from tui.text.sanitize import plural
from tui.text.tokens import estimate
from tui.tools.files.paths import locate

_LIST_TOKENS = 200
_MOST_EXCERPTS = 5
_MOST_CONSTANTS = 3
_CONSTANT_TOKENS = 90
_LEAST_TOKENS = 90
_CALLED = re.compile(r"\b([A-Za-z_]\w{2,60})\(")
_CONSTANT = re.compile(r"\b[A-Z][A-Z0-9_]{2,}\b")


@dataclass(frozen=True)
class Excerpt:
    """A place, with the text of the file that it was taken from."""

    source: Source
    place: Place

    @property
    def text(self) -> str:
        return self.source.show(self.place)

    def attachment(self, project: Project) -> Attachment:
        source, place = self.source, self.place
        start, end = (sum(len(line) + 1 for line in source.lines[:n]) for n in (place.first - 1, place.last))
        part = (start, min(end, len(source.text)), len(source.text))
        seen = locate(source.path, project.workspace).version(source.text, part)
        return Attachment(str(place), self.text, seen=(seen,), automatic=True)

    def cut_to(self, tokens: int, query: str) -> "Excerpt":
        """The lines around the one that best matches the query."""
        lines = self.source.lines_of(self.place)
        start = next(iter(closest_lines(lines, query)), 0)
        end = start + 1
        while end - start < len(lines):
            wider = max(start - 1, 0), min(end + 2, len(lines))
            if estimate("\n".join(lines[slice(*wider)])) > tokens:
                break
            start, end = wider
        first = self.place.first
        return Excerpt(self.source, replace(self.place, first=first + start, last=first + end - 1))


def listing(files: Sequence[str], likely: Sequence[str] = ()) -> tuple[Attachment, bool]:
    """Every file if they fit, and whether they do. Else the `likely` ones, and then the top level."""
    names, budget = list(files[:_LIST_TOKENS]), _LIST_TOKENS
    if not (whole := len(files) <= budget and estimate(", ".join(names)) <= budget):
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
    return Attachment(label, f"Files in the project: {', '.join(names)}", automatic=True), whole


async def choose(project: Project, found: Sequence[Place], query: str, budget: int) -> list[Excerpt]:
    """The first of the places that fit `budget`, each with its constants and a function that it calls."""
    chosen: list[Excerpt] = []
    most = budget // 3  # so that wrong places leave room for the right one
    for place in distinct(found)[:_MOST_EXCERPTS]:
        if budget < _LEAST_TOKENS or not (source := await asyncio.to_thread(project.source, place.path)):
            continue
        excerpt = _whole_definition(source, place, min(most, budget), query)
        for offered in (
            excerpt,
            *await _constants(project, excerpt),
            *await _callee(project, excerpt, query, budget // 2),
        ):
            cost = estimate(offered.text)
            if cost <= budget and not any(offered.place.overlaps(other.place) for other in chosen):
                chosen.append(offered)
                budget -= cost
    return chosen


def distinct(places: Iterable[Place]) -> list[Place]:
    kept: list[Place] = []
    for place in places:
        if not any(map(place.overlaps, kept)):
            kept.append(place)
    return kept


def _whole_definition(source: Source, place: Place, tokens: int, query: str) -> Excerpt:
    """The function that a place is a piece of, if it fits. Else the place, or a part of that.

    A long comment goes first: it shares many words with a question, but the code holds the answer.
    """
    functions = [Place.of(place.path, d) for d in source.around(place) if d.kind == "function"]
    for whole in (*functions[-1:], place):
        for offered in (whole, source.code_of(whole)):
            if estimate((excerpt := Excerpt(source, offered)).text) <= tokens:
                return excerpt
    return excerpt.cut_to(tokens - estimate(str(place)) - 10, query)


async def _constants(project: Project, excerpt: Excerpt) -> list[Excerpt]:
    """A constant counts if it is the file's own, or if the project has only one of its name."""
    names = dict.fromkeys(_CONSTANT.findall("\n".join(excerpt.source.lines_of(excerpt.place))))
    found = await project.index.definitions(*names) if names else []
    counts = Counter(definition.name for _, definition in found)
    constants = []
    for path, definition in found:
        place = Place.of(path, definition)
        meant = path == excerpt.place.path or counts[definition.name] == 1
        if definition.kind == "value" and meant and not place.overlaps(excerpt.place):
            source = await asyncio.to_thread(project.source, path)
            if source and estimate(source.show(place)) <= _CONSTANT_TOKENS:
                constants.append(Excerpt(source, place))
    return constants[:_MOST_CONSTANTS]


async def _callee(project: Project, excerpt: Excerpt, query: str, tokens: int) -> list[Excerpt]:
    """Of the functions that an excerpt calls, the one whose name is most like the query."""
    names = dict.fromkeys(_CALLED.findall("\n".join(excerpt.source.lines_of(excerpt.place))))
    found = await project.index.definitions(*names) if names else []
    counts = Counter(definition.name for _, definition in found)
    called = [
        Place.of(path, d)
        for path, d in found
        if d.kind == "function" and counts[d.name] == 1 and role_of(path) == "code"
    ]
    called = [place for place in called if not place.overlaps(excerpt.place)]
    for number in closest_lines([place.name.rpartition(".")[2] for place in called], query)[:1]:
        if source := await asyncio.to_thread(project.source, called[number].path):
            return [_whole_definition(source, called[number], tokens, query)]
    return []


def places_of_turn(project: Project, turn: Sequence[Message]) -> list[Place]:
    """Where a turn made its last edits or, if it made none, what it was shown. Blocking."""
    if edited := places_edited(project, turn):
        return edited
    read = (message.result.seen for message in turn if isinstance(message, ToolMessage))
    attached = (a.seen for m in turn if isinstance(m, UserMessage) for a in m.attachments)
    lines = []
    for version in (version for seen in (*read, *attached) for version in seen):
        if source := project.source(version.path):
            middle = sum(version.part[:2]) // 2 if version.part else len(source.text) // 2
            lines.append((version.path, source.text.count("\n", 0, middle) + 1))
    return _places_at(project, lines)


def places_edited(project: Project, turn: Sequence[Message]) -> list[Place]:
    """The last first. Blocking."""
    diffs = (result.diff for _, result in reversed(kept_edits(turn)))
    return _places_at(project, [line for diff in diffs for line in changed_lines(diff)])


def kept_edits(turn: Sequence[Message]) -> list[tuple[ToolCall, Result]]:
    """A turn's edits, without those that the next one took back."""
    kept: list[tuple[ToolCall, Result]] = []
    for call, result in steps_in(turn):
        if result.diff and kept and kept[-1][0].arguments == backwards(call):
            kept.pop()
        elif result.diff:
            kept.append((call, result))
    return kept


def backwards(edit: ToolCall) -> Json:
    """The arguments that take an edit back."""
    return edit.arguments | {"old": edit.arguments.get("new"), "new": edit.arguments.get("old")}


def _places_at(project: Project, lines: Sequence[tuple[str, int]]) -> list[Place]:
    sources = ((project.source(path), line) for path, line in lines[: 2 * _MOST_EXCERPTS])
    return distinct(source.place_at(line) for source, line in sources if source)


def turns(messages: Sequence[Message]) -> list[Sequence[Message]]:
    """The messages, cut before each request of the user's."""
    starts = [n for n, m in enumerate(messages) if n == 0 or (isinstance(m, UserMessage) and not m.steering)]
    return [messages[start:end] for start, end in zip(starts, [*starts[1:], len(messages)], strict=False)]
