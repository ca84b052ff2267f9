"""Having the model write the new text for a place, until it passes the checks that need no run."""

import asyncio
import re
from dataclasses import dataclass, field, replace

from tui.assist import harm
from tui.assist.guided import placement
from tui.assist.guided.members import class_view, methods_of, names_a_decorator
from tui.assist.guided.placement import Draft
from tui.assist.guided.plan import Step
from tui.assist.guided.questions import Prompt
from tui.assist.guided.sections import numbered_sections
from tui.assist.guided.workbench import Workbench
from tui.assist.project import Source, comment_lines, fenced, is_markdown
from tui.code.grammars import grammar_of
from tui.code.outline import Definition
from tui.code.places import Place, role_of
from tui.code.search import names_in
from tui.core.model import CodeBlock
from tui.text.tokens import estimate

_TRIES = 2
_WHOLE_TOKENS = 330  # in a longer text a small model miscopies, so it picks a line first
_WHOLE_LIST_LINES = 8  # the same for settings and constants, whose lines do not depend on each other
_FOLLOWING_LINES = 10
_LINE_TOKENS, _MISSING_TOKENS = 70, 120
_ALL, _NONE = "several lines", "no line"
_LINE_START = re.compile(r"\W*(?:[A-Za-z]{2,6} )?[\w.]+")  # a keyword, if there is one, and the first name
# Keywords, a name, and the sign or bracket after it. Else only the indentation: the rest may be the value.
_UP_TO_A_VALUE = re.compile(
    r"""\s*(?:(?:[A-Za-z_][\w<>\[\]]* ){0,4}(?:"[^"]*"|'[^']*'|:?[A-Za-z_$@-][\w.$-]*(?:\[[^\]]*\])?)"""
    r""" *(?::=|=>|=(?!=)|:(?![:/\w])|\())?"""
)
_CLASS_NAME = re.compile(r"(?:[A-Z][a-z\d]+)+")
_OVERLOADING = ("Java", "C#", "C++")
_ONLY_CODE = "in one code block"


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


