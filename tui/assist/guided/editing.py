"""The steps that change files. An edit that makes the tests worse is taken back, and another is sampled."""

import asyncio
import mimetypes
import os
import re
from collections.abc import AsyncIterator, Sequence
from dataclasses import replace

from tui.assist import excerpts, harm
from tui.assist.briefing import lead_of
from tui.assist.guided import failures
from tui.assist.guided.drafting import Assignment, Drafting
from tui.assist.guided.locating import Locating
from tui.assist.guided.placement import Draft
from tui.assist.guided.plan import Step
from tui.assist.guided.workbench import Workbench, call_of, changes_in
from tui.assist.project import Source, fenced
from tui.assist.test_runs import SuiteRun, steps_in
from tui.code.grammars import grammar_of
from tui.code.places import Place, Role, role_of
from tui.code.search import frames, names_in
from tui.core.messages import Result, ToolCall
from tui.text.diff import shared_ends
from tui.text.tokens import head
from tui.tools.specs import object_schema

_MOST_PLACES = 3
_THOROUGH_PLACES = 2
_TRIES = 2
_DIFF_TOKENS = 100
_CONTEXT_TOKENS = 500
_TEXT = {"type": "string"}


class Editing:
    """Carries out the steps that edit, and notes what came of each."""

    def __init__(self, bench: Workbench, locating: Locating) -> None:
        self._bench = bench
        self._locating = locating
        self._drafting = Drafting(bench)

    async def carry_out(self, step: Step) -> bool:
        """Whether a file changed. A step of the wrong kind goes on as a plain change."""
        self._locating.considered.clear()
        ways = {
            "set": self._set,
            "rename": self._rename,
            "undo": self._undo,
            "failing": self._repair,
            "add": self._add,
        }
        done = await ways[step.kind](step) if step.kind in ways else None
        if done is None:
            done = await self._change(step)
        if not done:
            places = "".join(f"\n- `{place}`" for place in excerpts.distinct(self._locating.considered)[:8])
            where = f"\n\nI considered these places. Name the right one, as `@path:line`.{places}"
            self._bench.outcomes.append(f"Not done: {step.text}{where if places else ''}")
            self._bench.notes.append(f"Not done: {step.text}")
        return done

    async def _change(self, step: Step, *, adds: bool = False, context: str = "") -> bool:
        """Another place is tried only if the model says that no line of this one must change."""
        wanted: Role | None = "test" if adds and _is_about_a_test(step) else None
        drafting, tried = self._drafting, 0
        async for source, place in self._locating.places(step, wanted=wanted):
            adds = adds or _is_about_a_new_member(step, source, place)
            asked = await (
                drafting.addition(step, source, place, context)
                if adds
                else drafting.rewrite(step, source, place)
            )
            done = await self._edit(asked)
            if done is None and asked and asked.place.last == place.last and not adds:
                asked = await drafting.rewrite_statement(step, source, asked.place)
                done = await self._edit(asked)
            if asked or (tried := tried + 1) == _MOST_PLACES:
                return bool(done)
        return False

    async def _set(self, step: Step) -> bool | None:
        if not (line := await self._locating.value(step)):
            return None
        return await self._edit(await self._drafting.rewrite(step, line.source, line.place))

    async def _add(self, step: Step) -> bool:
        bench = self._bench
        said = f"{bench.request} {lead_of(bench.attachments)}"
        named = [path for path, _ in frames(f"{step.text} {said}") if _is_a_file_name(path)]
        files = await bench.project.index.files()
        new = [
            p for p in named if not any(f"/{file}".endswith(f"/{p}") for file in files) and self._is_free(p)
        ]
        if new and (bench.steps_planned == 1 or os.path.basename(new[0]) in step.text):
            return await self._create(step, max(new, key=lambda path: path.endswith(new[0]) * len(path)))
        context = await self._context(step) if _is_about_a_test(step) else ""
        return await self._change(step, adds=True, context=context)

    async def _create(self, step: Step, path: str) -> bool:
        bench = self._bench
        ask = f"Write the whole of the new file {path}, in one code block."
        context = await self._context(step) if grammar_of(path) else ""
        prompt = bench.prompt(await bench.guidance(path), context, bench.task(step), ask)
        for number in range(_TRIES):
            nested = path.endswith(".md")
            if not (
                text := await bench.questions.code(f"Writing {path}", prompt, again=number > 0, nested=nested)
            ):
                continue
            if error := await asyncio.to_thread(harm.new_syntax_error, Source(path, ""), Source(path, text)):
                bench.trail(f"Not written. {error}")
                continue
            await self._baseline(path)
            result, run = await self._write(call_of("write_file", path=path, content=text), path)
            if run and bench.tests and run.worse_than(bench.tests) and number + 1 < _TRIES:
                ask = f"{failures.excerpt(run)}\n\nWrite the whole file again, corrected, in one code block."
                prompt = prompt.followed_by(fenced(text, path), ask)
                continue
            bench.tests = run
            return self._note(result)
        return not self._is_free(path)

    async def _edit(self, assignment: Assignment | None) -> bool | None:
        """None if the model sees nothing to change.

        An edit that it writes again, having seen the tests fail, stays: they may be out of date.
        """
        if not assignment:
            return None
        bench, taken_back = self._bench, list[Sequence[str]]()
        for _ in range(_TRIES):
            if not (draft := await self._drafting.draft(assignment)):
                return False
            if draft.is_idle:
                bench.trail("The reply changed nothing.")
                return False if taken_back else None
            await self._baseline(draft.source.path)
            edit = _edit_call(draft)
            result, run = await self._write(edit, draft.source.path)
            if not (run and bench.tests and run.worse_than(bench.tests)) or draft.lines in taken_back:
                bench.tests = run or (None if grammar_of(draft.source.path) else bench.tests)
                return self._note(result)
            await self._take_back(draft, "more tests fail")
            taken_back.append(draft.lines)
            ask = (
                f"{failures.excerpt(run)}\n\nWrite the code again so that this passes, in one code block. "
                "If your code is right and other code must change too, write it again as it is."
            )
            prompt = assignment.prompt.followed_by(fenced("\n".join(draft.lines), draft.source.path), ask)
            assignment = replace(assignment, prompt=prompt)
        return False

    async def _repair(self, step: Step) -> bool | None:
        """Keep each edit after which fewer tests fail. None if no test fails."""
        bench = self._bench
        if not (command := await bench.around.suite.command(bench.request)):
            return None
        bench.tests = first = SuiteRun(
            command, (await bench.call(call_of("run_command", command=command)))[0]
        )
        if not first.failed:
            bench.notes.append(f"Ran: {command}\n{first.result.content}")
            return None
        while bench.tests.failed and await self._improve(step, bench.tests):
            pass
        bench.notes.append(failures.excerpt(bench.tests) if bench.tests.failed else "The tests pass.")
        return bench.tests is not first

    async def _improve(self, step: Step, before: SuiteRun) -> bool:
        bench, failure = self._bench, failures.excerpt(before)
        suspects = await failures.suspects(bench.project, before)
        tried = 0
        async for source, place in self._locating.places(step, suspects, failure=failure):
            known: list[Draft] = []
            async for draft in self._repairs(step, source, place, failure, thorough=tried < _THOROUGH_PLACES):
                if draft.is_idle or any(draft.result.text == other.result.text for other in known):
                    continue
                # One step takes the last try back and makes the next, since a turn has few steps.
                back = [_edit_call(last, backwards=True) for last in known[-1:]]
                check = call_of("run_command", command=before.command)
                *_, result, checked = await bench.call(*back, _edit_call(draft), check)
                if not result.ok:
                    return self._note(result)
                if (run := SuiteRun(before.command, checked)).better_than(before):
                    bench.tests = run
                    return self._note(result)
                known.append(draft)
            for last in known[-1:]:
                await self._take_back(last, "it mends no test")
            if (tried := tried + 1) == _MOST_PLACES:
                break
        return False

    async def _repairs(
        self, step: Step, source: Source, place: Place, failure: str, *, thorough: bool
    ) -> AsyncIterator[Draft]:
        """The place written again; then each likely line, with its end blanked; then the place once more."""
        drafting = self._drafting
        if not (whole := await drafting.rewrite(step, source, place, failure)):
            return
        if draft := await drafting.draft(whole):
            yield draft
        if thorough:
            for line in await asyncio.to_thread(failures.likely_lines, source, place, failure):
                if draft := await drafting.draft(drafting.refill(source, place, line, failure)):
                    yield draft
            if draft := await drafting.draft(whole, again=True):
                yield draft

    async def _rename(self, step: Step) -> bool | None:
        bench = self._bench
        ask = 'Give the old and the new name, as {"old": "…", "new": "…"}.'
        schema = object_schema({"old": _TEXT, "new": _TEXT})
        names = await bench.questions.fill("Reading the names", bench.prompt(bench.task(step), ask), schema)
        if not names:
            return None
        old, new = (str(names.get(key, "")) for key in ("old", "new"))
        result, run = await self._write(call_of("rename", old=old, new=new))
        if result.ok:
            bench.tests = run
            return self._note(result)
        bench.notes.append(result.content)
        # It may be a local name or plain text. But if it is nowhere, the model would alter something else.
        sources = [await bench.source(place.path) for place in await bench.project.index.search(old)]
        return None if any(source and old in source.text for source in sources) else self._note(result)

    async def _undo(self, step: Step) -> bool | None:
        """The edits of the turn before, the other way round."""
        made = [call for turn in self._bench.earlier_turns[-1:] for call, r in steps_in(turn) if r.diff]
        if not made or not all({"old", "new"} <= set(call.arguments) for call in made):
            return None
        swapped = (c.arguments | {"old": c.arguments["new"], "new": c.arguments["old"]} for c in made)
        calls = [call_of(call.name, **arguments) for call, arguments in zip(made, swapped, strict=True)]
        results = await self._bench.call(*reversed(calls))
        self._bench.tests = None
        return any([self._note(result) for result in results])  # noqa: C419 (each one is to be noted)

    async def _context(self, step: Step) -> str:
        """The code that a new file or test is about."""
        project, query = self._bench.project, f"{step.text}\n{self._bench.request}"
        found = [place for place in await project.index.search(query) if role_of(place.path) == "code"]
        chosen = await excerpts.choose(project, found[:2], query, _CONTEXT_TOKENS)
        return "\n\n".join(excerpt.text for excerpt in chosen)

    async def _test_call(self, path: str | None) -> ToolCall | None:
        bench = self._bench
        if path and not grammar_of(path):
            return None
        return await bench.around.suite.unasked(bench.request, bench.around.history.messages)

    async def _baseline(self, path: str) -> None:
        """Learn how the tests stand before an edit, to tell what the edit does to them."""
        if not self._bench.tests and (call := await self._test_call(path)):
            (result,) = await self._bench.perform([call])
            self._bench.tests = SuiteRun(call.arguments["command"], result)

    async def _write(self, edit: ToolCall, path: str | None = None) -> tuple[Result, SuiteRun | None]:
        """Make an edit, and run the tests after it if they may run."""
        check = await self._test_call(path)
        result, *checked = await self._bench.call(edit, *filter(None, [check]))
        return result, SuiteRun(check.arguments["command"], checked[0]) if check and result.ok else None

    async def _take_back(self, draft: Draft, reason: str) -> None:
        self._bench.trail(f"Taking the edit back, since {reason}.")
        await self._bench.call(_edit_call(draft, backwards=True))

    def _note(self, result: Result) -> bool:
        self._bench.notes.append(f"{result.content}\n{head(changes_in(result.diff), _DIFF_TOKENS)}".rstrip())
        self._bench.outcomes.append(result.content.partition("\n\n")[0])
        return bool(result.diff)

    def _is_free(self, path: str) -> bool:
        return not os.path.lexists(self._bench.project.workspace / path)


