"""Timeouts that measure the server, and so stand still while the user fills in a form."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager


class PausableTimeout:
    """Timeouts that stand still while the user fills in a form.

    There is one for a whole server, since before 2026-07-28 a form does not say which call it belongs to.
    """

    def __init__(self) -> None:
        self._left: dict[asyncio.Timeout, float] = {}  # seconds, as of the last pause
        self._pauses = 0

    @asynccontextmanager
    async def limit(self, seconds: float) -> AsyncIterator[None]:
        """Raises TimeoutError."""
        async with asyncio.timeout(None if self._pauses else seconds) as timeout:
            self._left[timeout] = seconds
            try:
                yield
            finally:
                del self._left[timeout]

    @contextmanager
    def paused(self) -> Iterator[None]:
        loop = asyncio.get_running_loop()
        self._pauses += 1
        for timeout in self._left:
            if (deadline := timeout.when()) is not None and not timeout.expired():
                self._left[timeout] = deadline - loop.time()
                timeout.reschedule(None)
        try:
            yield
        finally:
            self._pauses -= 1
            for timeout, seconds in self._left.items():
                if not self._pauses and not timeout.expired():
                    timeout.reschedule(loop.time() + seconds)
