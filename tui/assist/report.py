"""gbs-tui's own account of a turn, from the files and the exit codes, to stand beside the model's."""

from collections.abc import Sequence

from tui.assist.project import Project
from tui.assist.test_runs import SuiteRun, as_run, steps_in
from tui.core.messages import FileChange, Message
from tui.text.sanitize import plural
from tui.tools.files import syntax

_MOST_PARSED = 200


def report(project: Project, turn: Sequence[Message], changed: Sequence[FileChange]) -> str:
    """What is known of the changed files and of the tests. Blocking."""
    before: dict[str, SuiteRun] = {}  # by command, from before anything could have changed a file
    unedited: dict[str, SuiteRun] = {}
    last: SuiteRun | None = None
    edited = commanded = touched = False
    for call, result in steps_in(turn):
        if run := as_run(call, result):
            last, commanded = run, False
            if not touched:
                before[run.command] = run
            if not edited:
                unedited[run.command] = run
        elif result.diff:
            last, edited, commanded, touched = None, True, False, True
        elif result.exit_code is not None:
            commanded = touched = True
    if not changed:
        return " ".join(["No file was changed.", *(_tests(run, None) for run in unedited.values())])
    said = []
    for source in filter(None, (project.source(change.path) for change in changed[:_MOST_PARSED])):
        if found := syntax.first_error(source.path, source.text):
            said.append(f"{source.path} does not parse (line {found.line}).")
    if not last:
        # A command such as `pytest | tail` has no exit code that tells.
        unknown = "No command after the last change was a plain run of the tests."
        return " ".join([*said, unknown if commanded else "The tests were not run after the last change."])
    earlier = before.get(last.command)
    said.append(_tests(last, earlier if earlier is not last else None))
    return " ".join([*said, "Another command ran after them."] if commanded else said)


def _tests(run: SuiteRun, before: SuiteRun | None) -> str:
    if run.found_no_tests:
        return f"No test ran ({run.command})."
    if run.passed:
        return f"The tests pass ({run.command})."
    if not run.failed:
        return f"The tests did not run to their end ({run.command})."
    now = f"The tests fail ({run.command}): {plural(run.failures, 'failure')}"
    if before and before.found_no_tests:
        return f"{now}. No test ran before the change."
    if before and before.passed:
        return f"{now}. They passed before the change."
    if before and run.ran < before.ran:
        return f"{now}, and fewer of them run than before the change."
    return f"{now}, and {before.failures} before the change." if before and before.failed else f"{now}."
