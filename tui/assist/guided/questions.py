"""Asking the model one thing in a request of its own: some lines, a choice, an object or a code block."""

import asyncio
import contextlib
import json
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from tui.assist.guided.nearest import nearest
from tui.core.events import Emit, Event, ReasoningDelta, ReplyDiscarded, TextDelta, activity
from tui.core.messages import AssistantMessage, Image, Json, Message, Usage, UserMessage
from tui.core.model import CodeBlock, Model, Reply, Request
from tui.core.tool import object_schema
from tui.settings.schema import Settings
from tui.text.tokens import estimate, for_images

_REPLY_TOKENS = 8192
_LEAST_REPLY_TOKENS = 256
_ESTIMATE_ERROR = 1.25
_RETRY_TEMPERATURE = 0.7  # a second try must not be the first again
_RAMBLING = 600  # characters in which a model that is not held to a schema must have made its choice
_LONGEST_LINE = 300
_TELLING_LINE, _MANY_LINES = 12, 50
_STALE_LINES, _HONEST_REPEATS = 16, 3
_LONGEST_WORD_REPLY = 40
_LONGEST_OBJECT = 40_000  # characters; a schema cannot end a string, and some models never do
_ANY_CODE = CodeBlock()
_FIRST_LINE = re.compile(r"```[^`\n]*\n(.*\S.*\n)")
_OPENING_FENCE = re.compile(r"^([ \t]*)(`{3,})[^`\n]*\n", re.MULTILINE)


@dataclass(frozen=True)
class Prompt:
    """What one request says. Requests that begin alike share the server's cache."""

    system: str
    text: str
    exchanges: Sequence[tuple[str, str]] = ()
    """Pairs of a message and its reply, which come before `text`."""
    images: tuple[Image, ...] = ()

    def followed_by(self, reply: str, text: str) -> "Prompt":
        return replace(self, text=text, exchanges=(*self.exchanges, (self.text, reply)))


class _Enough(Exception):
    """The rest of the reply is not needed."""


class Questions:
    """Puts questions to a model. No limit is set on its reply, so that it has room to think."""

    def __init__(self, model: Model, settings: Settings, masked: Callable[[str], str], emit: Emit) -> None:
        """`masked` hides the secrets in a text, and may block."""
        self._model = model
        self._settings = settings
        self._masked = masked
        self.emit = emit
        self.usage = Usage()

    def request(self, prompt: Prompt, schema: Json | None = None, temperature: float = 0) -> Request:
        messages: list[Message] = []
        for said, reply in prompt.exchanges:
            messages += [UserMessage(said), AssistantMessage(reply)]
        messages.append(UserMessage(prompt.text, images=prompt.images))
        texts = (prompt.system, prompt.text, *(text for pair in prompt.exchanges for text in pair))
        used = int(sum(estimate(text) + 8 for text in texts) * _ESTIMATE_ERROR) + for_images(prompt.images)
        room = max(self._model.window - used, _LEAST_REPLY_TOKENS)
        return Request(
            prompt.system,
            (),
            tuple(messages),
            min(self._settings.max_output_tokens or _REPLY_TOKENS, room),
            schema if self._model.constrains else None,
            temperature=temperature,
            # A request takes several questions, and thinking before each would take minutes.
            reasoning=self._settings.reasoning or "off",
        )

    async def answer(self, prompt: Prompt) -> Reply:
        """The one reply that is for the user, and so streams to them."""
        reply = await self._complete(self.request(prompt), self.emit)
        self.usage += reply.usage or Usage()
        return replace(reply, message=replace(reply.message, text=reply.message.text.strip()))

    async def text(self, doing: str, request: Request, enough: Callable[[str], bool]) -> str:
        """The reply, up to where `enough` holds. Some servers send all of it as reasoning."""
        said = ""

        def listen(event: Event) -> None:
            nonlocal said
            if isinstance(event, ReplyDiscarded):
                said = ""
            elif isinstance(event, TextDelta):
                said += event.text
                if enough(said):
                    raise _Enough
            elif not isinstance(event, ReasoningDelta):
                self.emit(event)

        with activity(self.emit, doing), contextlib.suppress(_Enough):
            reply = await self._complete(request, listen)
            self.usage += reply.usage or Usage()
            said = reply.message.text if reply.message.text.strip() else reply.message.reasoning
        return said

    async def fill(self, doing: str, prompt: Prompt, schema: Json) -> Json | None:
        """The JSON object in the reply, or None."""
        request = self.request(prompt, schema | {"additionalProperties": False})
        return _object_in(await self.text(doing, request, lambda said: len(said) > _LONGEST_OBJECT))

    async def choose(
        self, doing: str, prompt: Prompt, key: str, options: Sequence[str], *, in_a_sentence: bool = True
    ) -> str | None:
        """The option that the model names as `{key: option}` or in words. None if it names none.

        Where a mistake destroys something, turn `in_a_sentence` off: "do not delete" names "delete".
        """
        shown = await asyncio.to_thread(lambda: {self._masked(option): option for option in options})
        # In JSON an opening quotation mark needs a backslash. A small model leaves it out, and the schema
        # would then push it to whichever other option starts with the same letters.
        spelled = {text.lstrip('"'): option for text, option in shown.items()} | shown
        said = await self._one_field(doing, prompt, key, {"type": "string", "enum": list(spelled)})
        said = str((_object_in(said) or {}).get(key, said))
        if not in_a_sentence:
            return shown.get(said.strip(' \n*`".').lower())
        return spelled.get(said) or shown.get(_named_in(said, list(shown)) or "")

    async def pick(self, doing: str, prompt: Prompt, key: str, options: Sequence[str]) -> str | None:
        """As `choose`, for long options that are to be copied, the likeliest first.

        A small model often writes something near one: the line as it should be, or only its function's name.
        Held to the options, it would be pushed from there to any that starts with the same letter.
        """
        shown = await asyncio.to_thread(lambda: {self._masked(option): option for option in options})
        said = await self._one_field(doing, prompt, key, {"type": "string"})
        if written := _object_in(said):
            named = nearest(str(written.get(key) or ""), list(shown))
        else:
            named = _named_in(said, list(shown)) or nearest(said, list(shown))
        if named:
            return shown[named]
        again = prompt.followed_by(said, f"That is no {key} of the list. Copy one that is.")
        return await self.choose(doing, again, key, options) if written else None

    async def word(self, doing: str, prompt: Prompt, options: Sequence[str]) -> str | None:
        """As `choose`, for a prompt whose examples show a bare word as the reply."""
        said = await self.text(doing, self.request(prompt), lambda said: len(said) > _LONGEST_WORD_REPLY)
        again = prompt.followed_by(said, f'Give one of {", ".join(options)}, as {{"word": "…"}}.')
        return _named_in(said, options) or await self.choose(doing, again, "word", options)

    async def code(
        self,
        doing: str,
        prompt: Prompt,
        *,
        again: bool = False,
        nested: bool = False,
        form: CodeBlock = _ANY_CODE,
        first_line: bool = False,
    ) -> str | None:
        """The first complete code block of the reply, or None. `nested` code may have fences of its own.

        With `first_line`, the reply is stopped after that, also where the server cannot hold it to a `form`.
        """

        def is_over(said: str) -> bool:
            if len(said) - said.rfind("\n") > (_LONGEST_LINE if first_line else 10 * _LONGEST_LINE):
                return True  # it repeats a word without end
            if len(said) > len(prompt.text) and _goes_in_circles(said):
                return True
            block = None if nested else _block_in(said, nested)
            return bool(block and block[1].strip()) or (first_line and bool(_FIRST_LINE.search(said)))

        request = replace(
            self.request(prompt, None, _RETRY_TEMPERATURE if again else 0),
            code=None if nested else form,
        )
        said = await self.text(doing, request, is_over)
        if first_line:
            return found[1] if (found := _FIRST_LINE.search(said)) else None
        return block[0] if (block := _block_in(said, nested)) else None

    async def _one_field(self, doing: str, prompt: Prompt, key: str, field: Json) -> str:
        """The whole reply, which is to be an object with that field alone."""
        request = self.request(prompt, object_schema({key: field}) | {"additionalProperties": False})
        return await self.text(doing, request, lambda said: len(said) > _RAMBLING)

    async def _complete(self, request: Request, emit: Emit) -> Reply:
        """The steps quote files without a tool's call, so nothing else would mask them."""

        def masked(message: Message) -> Message:
            assert isinstance(message, UserMessage | AssistantMessage)
            return replace(message, text=self._masked(message.text))

        def without_secrets() -> Request:
            messages = tuple(map(masked, request.messages))
            return replace(request, system=self._masked(request.system), messages=messages)

        return await self._model.complete(await asyncio.to_thread(without_secrets), emit)


