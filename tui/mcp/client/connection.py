"""One MCP server, as the rest of the program sees it. Cheap to import: the SDK loads when one opens."""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from tui.core.messages import Json
from tui.mcp.client import parse
from tui.mcp.client.pausable_timeout import PausableTimeout
from tui.mcp.client.transport.stdio import StdioProcess
from tui.mcp.types import (
    ConnectionCallbacks,
    ContentBlock,
    Endpoint,
    RemotePrompt,
    RemoteResource,
    RemoteResult,
    RemoteTool,
    ServerError,
    ServerGone,
    Transport,
)
from tui.system.background_import import import_aside

if TYPE_CHECKING:
    from tui.mcp.client.reconnect import ReconnectingSession
    from tui.mcp.client.sdk_session import Request

_EXTRAS_SHARE = 1 / 3  # of the start-up time: slow prompts or resources must not fail the start
# The SDK, and the modules that it would otherwise import at first use, on the event loop.
_SLOW_IMPORTS = ("tui.mcp.client.reconnect", "anyio._backends._asyncio", "httpcore2")


class Connection:
    """A connection to one MCP server.

    It opens once. Any task may call any method, and each raises only ServerError.

    Errors and log lines may quote the server, so whoever shows them must mask and clean them.
    """

    def __init__(self, endpoint: Endpoint, callbacks: ConnectionCallbacks) -> None:
        self.transport: Transport = endpoint.transport  # once open, the one that worked
        self.pid: int | None = None
        self.instructions = ""
        self.tools: tuple[RemoteTool, ...] = ()
        self.prompts: tuple[RemotePrompt, ...] = ()
        self.resources: tuple[RemoteResource, ...] = ()
        self._endpoint = endpoint
        self._callbacks = replace(callbacks, exited=self._exited)
        self._notify_exit = callbacks.exited
        self._timeouts = PausableTimeout()
        self._session: ReconnectingSession | None = None
        self._early: StdioProcess | None = None  # the first process, until the session takes it
        self._open = False
        self._closed = False

    async def open(self) -> None:
        """Start or reach the server, and list what it has. If that fails or is cancelled, nothing is left."""
        try:
            self._session = session = await self._new_session()
            async with self._within(self._endpoint.startup_timeout, "did not start", "startupTimeout"):
                await session.open()
                await self._list(session)
                if session.current.ended.done():
                    raise session.current.ended.result()
        except BaseException as error:
            stopped = self._closed
            await self.close()
            if isinstance(error, ServerError) and self._session and not stopped:
                await self._session.learn_from_failure()
            raise
        self.transport = session.current.handshake.route
        self.pid = session.current.child.pid if session.current.child else None
        self._open = True

    async def close(self) -> None:
        """End the session and the whole process tree. That goes on even if the caller is cancelled."""
        self._open, self._closed = False, True
        await asyncio.shield(asyncio.gather(*(part.close() for part in (self._early, self._session) if part)))

    async def refresh(self) -> None:
        async with self._within(self._endpoint.startup_timeout, "did not list its tools", "startupTimeout"):
            await self._list(self._live())

    async def call(
        self, tool: str, arguments: Json, progress: Callable[[str], None] = lambda _: None
    ) -> RemoteResult:
        show = progress

        async def report(progress: float, total: float | None, message: str | None) -> None:
            count = f"{progress:.12g}/{total:.12g}" if total else "" if message else f"{progress:.12g}"
            show(f"{count} {message or ''}".strip())

        result = await self._ask(lambda client: client.call_tool(tool, arguments, progress_callback=report))
        return parse.call_result(result)

    async def get_prompt(self, name: str, arguments: Mapping[str, str]) -> list[ContentBlock]:
        return parse.prompt_blocks(await self._ask(lambda client: client.get_prompt(name, dict(arguments))))

    async def read_resource(self, uri: str) -> list[ContentBlock]:
        return parse.resource_blocks(await self._ask(lambda client: client.read_resource(uri)))

    async def _ask(self, request: "Request") -> Json:
        try:
            async with self._within(self._endpoint.timeout, "did not answer", "timeout"):
                return await self._live().send(request)
        except ServerError as error:
            if not isinstance(error, ServerGone):  # the `exited` callback reports that
                self._callbacks.log(f"A request failed: {error}")
            raise

    async def _new_session(self) -> "ReconnectingSession":
        if self._endpoint.transport == "stdio":  # first, so that it gets ready while the SDK is imported
            self._early = await self._next_child()
        await import_aside(*_SLOW_IMPORTS)
        from tui.mcp.client.reconnect import ReconnectingSession  # it brings the MCP SDK

        if self._closed:
            raise ServerGone("It was stopped.")
        return ReconnectingSession(self._endpoint, self._callbacks, self._timeouts, self._next_child)

    async def _next_child(self) -> StdioProcess:
        early, self._early = self._early, None
        return early or await StdioProcess.start(self._endpoint, self._callbacks.log)

    def _live(self) -> "ReconnectingSession":
        if not (self._session and self._open):
            raise ServerGone("It is not running.")
        return self._session

    def _exited(self, reason: str) -> None:
        if self._open:
            self._notify_exit(reason)

    @asynccontextmanager
    async def _within(self, seconds: float, failure: str, setting: str) -> AsyncIterator[None]:
        try:
            async with self._timeouts.limit(seconds):
                yield
        except TimeoutError:
            raise ServerError(
                f"It {failure} within {seconds:g} s. If it needs longer, raise {setting} in its entry."
            ) from None

    async def _list(self, session: "ReconnectingSession") -> None:
        client = session.current.client
        declared = client.server_capabilities
        self.instructions = parse.string(client.instructions)
        listed: dict[str, list[Any]] = {"tools": [], "prompts": [], "resources": [], "resourceTemplates": []}

        async def try_listing(kind: str) -> None:
            try:
                async with self._timeouts.limit(self._endpoint.startup_timeout * _EXTRAS_SHARE):
                    await session.list_into(listed[kind], kind)
            except (ServerError, TimeoutError) as error:
                self._callbacks.log(f"Could not list its {kind}: {str(error) or 'no answer.'}")

        extras = ["prompts"] if declared.prompts else []
        extras += ["resources", "resourceTemplates"] if declared.resources else []
        if declared.tools:
            await session.list_into(listed["tools"], "tools")
        elif not extras:  # it must have forgotten to declare its tools
            extras = ["tools"]
        await asyncio.gather(*map(try_listing, extras))
        await asyncio.to_thread(self._read_lists, listed)
        if skipped := len(listed["tools"]) - len(self.tools):
            self._callbacks.log(f"Tools left out, as nameless or listed twice: {skipped}.")

    def _read_lists(self, listed: dict[str, list[Any]]) -> None:
        self.tools, self.prompts = parse.tools(listed["tools"]), parse.prompts(listed["prompts"])
        self.resources = parse.resources(listed["resources"], templates=False)
        self.resources += parse.resources(listed["resourceTemplates"], templates=True)
