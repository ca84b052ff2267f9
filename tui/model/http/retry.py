"""The back-off between the attempts of a request."""

import asyncio
import math
import time

from tui.core.events import Emit, activity
from tui.model.errors import RequestFailure

DELAYS = (0.5, 1.0, 2.0, 4.0, 8.0)
PATIENCE = 1800.0
"""Seconds to wait for a server: a large model can take many minutes to load, or to read a prompt."""
_LONGEST_RETRY_AFTER = 120.0


class Backoff:
    """The retry policy of one request: whether to try again, and how long to wait first."""

    def __init__(self, emit: Emit, *, restartable: bool) -> None:
        self._emit = emit
        self._restartable = restartable
        self._retries = 0
        self._started = time.monotonic()

    async def wait(self, failure: RequestFailure) -> bool:
        """Wait until it is time to try again. False, at once, if that is no use."""
        if failure.loading and time.monotonic() - self._started < PATIENCE:
            with activity(self._emit, "The server is loading the model"):
                await asyncio.sleep(DELAYS[1])
            return True
        # A server that was there a moment ago and now refuses connections is probably restarting.
        returning = self._restartable or self._retries > 0
        hopeful = failure.transient or (failure.kind == "unreachable" and returning)
        if not hopeful or self._retries == len(DELAYS) or (failure.retry_after or 0) > _LONGEST_RETRY_AFTER:
            return False
        delay = DELAYS[self._retries] if failure.retry_after is None else failure.retry_after
        self._retries += 1
        status = f" ({failure.status})" if failure.status else ""
        text = f"{failure.headline}{status}. Retry {self._retries} of {len(DELAYS)} in {math.ceil(delay)} s"
        with activity(self._emit, text):
            await asyncio.sleep(delay)
        return True
