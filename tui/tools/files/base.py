"""What the tools that work on the workspace's files share."""

from collections.abc import Awaitable, Callable
from pathlib import Path

from tui.core.messages import Result
from tui.core.tool import Access, Action, ToolSpec
from tui.tools.files.paths import Target


class FileTool:
    """A tool whose paths are relative to the workspace. It only reads, unless it sets another `access`."""

    spec: ToolSpec
    access = Access.READ

    def __init__(self, workspace: Path) -> None:
        self._workspace = workspace

    def _read_action(self, target: Target, subject: str, run: Callable[[], Awaitable[Result]]) -> Action:
        return Action(self.spec.name, "read", self.access, run, subject, (target.named,))
