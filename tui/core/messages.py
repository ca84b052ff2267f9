"""What a conversation is made of. The request, the transcript and the skills' levels derive from it."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

Json = dict[str, Any]
TurnStatus = Literal["done", "stopped", "failed"]


@dataclass(frozen=True)
class SkillLoad:
    """A piece of a skill that a message carries: a page of its body, or of one bundled file."""

    skill: str
    digest: str
    tokens: int
    resource: str = ""
    page: int = 1
    pages: int = 1


@dataclass(frozen=True)
class FileVersion:
    """A workspace file as the model knows it, from reading or from writing it."""

    path: str
    digest: str
    part: tuple[int, ...] = ()
    """For a page: its first character, the one after its last, and the file's length. Empty for the whole."""


@dataclass(frozen=True)
class Todo:
    text: str
    status: Literal["pending", "doing", "done"] = "pending"


@dataclass(frozen=True)
class Attachment:
    """Text that goes to the model with the user's words: a file, a skill, a server's resource."""

    label: str
    text: str
    loads: tuple[SkillLoad, ...] = ()
    seen: tuple[FileVersion, ...] = ()
    automatic: bool = False
    """We added it, and the user did not ask for it."""


@dataclass(frozen=True)
class UserMessage:
    text: str
    attachments: tuple[Attachment, ...] = ()
    notes: tuple[str, ...] = ()
    """Our own remarks to the model: a hint, the mode, an undo. Here they leave the prefix alone."""
    steering: bool = False
    """Sent during a turn, so it adds to the request in hand and does not replace it."""

    @property
    def content(self) -> str:
        # A small model acts on what it read last, so what we add stands before the user's words.
        ours, theirs = ([a.text for a in self.attachments if a.automatic is kind] for kind in (True, False))
        parts = [*ours, self.text, *theirs, *(f"[{note}]" for note in self.notes)]
        return "\n\n".join(part for part in parts if part)

    @property
    def loads(self) -> tuple[SkillLoad, ...]:
        return tuple(load for attachment in self.attachments for load in attachment.loads)


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: Json = field(default_factory=dict)
    problem: str = ""
    """Why it must not run (cut off, not JSON), in words for the model."""


ID_LENGTH = 9  # Mistral takes nine letters or digits and nothing else


def new_call_id() -> str:
    return os.urandom(ID_LENGTH).hex()[:ID_LENGTH]


@dataclass(frozen=True)
class AssistantMessage:
    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    reasoning: str = ""
    reasoning_details: tuple[Json, ...] = ()


@dataclass(frozen=True)
class Result:
    """What a call came to. The model gets `content`; the rest is for the user and the runtime."""

    content: str
    ok: bool = True
    summary: str = ""
    """A few words for the end of the call's line, such as `+3 −1` or `exit 2`."""
    diff: str = ""
    loads: tuple[SkillLoad, ...] = ()
    todos: tuple[Todo, ...] | None = None
    """The new checklist, if this call set it."""
    file: str = ""
    """The workspace file that was read or edited, relative to the workspace."""
    seen: tuple[FileVersion, ...] = ()


@dataclass(frozen=True)
class ToolMessage:
    call_id: str
    name: str
    result: Result
    subject: str = ""
    seconds: float = 0.0


Message = UserMessage | AssistantMessage | ToolMessage


def open_thoughts(messages: Sequence[object]) -> list[AssistantMessage]:
    """The steps since the user's last request whose reasoning led to a call, and so is still of use."""
    steps = []
    for message in reversed(messages):
        if isinstance(message, UserMessage) and not message.steering:
            break
        if isinstance(message, AssistantMessage) and message.reasoning and message.calls:
            steps.append(message)
    return steps


@dataclass(frozen=True)
class Compaction:
    """What the model sees of the messages so far. Positions count messages only, from 0."""

    keep_from: int = 0
    """Earlier messages are replaced by `summary`."""
    shorten_before: int = 0
    """Earlier tool results are cut to their first lines."""
    summary: str = ""
    pinned: tuple[int, ...] = ()
    """Earlier messages that stay all the same: the user's current request."""


@dataclass(frozen=True)
class Usage:
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cached_tokens: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.prompt_tokens + other.prompt_tokens,
            self.completion_tokens + other.completion_tokens,
            self.cached_tokens + other.cached_tokens,
        )


@dataclass(frozen=True)
class FileChange:
    path: str
    added: int
    removed: int


@dataclass(frozen=True)
class TurnEnd:
    status: TurnStatus
    usage: Usage = Usage()
    changed: tuple[FileChange, ...] = ()


Entry = Message | Compaction | TurnEnd
"""One line of a stored conversation."""
