"""Finding the place for a step. The index proposes, and the model picks or searches again."""

import asyncio
import json
import re
from collections.abc import AsyncIterator, Sequence

from tui.assist import excerpts
from tui.assist.briefing import lead_of
from tui.assist.guided import failures, values
from tui.assist.guided.plan import Step
from tui.assist.guided.workbench import Workbench, call_of
from tui.assist.project import Source, is_comment
from tui.code.grammars import grammar_of
from tui.code.places import Place, Role, role_of
from tui.code.search import files_in, frames, names_in
from tui.core.builtin_tools import READ_FILE
from tui.core.tool import object_schema
from tui.text.keyword_search import closest_lines
from tui.text.sanitize import one_line

_LISTED = 6
_TRUSTED = 2  # of a stack's frames or a test's suspects, whose order beats a small model's pick
_QUOTED_LINES, _QUOTE_CHARACTERS = 2, 100
_ANSWER_TOKENS = 650
_BESIDE_A_SKILL = 200
_MOST_SEARCHES = 3
_ELSEWHERE = "somewhere else"
_RANGE = re.compile(r"([\w./@-]+):(\d{1,7})(?:-(\d{1,7}))?")
_VALUE_PLACES = 30
_VALUES_TO_PICK_FROM, _VALUES_TO_ANSWER_FROM = 330, 200  # in tokens


