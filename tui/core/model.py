"""What the loop needs of a model."""

from dataclasses import dataclass, field
from typing import Protocol

from tui.core.errors import UserError
from tui.core.events import Emit
from tui.core.messages import AssistantMessage, Json, Message, Usage
from tui.core.settings import Effort
from tui.core.tool import ToolSpec


@dataclass(frozen=True)
class CodeBlock:
    """The form of a reply that is one fenced block."""

    start: str = ""
    one_line: bool = False


@dataclass(frozen=True)
class Request:
    """All that a model is sent for one reply."""

    system: str
    tools: tuple[ToolSpec, ...]
    messages: tuple[Message, ...]
    """Every call has its result, straight after it. Making roles alternate is the model's job."""
    max_tokens: int
    schema: Json | None = None
    """The JSON Schema that the reply's text must fit. Only for a model that `constrains`."""
    code: CodeBlock | None = None
    """The reply is to be this and nothing else. Only some servers can hold it to that."""
    temperature: float | None = None
    """In place of the model's own. The user's setting wins over both."""
    reasoning: Effort | None = None
    """In place of the user's setting."""


@dataclass(frozen=True)
class Reply:
    """A model's finished reply, with its cost."""

    message: AssistantMessage
    usage: Usage | None = None
    truncated: bool = False
    """The length limit cut it off."""
    runaway: bool = False
    """gbs-tui cut it off for repeating itself, and has told the user. It counts as `truncated` too."""
    filtered: bool = False
    """The server's content filter cut it off. It counts as `truncated` too."""
    side_usage: Usage = Usage()  # noqa: RUF009 (it is frozen)
    """Of further requests that it took, which leave no trace in the conversation."""
    is_step: bool = True
    """It counts towards the setting `maxSteps`. Taking a failed edit back does not."""
    speed: float = field(default=0, compare=False)
    """Tokens a second from its first token on, or 0 if that is not known."""
    reading_speed: float = field(default=0, compare=False)
    """The same for its prompt, where the server says."""


class ModelError(UserError):
    """The request failed for good. The message says what to change."""


class ContextOverflow(ModelError):
    """The request did not fit. The model's `window` has been corrected, if the server named it."""


class Model(Protocol):
    """A chat model: it takes a request and streams a reply."""

    @property
    def name(self) -> str: ...

    @property
    def window(self) -> int:
        """The best knowledge so far, in tokens."""

    @property
    def constrains(self) -> bool:
        """Whether the server holds a reply to `Request.schema`. Known after `prepare`; a refusal ends it."""

    @property
    def sees(self) -> bool:
        """Whether it is sent images. Known after `prepare`; a refusal ends it."""

    @property
    def rereads_reasoning(self) -> bool:
        """Whether the reasoning of `open_thoughts` is sent back, and so takes room."""

    async def prepare(self, emit: Emit) -> None:
        """Learn the window and the tool protocol, loading the model if need be. Cheap when repeated."""

    def preamble(self, system: str, tools: tuple[ToolSpec, ...]) -> str:
        """The text that the system prompt and the tools come to on the wire, for counting."""

    async def read_ahead(self, request: Request, emit: Emit) -> None:
        """Have the server cache the prompt of a request that will soon be sent. A refusal is ignored."""

    async def complete(self, request: Request, emit: Emit) -> Reply:
        """Stream one reply, emitting its deltas. Cancelling closes the connection."""
