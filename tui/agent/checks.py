"""The setting `checks`: the user's commands, run after a step that edited a file of theirs."""

from collections.abc import Sequence

from tui.agent.hooks import Hook
from tui.core.messages import ToolCall, ToolMessage, new_call_id


class Checks(Hook):
    """Runs each command whose glob matches a file that the last step edited."""

    def __init__(self, checks: Sequence[tuple[str, str]]) -> None:
        self._checks = checks

    async def before_reply(self, results: Sequence[ToolMessage]) -> Sequence[ToolCall]:
        edited = [file for message in results if message.result.diff for file in message.result.files]
        if not edited or not self._checks:
            return ()
        from wcmatch import glob

        flags = glob.GLOBSTAR | glob.BRACE | glob.DOTGLOB | glob.MATCHBASE
        return [
            ToolCall(new_call_id(), "run_command", {"command": command})
            for pattern, command in self._checks
            if glob.globfilter(edited, pattern.removeprefix("./") + "**" * pattern.endswith("/"), flags=flags)
        ]