class Locating:
    """Finds places, and remembers which it has considered."""

    def __init__(self, bench: Workbench) -> None:
        self._bench = bench
        self._index = bench.project.index
        self.considered: list[Place] = []

    async def look_up(self, step: Step) -> list[Place]:
        """Read the places that may answer a question, into the notes. Returns them, best first."""
        bench = self._bench
        budget = min(_BESIDE_A_SKILL if lead_of(bench.attachments) else _ANSWER_TOKENS, bench.room)
        lines: list[values.Value] = []
        if stated := await self.stated(step.text):
            sources = [(await bench.source(place.path), place) for place in stated]
            chosen = [excerpts.Excerpt(source, place) for source, place in sources if source]
        else:
            found, query = await self.candidates(step)
            chosen = await excerpts.choose(bench.project, found, query, budget)
            others = [place for place in found if not any(e.place.covers(place) for e in chosen)]
            room = _VALUES_TO_ANSWER_FROM * budget // _ANSWER_TOKENS
            lines = await asyncio.to_thread(values.likeliest, bench.around, others, query, room, _LISTED)
        # They are read by calls, so that the user sees them, hooks rule on them and a follow-up finds them.
        reads = [
            call_of(READ_FILE.name, path=p.path, offset=p.first, limit=p.last - p.first + 1)
            for p in (excerpt.place for excerpt in chosen)
        ]
        results = await bench.perform(reads) if reads else []
        read = [excerpt for excerpt, result in zip(chosen, results, strict=True) if result.ok]
        shown = [excerpt.text for excerpt in read]
        shown += [f"Other values in the project:\n{values.listing(lines)}"] if lines else []
        bench.notes += [text for text in reversed(shown) if text not in bench.notes]
        return [excerpt.place for excerpt in read]

    async def value(self, step: Step) -> list[values.Value]:
        """The line that the model picks among those that set a value, and then any that repeat it."""
        bench = self._bench
        lines = [] if await self.stated(step.text) else await self._values(step)
        by_label: dict[str, values.Value] = {}
        for line in lines:
            by_label.setdefault(values.entry(line), line)
        if not by_label:
            return []
        ask = f'Which line must change? Copy it, as {{"line": "…"}}, or reply {{"line": "{_ELSEWHERE}"}}.'
        menu = "\n".join(["Values in the project:", *(f"- {label}" for label in by_label)])
        prompt = bench.prompt(menu, bench.task(step), ask)
        chosen = await bench.questions.pick("Choosing the line", prompt, "line", [*by_label, _ELSEWHERE])
        if not (picked := by_label.get(chosen or "")):
            return []
        meant = [picked]
        for twin in values.twins(picked, lines, step.text):
            ask = (
                f"{values.heading(twin.place)} sets it as well: {twin.text}\n"
                'Must that change too? Reply {"too": "yes"} or {"too": "no"}.'
            )
            again = prompt.followed_by(json.dumps({"line": chosen}, ensure_ascii=False), ask)
            if await bench.questions.choose("Choosing the line", again, "too", ["yes", "no"]) == "yes":
                meant.append(twin)
        for line in meant:
            self.considered.append(line.place)
            bench.trail(f"Place: {line.place}")
        return meant

    async def _values(self, step: Step) -> list[values.Value]:
        """Those of the definition that the step is about or, if it has none, of the likeliest places."""
        bench = self._bench
        found, query = await self.candidates(step)
        found = await self._in_named_files(step, found)
        if found and role_of(found[0].path) == "doc":
            return []
        named = await self._meant(step)
        lines = await asyncio.to_thread(values.likeliest, bench.around, named, query, _VALUES_TO_PICK_FROM)
        lines = lines or await asyncio.to_thread(
            values.likeliest, bench.around, found, query, _VALUES_TO_PICK_FROM
        )
        return values.spelled_in(step.text, lines) or lines

    async def places(
        self, step: Step, found: Sequence[Place] = (), wanted: Role | None = None, failure: str = ""
    ) -> AsyncIterator[tuple[Source, Place]]:
        """Each place that the model picks, until it gives up. Without `found` they are searched for."""
        bench, query, searches = self._bench, f"{step.text}\n{failure}", 0
        sure = await self.stated(step.text)
        found = await asyncio.to_thread(sorted, found, key=self._has_no_logic)
        if not (sure or wanted):
            stack = [] if found else await failures.stack(bench.project, bench.request)
            sure = [*found, *(frame.place for frame in stack)][:_TRUSTED] or await self._meant(step)
        tried: list[Place] = []
        while searches < _MOST_SEARCHES:
            if not (found or sure or searches):
                found, query = await self.candidates(step, wanted)
                if step.kind == "fix":
                    found = await asyncio.to_thread(sorted, found, key=self._has_no_logic)
                elif not wanted:
                    found = await asyncio.to_thread(self._with_settings, found, query)
                    found = await self._in_named_files(step, found)
            if failure:  # the easiest way to make a test pass is to gut it, so only a named one is offered
                named = await self._files_in(step.text)
                found = [place for place in found if role_of(place.path) != "test" or place.path in named]
            left = [place for place in found if place not in tried][:_LISTED]
            self.considered += sure[:1] or left
            if place := sure.pop(0) if sure else await self._pick(step, left, query, failure):
                tried.append(place)
                bench.trail(f"Place: {place}")
                if source := await bench.source(place.path):
                    yield source, place
            elif (searches := searches + 1) < _MOST_SEARCHES:
                query = await self._other_query(step, left)
                sure, found = await self.stated(query), await self._index.search(query, 2 * _LISTED, wanted)

    async def candidates(self, step: Step, wanted: Role | None = None) -> tuple[list[Place], str]:
        """The likeliest places, and the words that found them."""
        bench = self._bench
        # The user's own words may hold a traceback, or a name that the step has lost.
        files = " ".join(path for path, _ in frames(lead_of(bench.attachments)))
        joint = " " if bench.steps_planned == 1 else "\n"  # words of the first line count most
        query = f"{step.text}{joint}{bench.request}\n{files}"
        found = [*await self._named(step.text), *await self._index.search(query, _VALUE_PLACES, wanted)]
        found = found[1:] if len(found) > 1 and wanted and role_of(found[0].path) != wanted else found
        for turn in bench.earlier_turns[-1:]:
            earlier = await asyncio.to_thread(excerpts.places_of_turn, bench.project, turn)
            likely = [place for place in found if any(map(place.overlaps, earlier))]
            answered = await self._named(bench.exchanges[-1][1])
            found = [*answered, *likely, *found[:2], *earlier[:2], *found]
        return excerpts.distinct(found), query

    async def stated(self, text: str) -> list[Place]:
        """The places that a text gives outright, as `path:line` or `path:first-last`."""
        found = []
        for path, first, last in _RANGE.findall(text)[:_LISTED]:
            if (source := await self._bench.source(path)) and 0 < int(first) <= len(source.lines):
                end = min(max(int(last or 0), int(first)), len(source.lines))
                exact = last or (grammar_of(path) and is_comment(source.lines[int(first) - 1]))
                found.append(Place(source.path, int(first), end) if exact else source.place_at(int(first)))
        return found

    async def _in_named_files(self, step: Step, found: list[Place]) -> list[Place]:
        """All of them, if none lies in a file that the step names."""
        files = await self._files_in(step.text)
        return [place for place in found if place.path in files] or found

    async def _files_in(self, text: str) -> list[str]:
        return await asyncio.to_thread(files_in, text, await self._index.files())

    async def _meant(self, step: Step) -> list[Place]:
        """The definition that a step names. A follow-up that names none itself means the last edit in it."""
        bench, named = self._bench, await self._named(step.text)
        if not named and bench.earlier_turns and bench.steps_planned == 1:
            return await self._named(bench.request)  # the step may have mixed its name with an earlier one
        if not (named and bench.earlier_turns) or await self._index.definitions(*names_in(bench.request)):
            return named
        edited = await asyncio.to_thread(excerpts.places_edited, bench.project, bench.earlier_turns[-1])
        return [place for place in edited if named[0].covers(place)][:1] or named

    async def _named(self, text: str) -> list[Place]:
        """The definition that a text names, if there is just one. Where it names files, only theirs count."""
        files = await self._files_in(text)
        found = await self._index.definitions(*names_in(text))
        found = [(path, definition) for path, definition in found if path in files or not files]
        # A value of a function's name is most often an alias that exports it.
        defined = {d.name for _, d in found if d.kind != "value"}
        found = [(path, d) for path, d in found if d.kind != "value" or d.name not in defined]
        inner = [
            (path, d)
            for path, d in found
            if not any(other.qualified.startswith(f"{d.qualified}.") for _, other in found)
        ]
        return [Place.of(path, d) for path, d in inner if len(inner) == 1]

    def _has_no_logic(self, place: Place) -> bool:
        """Imports and the comments of classes share many words with a bug's report, and seldom hold it."""
        source = self._bench.project.source(place.path)
        return not (source and any(definition.kind == "function" for definition in source.around(place)))

    def _with_settings(self, found: list[Place], query: str) -> list[Place]:
        """Bring forward the places that set the likeliest values, which few words make rank low."""
        lines = values.likeliest(self._bench.around, found, query, _VALUES_TO_ANSWER_FROM)
        holders = list(dict.fromkeys(p for line in lines for p in found if p.overlaps(line.place)))
        return excerpts.distinct([*found[:2], *holders[:2], *found])

    async def _pick(self, step: Step, found: Sequence[Place], query: str, failure: str) -> Place | None:
        bench = self._bench
        by_label: dict[str, Place] = {}
        entries = []
        for place in found:
            label = values.heading(place)
            if not place.name and any(other.name and other.path == place.path for other in found):
                label += " (outside its functions)"  # a model that means any of the file stops after the path
            by_label[label := str(place) if label in by_label else label] = place
            lines = source.lines_of(place) if (source := await bench.source(place.path)) else []
            quoted = sorted(closest_lines(lines, query)[:_QUOTED_LINES]) or list(range(len(lines))[:1])
            # A table of constants is known by its entries, which may share no word with the request.
            entries_of_table = [n for n, line in enumerate(lines) if values.sets_a_value(line)]
            if len(entries_of_table) > len(lines) / 3:
                quoted = sorted(list(dict.fromkeys([*quoted, *entries_of_table]))[: _QUOTED_LINES + 1])
            quotes = (bench.around.one_line(lines[n].strip(), _QUOTE_CHARACTERS) for n in quoted)
            entries.append("\n    ".join([f"- {label}", *quotes]))
        if not entries:
            return None
        listing = "\n".join(
            ["Places in the project, each with some of its lines:", *entries, f"- {_ELSEWHERE}"]
        )
        ask = 'Which place must be edited? Reply as {"place": "…"}.'
        prompt = bench.prompt(listing, failure, bench.task(step), ask)
        chosen = await bench.questions.pick("Choosing the place", prompt, "place", [*by_label, _ELSEWHERE])
        return by_label.get(chosen or "")

    async def _other_query(self, step: Step, passed: Sequence[Place]) -> str:
        bench = self._bench
        wrong = f"It is not in: {json.dumps(list(map(str, passed)), ensure_ascii=False)}" if passed else ""
        ask = 'Where is it? Give other words to search for, a name, or path:line. Reply as {"search": "…"}.'
        prompt = bench.prompt(bench.task(step), wrong, ask, notes=True)
        said = await bench.questions.fill("Searching", prompt, object_schema({"search": {"type": "string"}}))
        bench.trail(f"Search: {(query := one_line(str((said or {}).get('search', step.text))))}")
        return query
