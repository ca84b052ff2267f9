"""The streams that the SDK reads and writes: over a child process, and with an eye on their end."""

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Self

import anyio
from mcp.client._transport import ReadStream, TransportStreams
from mcp.shared.message import SessionMessage
from mcp_types import PARSE_ERROR, jsonrpc_message_adapter
from pydantic import ValidationError

from tui.mcp.client.transport.stdio import StdioProcess

Incoming = SessionMessage | Exception


class _Stream:
    async def aclose(self) -> None:
        """The process outlives its streams, and is closed by its owner."""

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()


class _Reader(_Stream, ABC):
    @abstractmethod
    async def receive(self) -> Incoming: ...

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Incoming:
        try:
            return await self.receive()
        except anyio.EndOfStream:
            raise StopAsyncIteration from None


class _Pipes(_Reader):
    def __init__(self, child: StdioProcess) -> None:
        self._child = child

    async def send(self, item: SessionMessage, /) -> None:
        self._child.send(item.message.model_dump(by_alias=True, mode="json", exclude_unset=True))

    async def receive(self) -> Incoming:
        message = await self._child.receive()
        if message is None:
            raise anyio.EndOfStream
        try:
            return SessionMessage(jsonrpc_message_adapter.validate_python(message, by_name=False))
        except ValidationError as error:
            if "method" in message or type(message.get("id")) not in (int, str):
                return error
        # Its caller would otherwise wait out the whole timeout.
        fault = {"code": PARSE_ERROR, "message": str(message.get("error") or "The answer is malformed.")}
        answer = {"jsonrpc": "2.0", "id": message["id"], "error": fault}
        return SessionMessage(jsonrpc_message_adapter.validate_python(answer))


class Watched(_Reader):
    """Calls `ended` when the SDK stops reading, of which it tells nobody who has no request open."""

    def __init__(self, stream: ReadStream[Incoming], ended: Callable[[], None]) -> None:
        self._stream = stream
        self._ended = ended

    async def receive(self) -> Incoming:
        return await self._stream.receive()

    async def aclose(self) -> None:
        self._ended()
        await self._stream.aclose()


@asynccontextmanager
async def child_streams(child: StdioProcess) -> AsyncIterator[TransportStreams]:
    pipes = _Pipes(child)
    yield pipes, pipes
