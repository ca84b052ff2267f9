"""What a model is asked to write at a place: its code again, a passage or a line of it, or something new."""

import asyncio
import json
import re
from dataclasses import dataclass, field, replace

from tui.assist.guided import placement
from tui.assist.guided.docstrings import folded_lines
from tui.assist.guided.passages import passage_around, statement_of
from tui.assist.guided.plan import Step
from tui.assist.guided.questions import Prompt
from tui.assist.guided.workbench import Workbench
from tui.assist.project import Source, fenced
from tui.code.places import Place
from tui.code.search import innermost_first
from tui.core.model import CodeBlock
from tui.text.tokens import estimate

ONLY_CODE = "in one code block"

_WHOLE_TOKENS = 330  # in a longer text a small model miscopies, so it picks a line first
_CRASHED_TOKENS = 180
_WHOLE_LIST_LINES = 8  # the limit for settings and constants, whose lines do not depend on each other
_LINE_TOKENS = 70
_ALL, _NONE = "several lines", "no line"
_LINE_START = re.compile(r"\W*(?:[A-Za-z]{2,6} )?[\w.]+")  # a keyword, if there is one, and the first name
# Keywords, a name, and the sign or bracket after it. Else only the indentation: the rest may be the value.
_UP_TO_A_VALUE = re.compile(
    r"""\s*(?:(?:[A-Za-z_][\w<>\[\]]* ){0,4}(?:"[^"]*"|'[^']*'|:?[A-Za-z_$@-][\w.$-]*(?:\[[^\]]*\])?)"""
    r""" *(?::=|=>|=(?!=)|:(?![:/\w])|\())?"""
)


@dataclass(frozen=True)
class Assignment:
    """What the model is to write, and where."""

    source: Source
    place: Place
    prompt: Prompt
    adds: bool = False
    before: bool = False
    form: CodeBlock = field(default_factory=CodeBlock)
    first_line: bool = False
    """The model may go on with the lines that follow, which are not wanted."""
    deletable: Place | None = None
    """The lines that a reply may leave out, if not all of the place."""