class Drafting:
    """Works out what to ask for at a place, and asks."""

    def __init__(self, bench: Workbench) -> None:
        self._bench = bench

    async def rewrite(self, step: Step, source: Source, place: Place, failure: str = "") -> Assignment | None:
        """For all of a short place, else for one statement. None if the model finds none to change."""
        place = _without_comment(source, place)
        if not _is_short(source, place):
            return await self.rewrite_statement(step, source, place, failure)
        return await self._whole(step, source, place, failure)

    async def rewrite_statement(
        self, step: Step, source: Source, place: Place, failure: str = ""
    ) -> Assignment | None:
        """Shown a line alone, a small model corrects what it would copy as a part of a function."""
        which = "causes this" if step.kind == "fix" else "must change"
        unit = await self.statement(step, source, place, which, failure)
        return await self._whole(step, source, unit, failure, wrong=unit != place) if unit else None

    async def _whole(
        self, step: Step, source: Source, place: Place, failure: str, *, wrong: bool = False
    ) -> Assignment:
        bench = self._bench
        what = "line" if place.first == place.last else "code"
        broken = failure or (wrong and step.kind == "fix")
        ask = f"This {what} has a bug. Reply with the corrected" if broken else "Reply with the changed"
        opening = await self._opening(step, source, place, failure)
        prompt = bench.prompt(*opening, f"{ask} {what}, {_ONLY_CODE}.")
        # A new value keeps its name, and a mended function its head. Held to that, a model wraps nothing.
        whole = any(d.last == place.last > place.first for d in source.around(place))
        new_value = step.kind == "set" and what == "line"
        keeps_start = new_value or ((failure or step.kind == "fix") and whole)
        first = source.lines[place.first - 1]
        start = _start_of(first, _UP_TO_A_VALUE if new_value else _LINE_START) if keeps_start else ""
        return Assignment(source, place, prompt, form=CodeBlock(start, one_line=new_value))

    def refill(self, source: Source, place: Place, line: int, failure: str) -> Assignment:
        """For one line, from the code above it. A model that cannot see a bug writes what belongs there."""
        above = source.lines[source.code_of(place).first - 1 : line - 1]
        ask = f"Write the next line of this code, and only that line, {_ONLY_CODE}."
        prompt = self._bench.prompt(failure, fenced("\n".join(above), source.path), ask)
        form = CodeBlock(_start_of(source.lines[line - 1]), one_line=True)
        return Assignment(source, replace(place, first=line, last=line), prompt, form=form, first_line=True)

    async def _opening(self, step: Step, source: Source, place: Place, failure: str = "") -> list[str]:
        code = fenced("\n".join(source.lines_of(place)), source.path) + source.note
        guidance = await self._bench.guidance(source.path)
        return [guidance, f"This is from {source.path}.\n{code}", failure, self._bench.task(step)]

    async def addition(
        self, step: Step, source: Source, place: Place, context: str = ""
    ) -> Assignment | None:
        bench, around = self._bench, source.around(place)
        opening = [await bench.guidance(source.path), context, source.show(place), bench.task(step)]
        if around and around[-1].kind == "class" and await self._goes_beside(step, source, around[-1]):
            whole = replace(place, first=around[-1].first, last=around[-1].last)
            ask = f"Write only the new definition, {_ONLY_CODE}."
            return Assignment(source, whole, bench.prompt(*opening, ask), adds=True)
        if around and around[-1].kind == "class" and (members := methods_of(source, around[-1])):
            opening[2] = class_view(source, around[-1], members, step.text)
            place = Place(source.path, members[-1].first, members[-1].last, members[-1].qualified)
            # Asked for a "member", a small model often writes an assignment.
            what = "member" if any(map(str.isupper, names_in(step.text))) else "method"
            ask = f"Write only the new {what} of the class, {_ONLY_CODE}."
            # Held to its neighbour's indentation, a model does not write the class around it again.
            start = placement.indent_of(source.lines[place.first - 1])
            if names_a_decorator(step.text, source, around[-1]):  # which a small model would forget
                start += "@"
            return Assignment(source, place, bench.prompt(*opening, ask), adds=True, form=CodeBlock(start))
        if around and around[-1].kind == "class":  # one of fields alone, to which a line is added
            return await self.rewrite(step, source, place)
        if around and around[-1].kind != "value":
            place = replace(place, first=around[-1].first, last=around[-1].last)
        elif role_of(source.path) == "doc":
            end = min(place.last + _FOLLOWING_LINES, len(source.lines))
            if len(source.lines_of(place)) < _FOLLOWING_LINES // 2:  # too few to show the form of an entry
                opening[2] += f"\nIt goes on:\n{fenced(chr(10).join(source.lines[place.last : end]))}"
            ask = 'Does the new text go before or after this? Reply {"goes": "before"} or {"goes": "after"}.'
            side = None
            if not numbered_sections(source):  # whose order tells
                side = await bench.questions.choose(
                    "Choosing", bench.prompt(*opening, ask), "goes", ["before", "after"]
                )
            ask = f"Write only the new text, in the same form as the old, {_ONLY_CODE}."
            return Assignment(source, place, bench.prompt(*opening, ask), adds=True, before=side == "before")
        elif _is_short(source, place):
            return await self.rewrite(step, source, place)
        else:
            if not (unit := await self.statement(step, source, place, "should the new line follow")):
                return None
            ask = f"Write only the new line, in the same form as those around it, {_ONLY_CODE}."
            prompt = bench.prompt(*await self._opening(step, source, place), ask)
            form = CodeBlock(placement.indent_of(source.lines[unit.first - 1]))
            return Assignment(source, unit, prompt, adds=True, form=form)
        ask = f"Write the new definition or, if this one must change, all of it again, {_ONLY_CODE}."
        return Assignment(source, place, bench.prompt(*opening, ask), adds=True)

    async def _goes_beside(self, step: Step, source: Source, owner: Definition) -> bool:
        """Asked only if the step has a new name that is written as a class's."""
        bench = self._bench
        names = [
            name for name in names_in(step.text) if _CLASS_NAME.fullmatch(name) and name not in source.text
        ]
        if not names or await bench.project.index.definitions(*names):
            return False
        inside, beside = f"in the class {owner.name}", f"in a new class {names[0]}"
        ask = f'Where does the new code go? Reply {{"goes": "{inside}"}} or {{"goes": "{beside}"}}.'
        prompt = bench.prompt(bench.task(step), ask)
        return await bench.questions.choose("Choosing", prompt, "goes", [inside, beside]) == beside

    async def draft(self, assignment: Assignment, *, again: bool = False) -> Draft | None:
        """None if none of the model's tries is sound. The draft may be an idle one."""
        bench, source, place, prompt = self._bench, assignment.source, assignment.place, assignment.prompt
        old, form, refused = source.lines_of(place), assignment.form, None
        remarks: Draft | None = None
        nested = is_markdown(source.path) or any("```" in line for line in old)
        for number in range(1 if assignment.first_line else _TRIES):
            code = await bench.questions.code(
                f"Writing {source.path}",
                prompt,
                again=again or number > 0,
                nested=nested,
                form=form,
                first_line=assignment.first_line,
            )
            if code is None:
                bench.trail("The reply had no complete code block.")
                prompt = (
                    replace(prompt, text=f"{prompt.text} Begin your reply with ```.") if nested else prompt
                )
                continue
            secrets: set[str] = set()
            unmasked = bench.around.masks.lift(code, secrets)
            code = unmasked if all(secret in source.text for secret in secrets) else code
            meant = await asyncio.to_thread(_as_rewrite, assignment, code) if code == refused else assignment
            draft = await asyncio.to_thread(_placed, meant, code)
            if await asyncio.to_thread(placement.adds_to_class_head, source, place, code):
                fault = "It changes the head of the class, which it was not asked for."
            elif not (settled := await self._settled(draft, meant, code)):
                fault = "It leaves out old lines that are to stay, or that it was not asked for."
            elif settled.is_idle:
                return remarks or settled
            elif not (fault := await asyncio.to_thread(harm.new_syntax_error, source, settled.result)):
                idle = await asyncio.to_thread(harm.changes_only_comments, source, settled.result)
                if idle and not settled.only_respaces:
                    # A small model may describe a change and not make it. Twice, it is meant.
                    remarks = remarks or settled
                    continue
                twice = await asyncio.to_thread(harm.doubled, source, settled.result)
                if not twice or code == refused:  # written so once more, it is meant: an overload, say
                    return settled
                fault, refused = f"It defines {', '.join(twice)} a second time.", code
            bench.trail(f"Not written. {fault}")
            # Most often it has wrapped the code in something, which this start rules out.
            form = replace(form, start="" if assignment.adds else _start_of(old[0]))
        return remarks

    async def statement(
        self, step: Step, source: Source, place: Place, which: str, failure: str = ""
    ) -> Place | None:
        """The statement that the model picks in a place, or all of the place, or None."""
        numbers: dict[str, int] = {}
        for number, line in enumerate(source.lines_of(place), place.first):
            if any(map(str.isalnum, text := self._bench.around.head(line.strip(), _LINE_TOKENS))):
                numbers[f"{text} (line {number})" if text in numbers else text] = number
        ask = f'Which line {which}? Copy it, as {{"line": "…"}}. You may also give "{_ALL}" or "{_NONE}".'
        prompt = self._bench.prompt(*await self._opening(step, source, place, failure), ask)
        chosen = await self._bench.questions.choose(
            "Choosing the line", prompt, "line", [*numbers, _ALL, _NONE]
        )
        self._bench.trail(f"Line: {chosen}")
        if chosen not in numbers:
            return place if chosen == _ALL else None
        return placement.statement_at(source, numbers[chosen], place)

    async def _settled(self, draft: Draft, assignment: Assignment, code: str) -> Draft | None:
        """A reply that lacks something may mean to delete it, or to save writing. The model says which."""
        source = draft.source
        prompt = assignment.prompt.followed_by(fenced(code, source.path), "")
        if draft.only_respaces:
            meant = await self._deletes(prompt, "only blanks and empty lines.")
            return draft if meant else replace(draft, lines=draft.old)
        if await asyncio.to_thread(harm.new_syntax_error, source, draft.result) and not draft.left_out():
            return draft
        lost = await asyncio.to_thread(harm.lost, source, draft.result)
        if assignment.adds and draft.old and _may_stand_beside(draft):
            lost = [definition.qualified for definition in source.around(assignment.place)[-1:]]
        missing = "\n".join(line for gap in draft.left_out() for line in draft.old[gap.old])
        missing = self._bench.around.head(missing, _MISSING_TOKENS)
        if not (missing or lost):
            return draft
        meant = await self._deletes(
            prompt, f"the old {', '.join(lost)}." if lost else f"these lines:\n{fenced(missing)}"
        )
        if meant is not False:
            # A small model agrees to anything, so it may delete only what it was asked to write again.
            asked = range(assignment.place.first - 1 - draft.start, assignment.place.last - draft.start)
            inside = all(
                n in asked or not draft.old[n].strip()
                for gap in draft.left_out()
                for n in range(gap.old.start, gap.old.stop)
            )
            return draft if meant and inside else None
        kept = draft.keeping_left_out()
        if not lost or (missing and kept and not await asyncio.to_thread(harm.lost, source, kept.result)):
            return kept
        # The reply is another definition, which is to stand beside the old one.
        old = [d for d in source.definitions if d.qualified in lost][-1]
        return placement.inserted(source, Place(source.path, old.first, old.last), code)

    async def _deletes(self, prompt: Prompt, what: str) -> bool | None:
        ask = (
            f"Your code leaves out {what}\n"
            'Does the request need them deleted? Reply {"lines": "keep"} or {"lines": "delete"}.'
        )
        options = ["keep", "delete"]
        choice = await self._bench.questions.choose(
            "Checking the edit", replace(prompt, text=ask), "lines", options, in_a_sentence=False
        )
        self._bench.trail(f"What the reply left out: {choice or 'no answer'}")
        return None if choice is None else choice == "delete"


