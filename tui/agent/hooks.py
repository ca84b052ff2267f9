"""The points of a turn at which assistance and the user's checks join in."""

from collections.abc import Sequence

from tui.core.messages import Attachment, ToolMessage, UserMessage


class Hook:
    """Does nothing at any point. A subclass overrides the points that it needs."""

    async def on_prompt(self, message: UserMessage, budget: int) -> Sequence[Attachment]:
        """What to send with the user's message, within `budget` tokens."""
        return ()

    async def before_reply(self, results: Sequence[ToolMessage]) -> Sequence[str | Attachment]:
        """Commands to run and remarks to make before the model replies to `results`, or to the user."""
        return ()

    async def on_stop(self) -> Attachment | None:
        """Why the model should go on, although it has given its answer."""
        return None
