"""Blocking work that must not be left half done when its caller is cancelled."""

import asyncio
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


async def run_to_end(work: Callable[[], T], on_cancel: Callable[[], None] | None = None) -> T:
    """Like `asyncio.to_thread`, but a cancellation is passed on only once the work is over."""
    future = asyncio.get_running_loop().run_in_executor(None, work)
    cancelled = None
    while not future.done():
        try:
            await asyncio.wait([future])
        except asyncio.CancelledError as error:
            cancelled = error
            if on_cancel:
                on_cancel()
    if cancelled:
        raise cancelled from future.exception()
    return future.result()
