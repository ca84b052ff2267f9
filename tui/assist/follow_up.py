"""Not taking a small model's word: failing tests run again after an edit, and "done" needs a change."""

import asyncio
import re
from collections.abc import Sequence

from tui.agent.context.history import History
from tui.agent.hooks import Hook
from tui.assist.progress import RequestProgress
from tui.assist.project import Project
from tui.assist.runners import test_command
from tui.core.messages import Attachment, ToolMessage
from tui.text.keyword_search import identifiers

_NOTHING_DONE = "You have not done it yet: nothing has changed. Do it now with a tool, or say why you cannot."


class FollowUp(Hook):
    """A hook that reruns failing tests, and sends the model back to work that it has left undone."""

    def __init__(self, project: Project, history: History) -> None:
        self._project = project
        self._history = history

    async def before_reply(self, results: Sequence[ToolMessage]) -> Sequence[str | Attachment]:
        progress = RequestProgress(self._history.messages)
        if len(progress.messages) == 1 and progress.wants_green_tests:
            command = await test_command(self._project, progress.request)
            return [command] if command else []
        if not any(message.result.diff for message in results):
            return ()
        return await self._left_over(progress) or list(filter(None, [progress.failing_tests]))

    async def on_stop(self) -> Attachment | None:
        progress = RequestProgress(self._history.messages)
        if progress.intent != "action" or progress.acted or progress.was_denied or progress.failing_tests:
            return None
        if _NOTHING_DONE in progress.shown:
            return None
        return Attachment("nothing done yet", _NOTHING_DONE, automatic=True)

    async def _left_over(self, progress: RequestProgress) -> list[Attachment]:
        """Names of the request that an edit took out of one place, and that others still use."""
        lines = [line for _, result in progress.steps for line in result.diff.split("\n")]
        removed, added = (
            set(re.findall(r"\w+", " ".join(line for line in lines if line.startswith(sign))))
            for sign in "-+"
        )
        remarks = []
        for name in sorted(removed.intersection(identifiers(progress.request)) - added):
            found = (await self._project.holding(name, "--word-regexp"))[:8]
            if files := [path for path in found if await asyncio.to_thread(self._project.text, path)]:
                text = f"{name} is still used in {', '.join(files)}. Use edit_file on {files[0]} next."
                remarks.append(Attachment(f"{name} is still in use", text, automatic=True))
        return remarks
