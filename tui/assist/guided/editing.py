"""The steps that change files. An edit that makes the tests worse is taken back, and another is sampled."""

import re
from collections.abc import Sequence
from dataclasses import replace

from tui.assist import excerpts
from tui.assist.guided import creating, failures, writing
from tui.assist.guided.adding import Adding
from tui.assist.guided.assignments import Assignment, Rewriting
from tui.assist.guided.drafting import Drafting
from tui.assist.guided.locating import Locating
from tui.assist.guided.placement import Draft
from tui.assist.guided.plan import Step
from tui.assist.guided.repairing import Repairing
from tui.assist.guided.workbench import Stopped, Workbench, call_of
from tui.assist.project import Source
from tui.code.places import Place, Role, role_of
from tui.code.search import names_in
from tui.core.builtin_tools import RENAME
from tui.core.messages import ToolCall
from tui.core.tool import object_schema

_MOST_PLACES = 3
_TRIES, _SAMPLES_OF_A_LINE = 2, 4
_MOST_NAMED_PLACES = 8
_OPENING_WORDS = 6
_TEXT = {"type": "string"}


class Editing:
    """Carries out the steps that edit, and notes what came of each."""

    def __init__(self, bench: Workbench, locating: Locating) -> None:
        self._bench = bench
        self._locating = locating
        self._rewriting = Rewriting(bench)
        self._drafting = Drafting(bench)
        self._ways = {
            "set": self._set,
            "add": self._add,
            "rename": self._rename,
            "undo": self._undo,
            "failing": Repairing(bench, locating).repair,
        }
        self._left_failing: list[Place] = []

    async def carry_out(self, step: Step) -> bool:
        """Whether a file changed. A way that returns None has found the step to be a plain change."""
        self._locating.considered.clear()
        done = await self._ways[step.kind](step) if step.kind in self._ways else None
        if done is None:
            done = await self._change(step)
        if not done:
            considered = excerpts.distinct(self._locating.considered)[:_MOST_NAMED_PLACES]
            places = "".join(f"\n- `{place}`" for place in considered)
            where = f"\n\nI considered these places. If it is another, name it as `path:line`.{places}"
            self._bench.outcomes.append(f"Not done: {step.text}{where if places else ''}")
            self._bench.notes.append(f"Not done: {step.text}")
        return done

    async def _change(self, step: Step, *, adds: bool = False) -> bool:
        """Another place is tried only if the model says that no line of this one must change."""
        wanted: Role | None = "test" if adds and _is_about_a_test(step) else None
        tried = 0
        async for source, place in self._locating.places(step, wanted=wanted):
            if adding := adds or _is_about_a_new_member(step, source, place):
                # A test needs its subject. Shown other code beside its place, a model writes that out again.
                is_test = role_of(place.path) == wanted
                context = await creating.subject_of(self._bench, step) if is_test else ""
                asked = await Adding(self._bench, step, source, context).beside(place)
            else:
                asked = await self._rewriting.rewrite(step, source, place)
            done = await self._edit(asked)
            # The model has copied the whole place. It may not see what to alter, or a value is set already.
            if done is None and asked and asked.place.last == place.last and not adding:
                asked = await self._rewriting.second_look(step, source, place)
                done = await self._edit(asked) if step.kind != "set" else None
            if asked or (tried := tried + 1) == _MOST_PLACES:
                return bool(done)
        return False

    async def _set(self, step: Step) -> bool | None:
        """If the model picks a line and leaves it as it is, it is lost, and would spoil any other place."""
        lines, done = await self._locating.value(step), False
        # From the bottom up, so that an edit moves no line that is yet to come.
        for line in sorted(lines, key=lambda line: -line.place.first):
            if source := await self._bench.source(line.place.path):
                done |= bool(await self._edit(await self._rewriting.rewrite(step, source, line.place)))
        return done if lines else None

    async def _add(self, step: Step) -> bool:
        if path := await creating.new_path(self._bench, step):
            return await creating.create(self._bench, step, path)
        return await self._change(step, adds=True)

    async def _edit(self, assignment: Assignment | None) -> bool | None:
        """None if the model sees nothing to change.

        An edit that it writes again, having seen the tests fail, stays: they may be out of date.
        """
        if not assignment:
            return None
        if self._bench.tests and self._bench.tests.passed:
            self._left_failing.clear()
        if any(map(assignment.place.overlaps, self._left_failing)):
            raise Stopped("The tests fail, and I would only edit the same place again.")
        bench, taken_back, asked = self._bench, list[Sequence[str]](), assignment.prompt.text
        for _ in range(_TRIES):
            if not (draft := await self._sample(assignment, taken_back)):
                return False
            if draft.is_idle:
                bench.trail("The reply changed nothing.")
                return False if taken_back else None
            result, run = await writing.write(bench, writing.edit_call(bench, draft))
            worse = run and bench.tests and result.ok and run.worse_than(bench.tests)
            if not (run and worse) or draft.lines in taken_back:
                self._left_failing += [assignment.place] if worse else []
                bench.tests = run
                return bench.note_edit(result)
            await writing.take_back(bench, draft, "more tests fail")
            taken_back.append(draft.lines)
            # Shown its own code, a small model copies it, or writes out all that it has seen of the file.
            opening, _, ask = asked.rpartition("\n\n")
            text = f"{opening}\n\nA first try was taken back. {failures.excerpt(run)}\n\n{ask}"
            assignment = replace(assignment, prompt=replace(assignment.prompt, text=text))
        bench.outcomes.append(
            f"I took {_TRIES} edits of {assignment.source.path} back, since tests failed after each."
        )
        return False

    async def _sample(self, assignment: Assignment, taken_back: Sequence[Sequence[str]]) -> Draft | None:
        """One line is often repeated by chance and costs little, so it is asked for several times."""
        for _ in range(_SAMPLES_OF_A_LINE):
            draft = await self._drafting.draft(assignment, again=bool(taken_back))
            if not (draft and draft.lines in taken_back and len(draft.lines) == 1):
                break
        return draft

    async def _rename(self, step: Step) -> bool | None:
        bench = self._bench
        ask = 'Give the old and the new name, as {"old": "…", "new": "…"}.'
        schema = object_schema({"old": _TEXT, "new": _TEXT})
        names = await bench.questions.fill("Reading the names", bench.prompt(bench.task(step), ask), schema)
        if not names:
            return None
        old, new = (str(names.get(key, "")) for key in ("old", "new"))
        if " " in old.strip():  # it is text, such as a value
            return None
        result, bench.tests = await writing.write(bench, call_of(RENAME.name, old=old, new=new))
        if not result.ok:
            # It may be a local name or plain text. If it is nowhere, the model would alter something else.
            sources = [await bench.source(place.path) for place in await bench.project.index.search(old)]
            if any(source and old in source.text for source in sources):
                bench.notes.append(result.content)
                return None
        return bench.note_edit(result)

    async def _undo(self, step: Step) -> bool:
        """The last edits, the other way round."""
        bench = self._bench
        made = [call for call, _ in bench.last_edits]
        if not made or not all(map(_can_be_reversed, made)):
            bench.outcomes.append("I found no edit that I can take back. Use undo for that.")
            return False
        calls = [call_of(call.name, **excerpts.backwards(call)) for call in made]
        changed = [bench.note_edit(result) for result in await bench.call(*reversed(calls))]
        bench.tests = None
        return any(changed)


def _can_be_reversed(edit: ToolCall) -> bool:
    """After a replacement of all, it cannot be told which of the new texts were there before."""
    return bool(edit.arguments.get("old") and edit.arguments.get("new")) and not edit.arguments.get("all")


def _is_about_a_new_member(step: Step, source: Source, place: Place) -> bool:
    """The place is a whole class, and the step spells a name that its file lacks."""
    whole = any((d.kind, d.first, d.last) == ("class", place.first, place.last) for d in source.definitions)
    return whole and any(name[0].islower() and name not in source.text for name in names_in(step.text))


def _is_about_a_test(step: Step) -> bool:
    """Steps are in English. This only ranks tests above code in the list from which the model picks.

    A test that comes up late, as in "write parse_date, which reads …, and a test", is an afterthought.
    """
    return bool(re.search(r"(?i)\b(?:tests?|specs?)\b", " ".join(step.text.split()[:_OPENING_WORDS])))
