"""The four points of a turn at which assistance, checks and restrictions join in."""

from collections.abc import Sequence

from tui.core.messages import Attachment, ToolMessage, UserMessage
from tui.core.tool import Action


class Hook:
    """Does nothing at any point. A subclass overrides the points that it needs."""

    async def on_prompt(self, message: UserMessage, budget: int) -> Sequence[Attachment]:
        """What to send with the user's message, within `budget` tokens."""
        return ()

    async def before_tool(self, action: Action) -> None:
        """Raise ToolError to refuse a prepared call, before the user is asked about it."""

    async def before_reply(self, results: Sequence[ToolMessage]) -> Sequence[str | Attachment]:
        """Commands to run and remarks to make after a step's tools, or with no `results` after a message."""
        return ()

    async def on_stop(self) -> Attachment | None:
        """Why the model should go on, although it has given its answer."""
        return None
