"""A project's tests: the command that runs them, and what their runs came to."""

import asyncio
import contextlib
import re
import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from tui.assist.project import Project
from tui.core.builtin_tools import RUN_COMMAND
from tui.core.errors import ToolError
from tui.core.messages import AssistantMessage, Message, Result, ToolCall, ToolMessage, new_call_id

_SECONDS = 60  # for a run that no one asked for
_RUNS_TESTS = re.compile(
    r"(?:cd [\w./-]+ && )?(?:[\w./-]*/)?(?:(?:python[\d.]* -m|npx|uv run|poetry run|bundle exec) )*"
    r"(?:pytest|unittest|jest|vitest|mocha|rspec|phpunit|ctest|tox|node --test"
    r"|(?:npm|pnpm|yarn|bun|deno|cargo|go|make|mvn|gradlew?|dotnet|mix|rake)(?: run)? test"
    r"|python[\d.]* (?:[\w./-]*(?:[/_.]|run))?tests?(?:[_.][\w.-]*)?"
    r"|node (?:[\w./-]*[/_.])?tests?(?:[/_.][\w./-]*)?)"
    r"(?: (?!--(?:version|help|collect|co\b|list|no-run|dry-run|fixtures|markers)|-[hV]\b)[^\s;&|<>`$]+)*"
)
_MARKERS = (
    ("package.json", r'"test"\s*:\s*"(?!echo )', "npm test"),
    ("Cargo.toml", "", "cargo test -q"),
    ("go.mod", "", "go test ./..."),
    (".rspec", "", "rspec"),
    ("Rakefile", r"TestTask|task :test\b", "rake test"),
    ("pom.xml", "", "mvn test -q"),
)
_TEST_TARGET = re.compile(
    r"(?m)^test\s*:.*(?:\n\t@?(?P<program>(?!cd |export |set |if |for )[a-z][\w-]*)(?:\s|$))?"
)
# The totals of pytest, Jest, cargo, Mocha, minitest and RSpec; of unittest, Maven and PHPUnit; of Node.
_TOTALS = re.compile(
    r"(?i)\b(\d{1,9}) (?:failed|failing|failures?|errors?)\b"
    r"|(?<!expected )(?:failures|errors)[=:] ?(\d{1,9})|[#ℹ] fail (\d{1,9})"
)
_RAN = re.compile(
    r"(?im)^Ran (\d{1,9}) test|\b(\d{1,9}) (?:(?:runs|examples|tests),|(?:passed|passing|failed|failing)\b)"
)
_NONE_RAN = re.compile(
    r"(?im)^(?:Ran 0 tests|running 0 tests|[= ]*no tests (?:ran|found)|[#ℹ] tests 0$|0 (?:examples|runs),)"
    r"|\[no test files\]"
)
_GO_PACKAGE_RAN = re.compile(r"(?m)^(?:ok|FAIL)\s")
_NO_RUNNER = re.compile(r"No module named pytest|(?m:^make: .* Error 127$)")
_NO_SUCH_PROGRAM = (126, 127)


@dataclass(frozen=True)
class SuiteRun:
    """One run of the tests."""

    command: str
    result: Result

    @property
    def passed(self) -> bool:
        return self.result.exit_code == 0

    @property
    def failed(self) -> bool:
        """Neither this nor `passed` holds for a run that was denied, could not start or took too long."""
        return self.result.exit_code not in (0, None, *_NO_SUCH_PROGRAM) and not _NO_RUNNER.search(
            self.result.content
        )

    @property
    def failures(self) -> int:
        """The runner's last totals, or else the lines that begin as failures do. At least 1 if it failed."""
        if not self.failed:
            return 0
        lines = self.result.content.split("\n")
        totals = next(filter(None, map(_TOTALS.findall, reversed(lines))), [])
        marked = sum(bool(re.match(r"\W*(?:FAIL|not ok)", line)) for line in lines)
        return sum(int("".join(groups)) for groups in totals) or marked or 1

    @property
    def ran(self) -> int:
        """How many tests ran, or 0 if the runner does not say. An import that breaks makes it fewer."""
        return sum(int("".join(groups)) for groups in _RAN.findall(self.result.content))

    @property
    def found_no_tests(self) -> bool:
        """Some runners then exit with 0, and others as if a test had failed."""
        output = self.result.content
        return bool(_NONE_RAN.search(output)) and not (self.ran or _GO_PACKAGE_RAN.search(output))

    def worse_than(self, before: "SuiteRun") -> bool:
        hangs = self.result.status == "timed_out" and before.result.exit_code is not None
        return hangs or (self.failed and (self.failures > before.failures or self.ran < before.ran))

    def better_than(self, before: "SuiteRun") -> bool:
        return self.passed or (self.failed and self.failures < before.failures and self.ran >= before.ran)


