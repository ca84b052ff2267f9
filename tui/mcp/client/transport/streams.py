"""The streams that the SDK reads and writes: over a child process, and with a callback at their end."""

from collections.abc import Callable

import anyio
from anyio.abc import ObjectReceiveStream
from mcp.client._transport import ReadStream
from mcp.shared.message import SessionMessage
from mcp_types import PARSE_ERROR, jsonrpc_message_adapter
from pydantic import ValidationError

from tui.mcp.client.transport.stdio import StdioProcess

Incoming = SessionMessage | Exception


class ProcessStreams(ObjectReceiveStream[Incoming]):
    """A server's process as both the read stream and the write stream of the SDK."""

    def __init__(self, child: StdioProcess) -> None:
        self._child = child

    async def aclose(self) -> None:
        """The process outlives its streams, and is closed by its owner."""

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


class WatchedStream(ObjectReceiveStream[Incoming]):
    """A read stream that calls `ended` when the SDK closes it, which the SDK does not report."""

    def __init__(self, stream: ReadStream[Incoming], ended: Callable[[], None]) -> None:
        self._stream = stream
        self._ended = ended

    async def receive(self) -> Incoming:
        return await self._stream.receive()

    async def aclose(self) -> None:
        self._ended()
        await self._stream.aclose()
