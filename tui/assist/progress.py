"""How the request in hand stands, as read from the conversation."""

import json
import re
from collections.abc import Sequence
from functools import cached_property

from tui.agent.profile import PLAN_NOTE
from tui.assist.excerpts import LIST_HEADING, TEST_OR_DOC
from tui.assist.intent import asks_for_green_tests, asks_only_to_run, intent
from tui.assist.runners import RUNS_TESTS
from tui.core.messages import AssistantMessage, Message, Result, ToolCall, ToolMessage, UserMessage
from tui.skills.load.body import FILES
from tui.text.tokens import head

_MOST_SUSPECTS = 40
_LOOKING = ("read_file", "grep", "glob", "skill", "find_tools")
_LOOKING_COMMAND = re.compile(
    r"(?:cat|echo|find|grep|head|ls|pwd|rg|tail|touch|wc|git (?:diff|log|show|status))\b"
    r"(?:(?!-exec|-delete)[^>|;&])*"
)
_FAILURE_TOKENS = 200
# Other codes mean that the tests did not run: there are none, or the program is missing.
_FAILED = ("exit 1", "exit 2", "exit 101")
_MISSING = re.compile("No module named|Cannot find (?:module|package)")


class RequestProgress:
    """What the calls since the user's latest request have achieved, read from the messages."""

    def __init__(self, messages: Sequence[Message]) -> None:
        starts = (i for i, m in enumerate(messages) if isinstance(m, UserMessage) and not m.steering)
        self.messages = messages[max(starts, default=0) :]
        self._user_messages = [m for m in self.messages if isinstance(m, UserMessage)]
        spoken = [message for message in self._user_messages if message.text]
        self.request = "\n".join(message.text for message in spoken)
        """The user's request, with what they have added since."""
        self.planning = bool(spoken) and PLAN_NOTE in spoken[-1].notes
        self.intent = "question" if self.planning else intent(self.request)
        self.steps: list[tuple[ToolCall, Result]] = []
        """The calls since the user last spoke."""
        calls: dict[str, ToolCall] = {}
        for message in self.messages:
            if isinstance(message, AssistantMessage):
                calls = {call.id: call for call in message.calls}
            elif isinstance(message, ToolMessage):
                self.steps.append((calls[message.call_id], message.result))
            elif message.text:
                self.steps.clear()

    @property
    def acted(self) -> bool:
        """A call has done something other than look."""
        commands = asks_only_to_run(self.request)
        done = (call for call, result in self.steps if result.ok and call.name not in _LOOKING)
        return any(commands or not _looks(call) for call in done)

    @property
    def was_denied(self) -> bool:
        """The user or the mode has kept a call from running."""
        return any(result.summary in ("denied", "refused") for _, result in self.steps)

    @property
    def wants_green_tests(self) -> bool:
        return self.intent == "action" and asks_for_green_tests(self.request)

    @property
    def repairing(self) -> bool:
        return self.wants_green_tests and bool(self.failing_tests) and not self.was_denied

    @property
    def repaired(self) -> bool:
        """The tests pass after an edit, and the request is one that asks for no more."""
        run = self.last_test_run
        more = re.search(r"(?i)\b(?:and|then|also) (?!fix|make|repair)", self.request)
        return self.wants_green_tests and bool(self.edits and run and run.ok) and not more

    @property
    def shown(self) -> list[str]:
        """The attachments' texts."""
        return [a.text for m in self._user_messages for a in m.attachments]

    @property
    def skills(self) -> list[str]:
        """The texts of the skills that came with the request."""
        return [a.text for m in self._user_messages for a in m.attachments if a.loads]

    @property
    def has_its_skill(self) -> bool:
        """A skill came with the request, and there is no more of it to load."""
        loads = [load for m in self._user_messages for load in m.loads]
        return bool(loads) and all(load.pages == 1 for load in loads) and FILES not in "".join(self.skills)

    @property
    def edits(self) -> int:
        return sum(call.name in ("edit_file", "write_file") for call, _ in self.steps)

    @cached_property
    def _test_runs(self) -> list[tuple[str, Result]]:
        runs = ((str(c.arguments.get("command")), r) for c, r in self.steps if c.name == "run_command")
        return [(command, result) for command, result in runs if RUNS_TESTS.fullmatch(command)]

    @property
    def last_test_run(self) -> Result | None:
        return self._test_runs[-1][1] if self._test_runs else None

    @property
    def failing_tests(self) -> str | None:
        """The latest test command, if it failed."""
        for command, result in self._test_runs[-1:]:
            if result.summary in _FAILED and not _MISSING.search(result.content):
                return command
        return None

    @property
    def fewer_failures(self) -> bool:
        """The latest run of the tests reports fewer than the first."""
        counts = [len(re.findall(r"(?im)^\W*(?:fail|error|not ok)", r.content)) for _, r in self._test_runs]
        return counts[-1] < counts[0]

    @property
    def failure(self) -> str:
        """What the tests printed about the code as it stood before any edit that did not help."""
        lines = self._test_runs[-1 if self.fewer_failures else 0][1].content.split("\n")
        return head("\n".join(line for line in lines if re.search(r"\w\w", line)), _FAILURE_TOKENS)

    @property
    def may_edit(self) -> bool:
        return self.intent != "question" and not asks_only_to_run(self.request)

    @property
    def just_written(self) -> str | None:
        """The new text, if the last call that did something was an edit that drew no remark."""
        done = [(call, result) for call, result in self.steps if call.name not in _LOOKING]
        if not done or not isinstance(self.messages[-1], ToolMessage):
            return None
        call, result = done[-1]
        clean = result.diff and result.content.endswith(").")
        return str(call.arguments.get("new", call.arguments.get("content"))) if clean else None

    def has_just_made(self, call: ToolCall) -> bool:
        """It has just worked, or it was denied and the work has been done in another way."""
        idle = () if self.intent == "question" else _LOOKING
        done = [(c.name, c.arguments, result.ok) for c, result in self.steps if c.name not in idle]
        denied = [(c.name, c.arguments) for c, result in self.steps if result.summary == "denied"]
        made = (call.name, call.arguments)
        return done[-1:] == [(*made, True)] or (self.acted and made in denied)

    def suspects(self, files: Sequence[str]) -> list[str]:
        """The files that may make a test fail: those other than tests and docs whose names have come up."""
        texts = [*self.shown, *(result.content for _, result in self.steps)]
        text = "\n".join(text for text in texts if not text.startswith(LIST_HEADING))
        words = set(re.findall(r"[\w-]+", text.replace("test_", " ").replace("_test", " ")))
        named = (path for path in files if path.rpartition("/")[2].rpartition(".")[0] in words)
        return [path for path in named if not TEST_OR_DOC.search(path) and not path.endswith(".md")][
            :_MOST_SUSPECTS
        ]

    @cached_property
    def wasted(self) -> list[str]:
        """The tools of the calls since the last change that brought nothing new."""
        shown = self.shown
        made: set[str] = set()
        wasted: list[str] = []
        for call, result in self.steps:
            if result.diff:
                made, wasted = set(), []
            key = call.name + json.dumps(call.arguments, sort_keys=True)
            denied_again = result.summary == "denied" and result.content in shown
            if (
                key in made
                or denied_again
                or is_idle_edit(call)
                or _nothing_new(call, result, "\n".join(shown))
            ):
                wasted.append(call.name)
            made.add(key)
            written = call.arguments.get("new") or call.arguments.get("content", "")
            shown.append(str(written) if result.diff else result.content)
        return wasted


def _looks(call: ToolCall) -> bool:
    return call.name == "run_command" and bool(_LOOKING_COMMAND.fullmatch(str(call.arguments.get("command"))))


def _nothing_new(call: ToolCall, result: Result, shown: str) -> bool:
    if call.name == "grep":
        return all(line.strip() in shown for line in re.findall(r"(?m)^.+?:\d+:(.*)", result.content))
    return call.name == "read_file" and (not result.ok or result.content.strip() in shown)


def is_idle_edit(call: ToolCall) -> bool:
    return "old" in call.arguments and call.arguments["old"] == call.arguments.get("new")