class Suite:
    """The workspace's tests, as one turn knows them."""

    def __init__(self, project: Project, runs_unasked: Callable[[str], bool]) -> None:
        self._project = project
        self._runs_unasked = runs_unasked

    async def command(self, request: str = "") -> str | None:
        """The test command that the request quotes, or else the one that the project's files suggest."""
        for quoted in re.findall(r"`([^`\n]+)`", request):
            if _RUNS_TESTS.fullmatch(quoted):
                return str(quoted)
        files: Sequence[str] = ()
        with contextlib.suppress(ToolError):  # an index that cannot be kept must not end the turn
            files = await self._project.index.files()
        return await asyncio.to_thread(self._usual_command, files)

    async def unasked(self, request: str, messages: Sequence[Message]) -> ToolCall | None:
        """A call that runs the tests, if that needs no card, and no run in `messages` has come to nothing."""
        command = await self.command(request)
        last = [run for run in runs_in(messages) if run.command == command][-1:]
        if command and all(run.passed or run.failed for run in last) and self._runs_unasked(command):
            return ToolCall(new_call_id(), RUN_COMMAND.name, {"command": command, "timeout": _SECONDS})
        return None

    def _usual_command(self, files: Sequence[str]) -> str | None:
        for name, sign, command in _MARKERS:
            if (source := self._project.source(name)) and re.search(sign, source.text):
                return command
        if (makefile := self._project.source("Makefile")) and _can_make_test(makefile.text):
            return "make test"
        if not (tests := [path for path in files if re.search(r"(?:^|/)test\w*\.py$|_test\.py$", path)]):
            return None
        python = ".venv/bin/python" if (self._project.workspace / ".venv/bin/python").exists() else "python3"
        texts = [source.text for source in map(self._project.source, tests[:20]) if source]
        if any("pytest" in text or "unittest" not in text for text in texts):
            return f"{python} -m pytest -q --tb=short"
        folder = tests[0].rpartition("/")[0]
        loose = re.fullmatch(r"[\w/]+", folder) and f"{folder}/__init__.py" not in files
        return f"{python} -m unittest discover -s {folder}" if loose else f"{python} -m unittest"


def _can_make_test(makefile: str) -> bool:
    """Not if the target only calls a program that is not installed, as `tox` often is not."""
    target = _TEST_TARGET.search(makefile)
    return bool(target and not (target["program"] and shutil.which(target["program"]) is None))


def steps_in(messages: Sequence[Message]) -> Iterator[tuple[ToolCall, Result]]:
    """Each call with its result."""
    calls: dict[str, ToolCall] = {}
    for message in messages:
        if isinstance(message, AssistantMessage):
            calls = {call.id: call for call in message.calls}
        elif isinstance(message, ToolMessage) and message.call_id in calls:
            yield calls[message.call_id], message.result


def as_run(call: ToolCall, result: Result) -> SuiteRun | None:
    """None unless the call is a command that runs tests, and does nothing else."""
    command = str(call.arguments.get("command", "")).strip()
    return (
        SuiteRun(command, result)
        if call.name == RUN_COMMAND.name and _RUNS_TESTS.fullmatch(command)
        else None
    )


def runs_in(messages: Sequence[Message]) -> list[SuiteRun]:
    return [run for step in steps_in(messages) if (run := as_run(*step))]