def _edit_call(draft: Draft, *, backwards: bool = False) -> ToolCall:
    """With as many lines around the change as make both texts unique, so that it can be made either way."""
    before, after = draft.source.text, draft.result.text
    old_lines, new_lines = before.splitlines(keepends=True), after.splitlines(keepends=True)
    context = 0
    while True:
        lead, trail = shared_ends(old_lines, new_lines)
        lead, trail = max(lead - context, 0), max(trail - context, 0)
        old, new = ("".join(lines[lead : len(lines) - trail]) for lines in (old_lines, new_lines))
        pairs = ((old, before), (new, after))
        if not (lead or trail) or all(
            part.strip() and text.find(part) == text.rfind(part) for part, text in pairs
        ):
            break
        context = 2 * context or 1
    old, new = (new, old) if backwards else (old, new)
    return call_of("edit_file", path=draft.source.path, old=old, new=new)


def _is_about_a_new_member(step: Step, source: Source, place: Place) -> bool:
    """The place is a whole class, and the step spells a name that its file lacks."""
    whole = any((d.kind, d.first, d.last) == ("class", place.first, place.last) for d in source.definitions)
    return whole and any(name[0].islower() and name not in source.text for name in names_in(step.text))


def _is_a_file_name(word: str) -> bool:
    return "/" in word or bool(grammar_of(word) or mimetypes.guess_type(word)[0])


def _is_about_a_test(step: Step) -> bool:
    """Steps are in English. This only ranks tests above code in the list from which the model picks."""
    return bool(re.search(r"(?i)\b(?:tests?|specs?)\b", step.text))
