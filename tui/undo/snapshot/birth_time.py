"""When a file was created. A rename keeps that time and no program can set it, unlike the others."""

import ctypes
import functools
import os
import struct
import sys
from typing import Any

# From statx(2), which Python does not wrap. The structure is the same on every architecture.
_AT_FDCWD, _AT_SYMLINK_NOFOLLOW, _STATX_BTIME = -100, 0x100, 0x800
_MASK_AND_BTIME = struct.Struct("=I76xqI164x")


def birth_time(path: str) -> int | None:
    """In nanoseconds. None if the path is gone, or the system or the file system does not tell."""
    if statx := _statx():
        buffer = ctypes.create_string_buffer(_MASK_AND_BTIME.size)
        failed = statx(_AT_FDCWD, os.fsencode(path), _AT_SYMLINK_NOFOLLOW, _STATX_BTIME, buffer)
        mask, seconds, nanoseconds = _MASK_AND_BTIME.unpack(buffer)
        return None if failed or not mask & _STATX_BTIME else seconds * 10**9 + nanoseconds or None
    try:
        return max(int(getattr(os.lstat(path), "st_birthtime", 0) * 10**9), 0) or None
    except OSError:
        return None


@functools.cache
def _statx() -> Any:
    return getattr(ctypes.CDLL(None), "statx", None) if sys.platform == "linux" else None
