"""Putting a draft on disk by a call, with the tests run around it, and taking it back."""

from tui.assist.guided.placement import Draft
from tui.assist.guided.workbench import Stopped, Workbench, call_of
from tui.assist.project import Source
from tui.assist.test_runs import SuiteRun
from tui.code.grammars import grammar_of
from tui.core.builtin_tools import EDIT_FILE
from tui.core.messages import Result, ToolCall
from tui.text.diff import shared_ends, split_lines

STEPS_OF_A_TRY = 2  # one to make it, and one after it, so that the limit cannot keep it from being taken back


async def write(bench: Workbench, edit: ToolCall) -> tuple[Result, SuiteRun | None]:
    """Make an edit. If it is of code and the tests may run, `bench.tests` is their run before it.

    Returns the edit's result, and their run after it.
    """
    path = edit.arguments.get("path")
    if path and not grammar_of(path):
        return (await bench.call(edit))[0], bench.tests
    if not bench.tests and (check := await _test_call(bench)):
        bench.tests = SuiteRun(check.arguments["command"], (await bench.perform([check]))[0])
    if not (check := await _test_call(bench)):
        return (await bench.call(edit))[0], None
    if bench.steps_left < STEPS_OF_A_TRY:
        raise Stopped(
            "Too few steps are left to try an edit. Say “go on”, or raise maxSteps in the settings."
        )
    result, checked = await bench.call(edit, check)
    return result, SuiteRun(check.arguments["command"], checked)


async def take_back(bench: Workbench, draft: Draft, reason: str) -> None:
    bench.trail(f"Taking the edit back, since {reason}.")
    edit, now = edit_call(bench, draft, draft.result), await bench.source(draft.source.path)
    if now and bench.around.masks.lift(edit.arguments["old"], set()) not in now.text:
        edit = edit_call(bench, draft, now)  # a formatter has run on it
    if not (result := await bench.take_back(edit)).ok:
        raise Stopped(f"An edit of {draft.source.path} is still there, though {reason}. {result.content}")


def edit_call(bench: Workbench, draft: Draft, back_from: Source | None = None) -> ToolCall:
    """The call that makes a draft or, given the file as it is since, takes it back.

    It has as many lines around the change as make both texts unique, so that it can be made either way.
    """
    original = draft.source.text
    texts = (back_from.text, original) if back_from else (original, draft.result.text)
    old_lines, new_lines = map(split_lines, texts)
    same_above, same_below = shared_ends(old_lines, new_lines)
    context = 0
    while True:
        lead, trail = max(same_above - context, 0), max(same_below - context, 0)
        parts = ["".join(lines[lead : len(lines) - trail]) for lines in (old_lines, new_lines)]
        unique = (
            part.strip() and text.find(part) == text.rfind(part)
            for part, text in zip(parts, texts, strict=True)
        )
        if all(unique) or not (lead or trail):
            break
        context = 2 * context or 1
    # The call stays in the conversation, which a model may be sent later.
    old, new = (bench.around.masks.apply(part, lambda secret: secret not in original) for part in parts)
    return call_of(EDIT_FILE.name, path=draft.source.path, old=old, new=new)


async def _test_call(bench: Workbench) -> ToolCall | None:
    return await bench.around.suite.unasked(bench.request, bench.around.history.messages)
