"""Faults that somebody can act on. Each is shown as its message, never as a traceback."""


class UserError(Exception):
    """For the user: names the thing, the cause and the way out. Exit code 1."""


class UsageError(UserError):
    """Wrong arguments or settings. Exit code 2."""


class ToolError(UserError):
    """For the model: becomes the failed result of its call."""


class Busy(UserError):
    """What was asked for needs the conversation to itself."""

    def __init__(self) -> None:
        super().__init__("A turn is running. Wait for it, or stop it with Esc.")
