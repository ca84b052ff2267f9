"""Not taking a small model's word: a failed command runs again after an edit, and "done" needs a change."""

import re
from collections.abc import Sequence

from tui.agent.history import History
from tui.agent.hooks import Hook
from tui.assist.intent import current_turn, intent
from tui.assist.project import Project
from tui.core.messages import AssistantMessage, Attachment, Message, ToolMessage, UserMessage
from tui.core.search import identifiers

_LOOKING = ("read_file", "grep", "glob", "skill", "find_tools")
_TESTS = re.compile(r"\b(?:\w*test\w*|jest|mocha|rspec|phpunit|tox|check)\b")
_NOTHING_DONE = "You have not done it yet: nothing has changed. Do it now with a tool, or say why you cannot."
_STILL_FAILS = "The tests still fail. Fix the code with edit_file."


class FollowUp(Hook):
    def __init__(self, project: Project, history: History) -> None:
        self._project = project
        self._history = history

    async def after_step(self, results: Sequence[ToolMessage]) -> Sequence[str]:
        edited = any(message.result.diff for message in results)
        return _failing(current_turn(self._history.messages)[1]) if edited else ()

    async def on_stop(self) -> Attachment | None:
        request, turn = current_turn(self._history.messages)
        results = [message for message in turn if isinstance(message, ToolMessage)]
        if intent(request) != "action" or any(m.result.summary in ("denied", "refused") for m in results):
            return None
        objections = await self._left_over(request, results)
        if _failing(turn) and re.search(r"(?i)\b(?:fix|repair|pass)", request):
            objections.append(_STILL_FAILS)
        if not any(message.result.ok and message.name not in _LOOKING for message in results):
            objections.append(_NOTHING_DONE)
        made = {a.text for message in turn if isinstance(message, UserMessage) for a in message.attachments}
        fresh = (Attachment("not done yet", text, automatic=True) for text in objections if text not in made)
        return next(fresh, None)

    async def _left_over(self, request: str, results: Sequence[ToolMessage]) -> list[str]:
        """Names of the request that an edit took out of one file, and that others still use."""
        names = set(identifiers(request))
        lines = [line for message in results for line in message.result.diff.split("\n")]
        removed, added = (
            set(re.findall(r"\w+", " ".join(line for line in lines if line.startswith(sign))))
            for sign in "-+"
        )
        objections = []
        for name in sorted(names & removed - added):
            found = (await self._project.holding(name, "--word-regexp"))[:8]
            if files := [path for path in found if self._project.text(path)]:
                objections.append(f"{name} is still used in {', '.join(files)}. Use edit_file there too.")
        return objections


def _failing(turn: Sequence[Message]) -> list[str]:
    """The turn's latest test command, if it failed."""
    calls = {call.id: call for m in turn if isinstance(m, AssistantMessage) for call in m.calls}
    for message in reversed(turn):
        if isinstance(message, ToolMessage) and message.name == "run_command" and message.call_id in calls:
            command = str(calls[message.call_id].arguments.get("command"))
            if _TESTS.search(command):
                return [command] if message.result.summary in ("exit 1", "exit 2", "exit 101") else []
    return []
