"""Importing a large library while the screen stays live."""

import asyncio
import gc
import importlib
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

_lock = threading.Lock()  # two threads that import overlapping packages can each see the other's half done
_importer = ThreadPoolExecutor(1)  # or those that wait for one import would fill the shared pool


def import_now(*modules: str) -> None:
    """Blocking."""
    with _lock:
        new = any(module not in sys.modules for module in modules)
        # A full collection stalls every thread, and the thousands of classes being defined live for good.
        collecting = gc.isenabled()
        gc.disable()
        try:
            for module in modules:
                importlib.import_module(module)
            if new:
                gc.freeze()
        finally:
            if collecting:
                gc.enable()


async def import_aside(*modules: str) -> None:
    await asyncio.wrap_future(_importer.submit(import_now, *modules))
