"""One session of the SDK's client, which must be opened and closed by a single task of its own."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, nullcontext
from typing import Any

import anyio
from mcp import Client
from mcp.client._transport import TransportStreams
from mcp.client.session import ClientSession
from mcp.shared._middleware import MCPMessage, SendNext
from mcp.shared.exceptions import ConnectionClosedError, MCPError
from mcp_types import REQUEST_TIMEOUT, Implementation

from tui import __version__
from tui.core.messages import Json
from tui.mcp.client import oauth, raw_responses
from tui.mcp.client.errors import explain
from tui.mcp.client.handshake_cache import HandshakeChoice
from tui.mcp.client.pausable_timeout import PausableTimeout
from tui.mcp.client.server_requests import ServerRequestHandler
from tui.mcp.client.transport import http
from tui.mcp.client.transport.stdio import StdioProcess
from tui.mcp.client.transport.streams import ProcessStreams, WatchedStream
from tui.mcp.types import ConnectionCallbacks, Endpoint, ServerError, ServerGone

Request = Callable[[Client], Awaitable[object]]

PROBE_SECONDS = 1.5
_FAREWELL_SECONDS = 1.0  # for ending an HTTP session
_CANCEL_SECONDS = 0.2  # for handing over notifications/cancelled
_RELISTEN_SECONDS = (1, 60)


async def _either(*futures: asyncio.Future[Any]) -> None:
    await asyncio.wait(futures, return_when=asyncio.FIRST_COMPLETED)


class SdkSession:
    """One session of the SDK's client, run by a task of its own."""

    def __init__(
        self,
        endpoint: Endpoint,
        callbacks: ConnectionCallbacks,
        timeouts: PausableTimeout,
        handshake: HandshakeChoice,
        child: StdioProcess | None,
    ) -> None:
        self.handshake = handshake
        self.child = child
        self.probe_ignored = False
        self.requests: set[asyncio.Task[object]] = set()
        self._endpoint = endpoint
        self._callbacks = callbacks
        self._handler = ServerRequestHandler(callbacks, timeouts)
        loop = asyncio.get_running_loop()
        self.ended: asyncio.Future[ServerError] = loop.create_future()  # its result says why
        self._ready: asyncio.Future[Client] = loop.create_future()
        self._scope = anyio.CancelScope()
        self._task = asyncio.create_task(self._run())

    @property
    def client(self) -> Client:
        return self._ready.result()

    async def opened(self) -> None:
        await _either(self._ready, self._task)
        if not self._ready.done():
            raise self.ended.result()

    async def close(self) -> None:
        self._end(ServerGone("It was stopped."))
        await asyncio.shield(self._task)

    async def send(self, request: Request) -> Json:
        """The result as the server sent it. Cancelling tells the server, and never waits for it."""
        if self.ended.done():
            raise self.ended.result()
        responses = raw_responses.RawResponses()

        async def run() -> object:
            raw_responses.current.set(responses)
            return await request(self.client)

        task = asyncio.create_task(run())
        task.add_done_callback(lambda _: task.cancelled() or task.exception())  # a stopped caller never looks
        self.requests.add(task)
        try:
            await _either(task, self.ended)
        finally:
            self.requests.remove(task)
            if not task.done():
                await self._abandon(task)
        if task.done() and not task.cancelled():
            if (error := task.exception()) is None:
                return responses.result
            if not (self.ended.done() and isinstance(error, ConnectionClosedError)):
                raise await self._explain(error, responses)
        raise self.ended.result()

    async def _abandon(self, task: asyncio.Task[object]) -> None:
        task.cancel()
        if not self.requests:
            self._handler.withdraw_forms()
        await asyncio.wait([task], timeout=_CANCEL_SECONDS)

    async def _explain(self, error: BaseException, responses: raw_responses.RawResponses) -> ServerError:
        await oauth.note_challenge(self._endpoint, error)
        return explain(error, self._endpoint, responses)

    def _end(self, why: ServerError) -> None:
        if not self.ended.done():
            self.ended.set_result(why)
            if self._ready.done():
                self._scope.deadline = anyio.current_time() + _FAREWELL_SECONDS
            else:
                self._scope.cancel()

    def _stream_ended(self) -> None:
        if self.child and self.child.reason:
            self._end(ServerGone(self.child.reason))
        elif self._ready.done():  # before that, the handshake's own error says more
            self._end(ServerGone("It closed the connection."))

    async def _run(self) -> None:
        responses = raw_responses.RawResponses()
        raw_responses.current.set(responses)
        try:
            if not self.child:
                await asyncio.to_thread(http.certificates)
            with self._scope:
                async with (
                    self._streams() as (read, write),
                    self._new_client((WatchedStream(read, self._stream_ended), write)) as client,
                ):
                    listener = asyncio.create_task(self._listen(client))
                    self._ready.set_result(client)
                    try:
                        await asyncio.shield(self.ended)
                    finally:
                        listener.cancel()
        except Exception as error:
            why = await self._explain(error, responses)
            self._end(ServerGone(str(why)) if self._ready.done() else why)
        finally:
            self._end(ServerGone("It was stopped."))
            if self.child:
                await self.child.close()

    def _streams(self) -> AbstractAsyncContextManager[TransportStreams]:
        if self.child:
            pipes = ProcessStreams(self.child)
            return nullcontext((pipes, pipes))
        endpoint = self._endpoint
        auth = oauth.authenticator(endpoint, self._callbacks)
        if self.handshake.route == "http":
            return http.streamable_streams(endpoint, auth)
        return http.sse_streams(
            endpoint, auth, lambda error: self._end(ServerGone(str(explain(error, endpoint))))
        )

    def _new_client(self, streams: TransportStreams) -> Client:
        return Client(
            nullcontext(streams),
            mode="legacy" if self.handshake.greeting == "initialize" else "auto",
            client_info=Implementation(name="gbs-tui", version=__version__),
            elicitation_callback=self._handler.elicit,
            list_roots_callback=self._handler.roots,
            message_handler=self._handler.notice,
            middleware=[self._middleware],
            validate_tool_results=False,
            cache=None,
        )

    async def _middleware(self, message: MCPMessage[ClientSession], send: SendNext) -> Json:
        # Over HTTP every request gets some answer. On a pipe, an old server may ignore what it does not know.
        if message.method == "server/discover" and self.child and not self.probe_ignored:
            with anyio.move_on_after(PROBE_SECONDS if self.handshake.greeting == "probe" else None):
                return await send(message)
            self.probe_ignored = True
            raise MCPError(REQUEST_TIMEOUT, "The probe got no answer.")
        return await raw_responses.keep_result(message, send)

    async def _listen(self, client: Client) -> None:
        """Subscribe to list changes, which a stateless server sends only to a subscriber."""
        if not (greeting := client.session.discover_result):
            return
        declared = greeting.capabilities
        tools, prompts, resources = (
            bool(capability and capability.list_changed)
            for capability in (declared.tools, declared.prompts, declared.resources)
        )
        pause, longest = _RELISTEN_SECONDS
        interrupted = False
        while tools or prompts or resources:
            with contextlib.suppress(Exception):  # whatever is wrong, the next call will report it
                async with client.listen(
                    tools_list_changed=tools, prompts_list_changed=prompts, resources_list_changed=resources
                ) as events:
                    if interrupted:
                        self._callbacks.lists_changed()
                    async for _ in events:
                        pause = _RELISTEN_SECONDS[0]
            interrupted = True
            await asyncio.sleep(pause)
            pause = min(pause * 2, longest)
