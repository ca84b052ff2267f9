"""The queue of everything that waits for the user. The core owns it; a front end only answers."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from tui.core.events import Changed, Emit
from tui.core.messages import Json


@dataclass(frozen=True)
class TextBlock:
    """A part of a card's body. Always foreign text: never markup, and never cut."""

    text: str
    syntax: Literal["text", "diff", "shell", "json", "markdown"] = "text"
    heading: str = ""


@dataclass(frozen=True)
class Grant:
    """The standing permission that answering "always" would give."""

    patterns: tuple[str, ...]
    covers: str
    """Exactly what that allows, in words."""


@dataclass(frozen=True)
class ApprovalRequest:
    kind: Literal["call", "consent", "plan", "question"]
    title: str
    asker: str = "agent"
    body: tuple[TextBlock, ...] = ()
    flags: tuple[str, ...] = ()
    grant: Grant | None = None
    form: Json | None = None
    """A question's fields, as the JSON Schema of a flat object. Without it, a question is yes or no."""
    remedy: str = ""
    """How to allow this where no one can answer, such as `--allow 'run_command(ls *)'`."""


@dataclass(frozen=True)
class Answer:
    choice: Literal["yes", "conversation", "workspace", "no", "unanswered"]
    """`conversation` and `workspace` are a yes with the card's grant. `unanswered` is never remembered."""
    reason: str = ""
    values: Json = field(default_factory=dict)

    @property
    def approved(self) -> bool:
        return self.choice in ("yes", "conversation", "workspace")


@dataclass(frozen=True)
class ConsentRequest:
    """Something of the repository's that waits for consent."""

    card: ApprovalRequest
    record: Callable[[bool], None]
    declined: bool = False
    """The user has said no to just this before, so only `trust` asks again."""


@dataclass(frozen=True, eq=False)
class PendingApproval:
    card: ApprovalRequest
    future: asyncio.Future[Answer]
    covered: Callable[[], bool] | None = None


class ApprovalQueue:
    def __init__(self, emit: Emit) -> None:
        self._emit = emit
        self._queue: list[PendingApproval] = []

    @property
    def waiting(self) -> list[PendingApproval]:
        return [pending for pending in self._queue if not pending.future.done()]

    def ask(self, card: ApprovalRequest, covered: Callable[[], bool] | None = None) -> asyncio.Future[Answer]:
        """Queue a card. Cancelling the future withdraws it; `covered` says when it need not wait any more."""
        pending = PendingApproval(card, asyncio.get_running_loop().create_future(), covered)
        pending.future.add_done_callback(lambda _: self._remove(pending))
        self._queue.append(pending)
        self._emit(Changed("cards"))
        return pending.future

    def answer(self, pending: PendingApproval, answer: Answer) -> None:
        if not pending.future.done():
            pending.future.set_result(answer)

    def release_covered(self) -> None:
        for pending in self.waiting:
            if pending.covered and pending.covered():
                self.answer(pending, Answer("yes"))

    def clear(self) -> None:
        for pending in self.waiting:
            self.answer(pending, Answer("unanswered"))

    def _remove(self, pending: PendingApproval) -> None:
        self._queue.remove(pending)
        self._emit(Changed("cards"))
