"""Getting failing tests to pass. The tests judge each try, so a model that is seldom right can make many."""

import asyncio
from collections.abc import AsyncIterator

from tui.assist.guided import failures, writing
from tui.assist.guided.assignments import Rewriting, is_short, without_comment
from tui.assist.guided.drafting import Drafting
from tui.assist.guided.locating import Locating
from tui.assist.guided.placement import Draft
from tui.assist.guided.plan import Step
from tui.assist.guided.workbench import Stopped, Workbench, call_of
from tui.assist.project import Source
from tui.assist.test_runs import SuiteRun
from tui.code.places import Place
from tui.core.builtin_tools import RUN_COMMAND

_MOST_PLACES = 3
_THOROUGH_PLACES = 2


class Repairing:
    """Keeps each edit after which fewer tests fail, and no other."""

    def __init__(self, bench: Workbench, locating: Locating) -> None:
        self._bench = bench
        self._locating = locating
        self._rewriting = Rewriting(bench)
        self._drafting = Drafting(bench)

    async def repair(self, step: Step) -> bool | None:
        """Whether any test was mended. None if none fails."""
        bench = self._bench
        if not (command := await bench.around.suite.command(bench.request)):
            return None
        (result,) = await bench.call(call_of(RUN_COMMAND.name, command=command))
        bench.tests = first = SuiteRun(command, result)
        if first.found_no_tests or not first.failed:
            bench.notes.append(f"You ran `{command}`, which printed:\n{result.content}")
            if first.passed or first.found_no_tests:
                return None
            bench.outcomes.append(f"`{command}` did not run the tests. Give me their command, in backticks.")
            return False
        while bench.tests.failed and await self._improve(step, bench.tests):
            pass
        bench.notes.append(failures.excerpt(bench.tests) if bench.tests.failed else "The tests pass.")
        return bench.tests is not first

    async def _improve(self, step: Step, before: SuiteRun) -> bool:
        bench, failure, tried = self._bench, failures.excerpt(before), 0
        suspects = await failures.suspects(bench.project, before)
        async for source, place in self._locating.places(step, suspects, failure=failure):
            vain: list[Draft] = []
            async for draft in self._tries(step, source, place, failure, thorough=tried < _THOROUGH_PLACES):
                if bench.steps_left < writing.STEPS_OF_A_TRY or bench.is_interrupted:
                    return False
                if draft.is_idle or any(draft.result.text == other.result.text for other in vain):
                    continue
                check = call_of(RUN_COMMAND.name, command=before.command)
                result, checked = await bench.call(writing.edit_call(bench, draft), check)
                if not result.ok:
                    return bench.note_edit(result)
                if (run := SuiteRun(before.command, checked)).better_than(before):
                    bench.tests = run
                    return bench.note_edit(result)
                await writing.take_back(bench, draft, "it mends no test")
                if checked.status in ("denied", "refused"):
                    raise Stopped(checked.content)
                vain.append(draft)
            if (tried := tried + 1) >= _MOST_PLACES:
                break
        return False

    async def _tries(
        self, step: Step, source: Source, place: Place, failure: str, *, thorough: bool
    ) -> AsyncIterator[Draft]:
        """The place or a passage of it written again, and then each likely line, from the code above it."""
        rewriting, place = self._rewriting, without_comment(source, place)
        focus: int | Place | None = place
        if not is_short(source, place):
            focus = await asyncio.to_thread(failures.line_of_wrong_field, source, place, failure)
            focus = focus or await rewriting.line(step, source, place, failure=failure)
        if not focus:
            return
        lines = await asyncio.to_thread(failures.likely_lines, source, place, failure) if thorough else []
        if isinstance(focus, int):
            lines.insert(0, focus)
            asked = await rewriting.passage(step, source, place, focus, failure)
        else:
            asked = await rewriting.whole(step, source, focus, failure)
        if draft := await self._drafting.draft(asked):
            yield draft
        for line in dict.fromkeys(lines):
            if draft := await self._drafting.draft(rewriting.refill(source, place, line, failure)):
                yield draft