def _goes_in_circles(code: str) -> bool:
    """A small model may write a few lines again and again, or one function under ever new names."""
    lines = [line for line in map(str.strip, code.split("\n")[:-1]) if len(line) > _TELLING_LINE]
    counts = Counter(line for line in lines if any(map(str.isalpha, line)))  # rows of numbers may repeat
    if len(lines) > _STALE_LINES and all(counts[line] > _HONEST_REPEATS for line in lines[-_STALE_LINES:]):
        return True
    return len(lines) > _MANY_LINES and len(set(lines)) < len(lines) / 3


def _named_in(text: str, options: Sequence[str]) -> str | None:
    """The one option that a text names. None for several, as in "I would not delete them, keep"."""
    named = [option for option in options if re.search(rf"(?<!\w){re.escape(option)}(?!\w)", text, re.I)]
    whole = [option for option in named if not any(option in other for other in named if other != option)]
    return whole[0] if len(whole) == 1 else None


def _object_in(text: str) -> Json | None:
    """The first JSON object, whatever stands around it."""
    for opening in list(re.finditer(r"\{", text))[:20]:
        with contextlib.suppress(ValueError, RecursionError):
            return dict(json.JSONDecoder(strict=False).raw_decode(text, opening.start())[0])
    return None


def _block_in(text: str, nested: bool) -> tuple[str, str] | None:
    """The first complete code block, and what follows it."""
    if not (opening := _OPENING_FENCE.search(text)):
        return None
    indent, fence = opening.groups()
    fences = list(re.compile(rf"^{indent}{fence}`*(.*)$", re.MULTILINE).finditer(text, opening.end()))
    # Inside, a fence opens a block if it names a language, or if the next fence is a bare one too.
    while nested and len(fences) > 1 and (fences[0][1].strip() or not fences[1][1].strip()):
        del fences[:2]
    if not (closing := next((found for found in fences if not found[1].strip()), None)):
        return None
    return re.sub(rf"(?m)^{indent}", "", text[opening.end() : closing.start()]), text[closing.end() :]
