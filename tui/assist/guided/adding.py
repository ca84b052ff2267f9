"""What a model is asked for when something new goes beside a place: a member, a function, a line or prose."""

import re
from dataclasses import replace

from tui.assist.guided import placement
from tui.assist.guided.assignments import ONLY_CODE, Assignment, Rewriting, is_short
from tui.assist.guided.docstrings import folded_lines
from tui.assist.guided.members import class_view, methods_of, names_a_decorator
from tui.assist.guided.plan import Step
from tui.assist.guided.questions import Prompt
from tui.assist.guided.sections import numbered_sections, pattern_for
from tui.assist.guided.workbench import Workbench
from tui.assist.project import Source, fenced
from tui.code.outline import Definition
from tui.code.places import Place, role_of
from tui.code.search import names_in
from tui.core.model import CodeBlock

_FOLLOWING_LINES = 10
_CLASS_NAME = re.compile(r"(?:[A-Z][a-z\d]+)+")


class Adding:
    """One step's addition to one file. `context` is other code that the model needs to see."""

    def __init__(self, bench: Workbench, step: Step, source: Source, context: str = "") -> None:
        self._bench, self._step, self._source, self._context = bench, step, source, context
        self._rewriting = Rewriting(bench)

    async def beside(self, place: Place) -> Assignment | None:
        """None if the model finds no line for it to follow."""
        owner = next(reversed(self._source.around(place)), None)
        if owner and owner.kind == "class":
            return await self._to_class(place, owner)
        if owner and owner.kind != "value":
            whole = replace(place, first=owner.first, last=owner.last)
            ask = f"Write the new definition or, if this one must change, all of it again, {ONLY_CODE}."
            return Assignment(self._source, whole, await self._prompt(self._shown(place), ask), adds=True)
        if role_of(self._source.path) == "doc":
            return await self._to_document(place)
        return await self._to_list(place)

    async def _to_class(self, place: Place, owner: Definition) -> Assignment | None:
        step, source = self._step, self._source
        if await self._is_another_class(owner):
            prompt = await self._prompt(self._shown(place), f"Write only the new definition, {ONLY_CODE}.")
            return Assignment(source, replace(place, first=owner.first, last=owner.last), prompt, adds=True)
        if not (members := methods_of(source, owner)):  # it has fields alone, to which a line is added
            return await self._rewriting.rewrite(step, source, place)
        last = Place.of(source.path, members[-1])
        # Asked for a "member", a small model often writes an assignment.
        what = "member" if any(map(str.isupper, names_in(step.text))) else "method"
        ask = f"Write only the new {what} of the class, {ONLY_CODE}."
        # Held to its neighbour's indentation, a model does not write the class around it again.
        start = placement.indent_of(source.lines[last.first - 1])
        if names_a_decorator(step.text, source, owner):  # which a small model would forget
            start += "@"
        prompt = await self._prompt(class_view(self._bench.around, source, owner, members, step.text), ask)
        return Assignment(source, last, prompt, adds=True, form=CodeBlock(start))

    async def _is_another_class(self, owner: Definition) -> bool:
        """Asked only if the step has a new name that is written as a class's."""
        bench, text = self._bench, self._source.text
        names = [
            name for name in names_in(self._step.text) if _CLASS_NAME.fullmatch(name) and name not in text
        ]
        if not names or await bench.project.index.definitions(*names):
            return False
        inside, beside = f"in the class {owner.name}", f"in a new class {names[0]}"
        ask = f'Where does the new code go? Reply {{"goes": "{inside}"}} or {{"goes": "{beside}"}}.'
        prompt = bench.prompt(bench.task(self._step), ask)
        return await bench.questions.choose("Choosing", prompt, "goes", [inside, beside]) == beside

    async def _to_document(self, place: Place) -> Assignment:
        source, pattern = self._source, pattern_for(self._source, self._step.text)
        # The place's label is left out, since a model takes it for the heading to imitate.
        text = "\n".join(source.lines_of(pattern or place))
        shown, side = f"This is from {source.path}.\n{fenced(text, source.path)}{source.note}", None
        # A few lines do not show the form of an entry.
        if not pattern and len(source.lines_of(place)) < _FOLLOWING_LINES // 2:
            following = "\n".join(source.lines[place.last : place.last + _FOLLOWING_LINES])
            shown += f"\nIt goes on:\n{fenced(following)}"
        if not numbered_sections(source):  # whose order tells
            ask = 'Does the new text go before or after this? Reply {"goes": "before"} or {"goes": "after"}.'
            prompt = await self._prompt(shown, ask)
            side = await self._bench.questions.choose("Choosing", prompt, "goes", ["before", "after"])
        ask = f"Write only the new text, in the same form as the old, {ONLY_CODE}."
        return Assignment(source, place, await self._prompt(shown, ask), adds=True, before=side == "before")

    async def _to_list(self, place: Place) -> Assignment | None:
        step, source, rewriting = self._step, self._source, self._rewriting
        if is_short(source, place):
            return await rewriting.rewrite(step, source, place)
        line = await rewriting.line(step, source, place, "should the new line follow")
        if not (unit := placement.statement_at(source, line, place) if isinstance(line, int) else line):
            return None
        ask = f"Write only the new line, in the same form as those around it, {ONLY_CODE}."
        prompt = self._bench.prompt(*await rewriting.opening(step, source, place), ask)
        form = CodeBlock(placement.indent_of(source.lines[unit.first - 1]))
        return Assignment(source, unit, prompt, adds=True, form=form)

    def _shown(self, place: Place) -> str:
        return self._source.show(place, folded_lines(self._source, place))

    async def _prompt(self, shown: str, ask: str) -> Prompt:
        bench = self._bench
        guidance = await bench.guidance(self._source.path)
        return bench.prompt(guidance, self._context, shown, bench.task(self._step), ask)
