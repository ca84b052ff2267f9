"""Errors that somebody can act on. Each is shown as its message, never as a traceback."""


class UserError(Exception):
    """An error for the user, which names the thing, the cause and the way out. Exit code 1."""

    def __init__(self, message: str, code: str = "") -> None:
        """`code` names the kind of error where the way out depends on the front end, which then words it."""
        super().__init__(message)
        self.code = code


class UsageError(UserError):
    """Wrong arguments or settings. Exit code 2."""


class ToolError(UserError):
    """An error for the model, which becomes the failed result of its call."""
