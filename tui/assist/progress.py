"""How the request in hand stands, as read from the conversation."""

import json
import re
from collections.abc import Sequence
from functools import cached_property

from tui.agent.prompt import PLAN_NOTE
from tui.assist.excerpts import LIST_HEADING, SIDE
from tui.assist.intent import asks_for_green_tests, intent
from tui.assist.runners import RUNS_TESTS
from tui.core.messages import AssistantMessage, Message, Result, ToolCall, ToolMessage, UserMessage

_MOST_SUSPECTS = 40
_LOOKING = ("read_file", "grep", "glob", "skill", "find_tools")
# Other codes mean that the tests did not run: there are none, or the program is missing.
_FAILED = ("exit 1", "exit 2", "exit 101")


class Progress:
    def __init__(self, messages: Sequence[Message]) -> None:
        starts = (i for i, m in enumerate(messages) if isinstance(m, UserMessage) and not m.steering)
        self.messages = messages[max(starts, default=0) :]
        self.request = "\n".join(m.text for m in self.messages if isinstance(m, UserMessage) and m.text)
        """With what the user has added since."""
        spoken = [m for m in self.messages if isinstance(m, UserMessage) and m.text]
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
        return any(result.ok and call.name not in _LOOKING for call, result in self.steps)

    @property
    def barred(self) -> bool:
        """The user or the mode has kept a call from running."""
        return any(result.summary in ("denied", "refused") for _, result in self.steps)

    @property
    def wants_green_tests(self) -> bool:
        return self.intent == "action" and asks_for_green_tests(self.request)

    @property
    def repairing(self) -> bool:
        return self.wants_green_tests and bool(self.failing_tests) and not self.barred

    @property
    def shown(self) -> list[str]:
        """The attachments' texts."""
        return [a.text for m in self.messages if isinstance(m, UserMessage) for a in m.attachments]

    @property
    def edits(self) -> int:
        return sum(call.name in ("edit_file", "write_file") for call, _ in self.steps)

    @property
    def failing_tests(self) -> str | None:
        """The latest test command, if it failed."""
        for call, result in reversed(self.steps):
            if call.name == "run_command" and RUNS_TESTS.search(
                command := str(call.arguments.get("command"))
            ):
                return (
                    command
                    if result.summary in _FAILED and "No module named py" not in result.content
                    else None
                )
        return None

    def suspects(self, files: Sequence[str]) -> list[str]:
        """The files that may make a test fail: those other than tests and docs whose names have come up."""
        texts = [*self.shown, *(result.content for _, result in self.steps)]
        text = "\n".join(text for text in texts if not text.startswith(LIST_HEADING))
        words = set(re.findall(r"[\w-]+", text.replace("test_", " ").replace("_test", " ")))
        named = (path for path in files if path.rpartition("/")[2].rpartition(".")[0] in words)
        return [path for path in named if not SIDE.search(path) and not path.endswith(".md")][:_MOST_SUSPECTS]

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
            known = call.name == "read_file" and any(result.content.strip() in text for text in shown)
            if key in made or known or is_idle_edit(call):
                wasted.append(call.name)
            made.add(key)
            shown.append(call.arguments.get("new", "") if result.diff else "")
        return wasted


def is_idle_edit(call: ToolCall) -> bool:
    return "old" in call.arguments and call.arguments["old"] == call.arguments.get("new")