def _as_rewrite(assignment: Assignment, code: str) -> Assignment:
    """A model that was asked for a new function, and twice writes an old one, means to change that."""
    old = assignment.adds and placement.redefined(assignment.source, assignment.place, code)
    return replace(assignment, place=old) if old else assignment


def _placed(assignment: Assignment, code: str) -> Draft:
    if assignment.adds:
        return placement.added(assignment.source, assignment.place, code, before=assignment.before)
    return placement.rewritten(assignment.source, assignment.place, code)


def _may_stand_beside(draft: Draft) -> bool:
    """Whether a function of an old one's name may be an overload, or a property's setter."""
    old, new = (lines[comment_lines(lines)].strip() for lines in (draft.old, draft.lines or [""]))
    grammar = grammar_of(draft.source.path)
    return old != new and (new.startswith("@") or bool(grammar and grammar.language in _OVERLOADING))


def _start_of(line: str, start: re.Pattern[str] = _LINE_START) -> str:
    return found[0] if (found := start.match(line)) else ""


def _without_comment(source: Source, place: Place) -> Place:
    """Lines that were given by their numbers have no name, and are taken as they are."""
    return source.code_of(place) if place.name else place


def with_short_comment(source: Source, place: Place) -> Place:
    """For a second look, since the words that must change may be the comment's."""
    return place if _is_short(source, place) else _without_comment(source, place)


def _is_short(source: Source, place: Place) -> bool:
    lines = source.lines_of(place)
    in_function = any(d.kind in ("function", "block") for d in source.around(place))
    return estimate("\n".join(lines)) <= _WHOLE_TOKENS and (in_function or len(lines) <= _WHOLE_LIST_LINES)
