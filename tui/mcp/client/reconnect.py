"""A server's link over time: finding the way that works, and opening an expired HTTP session anew."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from http import HTTPStatus
from typing import Any

from mcp import Client

from tui.core.messages import Json
from tui.mcp.client import handshake_cache, parse
from tui.mcp.client.errors import HttpRefused, SessionExpired
from tui.mcp.client.handshake_cache import HandshakeChoice
from tui.mcp.client.pausable_timeout import PausableTimeout
from tui.mcp.client.sdk_session import Request, SdkSession
from tui.mcp.client.transport.stdio import StdioProcess
from tui.mcp.types import ConnectionCallbacks, Endpoint, ServerError, ServerGone

_SSE = HandshakeChoice("sse", "initialize")
_NOT_THE_ROUTE = (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN, HTTPStatus.TOO_MANY_REQUESTS)
_LIST_METHODS: dict[str, Callable[..., Awaitable[object]]] = {
    "tools": Client.list_tools,
    "prompts": Client.list_prompts,
    "resources": Client.list_resources,
    "resourceTemplates": Client.list_resource_templates,
}


class ReconnectingSession:
    link: SdkSession

    def __init__(
        self,
        endpoint: Endpoint,
        hooks: ConnectionCallbacks,
        clock: PausableTimeout,
        next_child: Callable[[], Awaitable[StdioProcess]],
    ) -> None:
        self._endpoint = endpoint
        self._hooks = hooks
        self._clock = clock
        self._next_child = next_child
        self._links: set[SdkSession] = set()  # with those that are opening, or expired but still in use
        self._renewing = asyncio.Lock()
        self._closed = False
        self._known: HandshakeChoice | None = None
        self._latest: SdkSession | None = None

    async def open(self) -> None:
        self._known = known = await asyncio.to_thread(handshake_cache.recall, self._endpoint)
        self.link = await self._find_way(known or self._first_way())
        stateless = self.link.client.session.discover_result is not None
        worked = HandshakeChoice(self.link.way.route, "stateless" if stateless else "initialize")
        if worked != known:
            await asyncio.to_thread(handshake_cache.remember, self._endpoint, worked)

    async def learn_from_failure(self) -> None:
        """Let the next start differ: without a probe that may have wedged it, or without a stale memory."""
        wedged = self._latest is not None and self._latest.probe_ignored
        if wedged or self._known:
            way = HandshakeChoice("stdio", "initialize") if wedged else None
            await asyncio.to_thread(handshake_cache.remember, self._endpoint, way)

    async def close(self) -> None:
        self._closed = True
        await asyncio.gather(*(link.close() for link in self._links))

    async def send(self, request: Request) -> Json:
        link = self.link
        try:
            return await link.send(request)
        except SessionExpired:
            await self._renew(link)
            return await self.link.send(request)
        finally:
            if link is not self.link and not link.requests:
                await self._discard(link)

    async def list_into(self, items: list[Any], kind: str) -> None:
        """Add each page of one of the server's lists as it comes, so a failure keeps the earlier ones."""
        seen: set[str | None] = set()
        cursor = None
        while cursor not in seen:  # the first page's None also marks the last
            seen.add(cursor)
            result = await self.send(partial(_LIST_METHODS[kind], cursor=cursor))
            items += parse.items(result, kind)
            cursor = parse.string(result.get("nextCursor")) or None

    async def _renew(self, expired: SdkSession) -> None:
        async with self._renewing:
            if self.link is expired:
                self.link = await self._find_way(expired.way)
                self._hooks.log("Its session had expired, so a new one was opened.")
                self._hooks.lists_changed()

    async def _find_way(self, first: HandshakeChoice) -> SdkSession:
        tried: dict[HandshakeChoice, ServerError] = {}
        way: HandshakeChoice | None = first
        while way and way not in tried:
            link = await self._start(way)
            try:
                await link.opened()
            except BaseException as error:
                await self._discard(link)
                if not isinstance(error, ServerError):
                    raise
                tried[way] = error
                way = self._next_way(link, error)
            else:
                link.ended.add_done_callback(self._link_ended)
                return link
        # Where SSE was a guess and was turned away too, the answer to Streamable HTTP says more.
        if len(tried) > 1 and isinstance(tried.get(_SSE), HttpRefused):
            del tried[_SSE]
        raise list(tried.values())[-1]

    def _first_way(self) -> HandshakeChoice:
        transport = self._endpoint.transport
        if transport == "sse":
            return _SSE
        return HandshakeChoice("stdio" if transport == "stdio" else "http", "probe")

    def _next_way(self, link: SdkSession, error: ServerError) -> HandshakeChoice | None:
        route, greeting = link.way
        if isinstance(error, ServerGone) and link.child and link.child.has_read and greeting != "initialize":
            return HandshakeChoice(route, "initialize")  # some old servers die of the probe
        if not isinstance(error, HttpRefused):
            return None
        if greeting == "initialize":  # remembered, and the server has changed since
            return self._first_way()
        if link.probe_ignored:  # it knows no handshake, so it was only slow to start
            return HandshakeChoice(route, "stateless")
        wrong_route = error.status >= HTTPStatus.BAD_REQUEST and error.status not in _NOT_THE_ROUTE
        return _SSE if wrong_route and self._endpoint.transport == "auto-http" else None

    async def _start(self, way: HandshakeChoice) -> SdkSession:
        child = await self._next_child() if way.route == "stdio" else None
        self._latest = link = SdkSession(self._endpoint, self._hooks, self._clock, way, child)
        self._links.add(link)
        if self._closed:
            await self._discard(link)
            raise ServerGone("It was stopped.")
        return link

    async def _discard(self, link: SdkSession) -> None:
        await link.close()
        self._links.discard(link)

    def _link_ended(self, ended: asyncio.Future[ServerError]) -> None:
        if ended is self.link.ended and not self._closed:
            self._hooks.exited(str(ended.result()))
