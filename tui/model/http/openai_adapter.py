"""Chat requests through the `openai` package, without its retries, its parsing or its variables."""

import contextlib
from collections.abc import AsyncIterator
from urllib.parse import parse_qsl

import httpx2
import openai

from tui import __version__
from tui.core.messages import Json
from tui.model.base_url import BaseUrl


class _Plain(openai.AsyncOpenAI):
    """The SDK fills headers from OPENAI_* variables, which are no business of another server's."""

    @property
    def default_headers(self) -> dict[str, str | openai.Omit]:
        return {"Content-Type": "application/json", "User-Agent": f"gbs-tui/{__version__}"}


class OpenAIAdapter:
    """Posts chat requests through the `openai` package, and returns the raw responses."""

    def __init__(self, http: httpx2.AsyncClient, address: BaseUrl, key: str, read_environment: bool) -> None:
        self._client = (openai.AsyncOpenAI if read_environment else _Plain)(
            base_url=address.parts._replace(query="").geturl(),
            default_query=dict(parse_qsl(address.parts.query)),
            api_key=key,
            admin_api_key="",
            http_client=http,
            max_retries=0,
        )
        self._headers: dict[str, str | openai.Omit] = {
            "Authorization": f"Bearer {key}" if key else openai.omit,
            "Accept": "text/event-stream, application/json",
        }

    @contextlib.asynccontextmanager
    async def post(self, body: Json, timeout: httpx2.Timeout) -> AsyncIterator[httpx2.Response]:
        """The response whatever its status, with an error's body read. Raises httpx2's errors."""
        async with contextlib.AsyncExitStack() as stack:
            try:
                # The typed `chat.completions` is slow to import, and checks each value of the messages.
                stream = await self._client.post(
                    "/chat/completions",
                    cast_to=object,
                    body=body,
                    options={"headers": self._headers, "timeout": timeout},
                    stream=True,
                    stream_cls=openai.AsyncStream[object],
                )
                response = (await stack.enter_async_context(stream)).response
            except openai.APIStatusError as error:
                response = error.response
            except openai.APIConnectionError as error:
                failure = error.__cause__ or httpx2.ReadError(error.message)
                raise failure from failure.__cause__
            yield response