class Rewriting:
    """Works out which old lines to ask for again."""

    def __init__(self, bench: Workbench) -> None:
        self._bench = bench

    async def rewrite(self, step: Step, source: Source, place: Place) -> Assignment | None:
        """For all of a short place, else for a part of it. None if the model finds no line to change."""
        place = without_comment(source, place)
        on_stack = self._line_on_stack(step, source, place)
        # Where the line is known, any code beyond its passage only gives the model more to miscopy.
        if is_short(source, place, _CRASHED_TOKENS if on_stack else _WHOLE_TOKENS):
            return await self.whole(step, source, place)
        line = on_stack or await self.line(step, source, place)
        if not isinstance(line, int):
            return await self.whole(step, source, line) if line else None
        if step.kind == "set" or not _is_in_function(source, place):
            return await self.whole(step, source, placement.statement_at(source, line, place), wrong=True)
        return await self.passage(step, source, place, line)

    async def passage(
        self, step: Step, source: Source, place: Place, line: int, failure: str = ""
    ) -> Assignment:
        """For a line's statement. For a bug its neighbours too, since the fault often lies just above."""
        statement = await asyncio.to_thread(statement_of, source, line, place)
        if not (failure or step.kind == "fix"):
            return await self.whole(step, source, statement, wrong=True)
        passage = await asyncio.to_thread(passage_around, source, statement, place)
        return replace(await self.whole(step, source, passage, failure, wrong=True), deletable=statement)

    async def second_look(self, step: Step, source: Source, place: Place) -> Assignment | None:
        """Shown a line alone, a small model corrects what it would copy as a part of a function.

        It now sees the comments too, since the words that must change may be theirs.
        """
        place = place if is_short(source, place) else without_comment(source, place)
        place = replace(place, name="")  # which shows its docstring whole
        line = self._line_on_stack(step, source, place) or await self.line(step, source, place)
        unit = placement.statement_at(source, line, place) if isinstance(line, int) else line
        return await self.whole(step, source, unit, wrong=unit != place) if unit else None

    async def whole(
        self, step: Step, source: Source, place: Place, failure: str = "", *, wrong: bool = False
    ) -> Assignment:
        """For all the lines of a place. `wrong` says that they were singled out."""
        what = "line" if place.first == place.last else "code"
        broken = failure or (wrong and step.kind == "fix")
        ask = f"This {what} has a bug. Reply with the corrected" if broken else "Reply with the changed"
        opening = await self.opening(step, source, place, failure)
        prompt = self._bench.prompt(*opening, f"{ask} {what}, {ONLY_CODE}.")
        # A new value keeps its name, and mended code its first words. Held to that, a model wraps nothing.
        new_value = step.kind == "set" and what == "line"
        is_function = any(d.last == place.last > place.first for d in source.around(place))
        is_passage = broken and wrong and what == "code" and _is_in_function(source, place)
        keeps_start = new_value or is_passage or ((failure or step.kind == "fix") and is_function)
        first = source.lines[place.first - 1]
        start = start_of(first, _UP_TO_A_VALUE if new_value else _LINE_START) if keeps_start else ""
        return Assignment(source, place, prompt, form=CodeBlock(start, one_line=new_value))

    def refill(self, source: Source, place: Place, line: int, failure: str) -> Assignment:
        """For one line, from the code above it. A model that cannot see a bug writes what belongs there."""
        above = folded_lines(source, replace(source.code_of(place), last=line - 1))
        ask = f"Write the next line of this code, and only that line, {ONLY_CODE}."
        prompt = self._bench.prompt(failure, fenced("\n".join(above), source.path), ask)
        form = CodeBlock(start_of(source.lines[line - 1]), one_line=True)
        return Assignment(source, replace(place, first=line, last=line), prompt, form=form, first_line=True)

    async def opening(self, step: Step, source: Source, place: Place, failure: str = "") -> list[str]:
        code = fenced("\n".join(folded_lines(source, place)), source.path) + source.note
        guidance = await self._bench.guidance(source.path)
        return [guidance, f"This is from {source.path}.\n{code}", failure, self._bench.task(step)]

    async def line(
        self, step: Step, source: Source, place: Place, which: str = "", failure: str = ""
    ) -> int | Place | None:
        """The number of the line that the model picks in a place, or all of the place, or None."""
        bench, numbers = self._bench, dict[str, list[int]]()
        which = which or ("causes this" if step.kind == "fix" else "must change")
        ask = f'Which line {which}? Copy it, as {{"line": "…"}}. You may also give "{_ALL}" or "{_NONE}".'
        prompt = bench.prompt(*await self.opening(step, source, place, failure), ask)
        # A line of a long key is no secret by itself, so only lines that the model can read are offered.
        readable = await asyncio.to_thread(bench.around.masked, prompt.text)
        for number, line in enumerate(source.lines_of(place), place.first):
            text = bench.around.head(line.strip(), _LINE_TOKENS)
            if any(map(str.isalnum, text)) and (text in readable or bench.around.masked(text) in readable):
                numbers.setdefault(text, []).append(number)
        chosen = await bench.questions.pick("Choosing the line", prompt, "line", [*numbers, _ALL, _NONE])
        bench.trail(f"Line: {chosen}")
        if chosen not in numbers:
            return place if chosen == _ALL else None
        return await self._one_of(numbers[chosen], prompt.followed_by(json.dumps({"line": chosen}), ""))

    def _line_on_stack(self, step: Step, source: Source, place: Place) -> int | None:
        """The innermost line of the place in a traceback that the request reports."""
        frames = innermost_first(self._bench.request) if step.kind == "fix" else []
        here = (line for path, line in frames if f"/{path}".endswith(f"/{source.path}"))
        return next(filter(place.holds, here), None)

    async def _one_of(self, equal_lines: list[int], prompt: Prompt) -> int:
        counts = [str(count) for count in range(1, len(equal_lines) + 1)]
        if len(counts) == 1:
            return equal_lines[0]
        ask = f'That line occurs {len(counts)} times. Which one, from the top? Reply as {{"number": "…"}}.'
        count = await self._bench.questions.choose(
            "Choosing the line", replace(prompt, text=ask), "number", counts
        )
        return equal_lines[int(count or 1) - 1]


def start_of(line: str, start: re.Pattern[str] = _LINE_START) -> str:
    return found[0] if (found := start.match(line)) else ""


def without_comment(source: Source, place: Place) -> Place:
    """Lines that were given by their numbers have no name, and are taken as they are."""
    return source.code_of(place) if place.name else place


def is_short(source: Source, place: Place, tokens: int = _WHOLE_TOKENS) -> bool:
    lines = folded_lines(source, place)
    is_brief = _is_in_function(source, place) or len(lines) <= _WHOLE_LIST_LINES
    return is_brief and estimate("\n".join(lines)) <= tokens


def _is_in_function(source: Source, place: Place) -> bool:
    return any(d.kind in ("function", "block") for d in source.around(place))
