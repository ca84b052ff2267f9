"""Append-only JSON Lines files that survive a crash or a full disk, and the locks that guard them."""

import contextlib
import json
import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from tui.core.errors import UserError
from tui.system.app_dirs import make_private

if TYPE_CHECKING:
    from tui.core.messages import Json

VERSION = 1

if sys.platform == "win32":
    import msvcrt

    def try_lock(descriptor: int) -> bool:
        # Windows locks keep readers out, so take a byte beyond any content. `filelock` takes the first.
        os.lseek(descriptor, 2**31 - 2, os.SEEK_SET)
        try:
            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        except OSError:
            return False
        return True

else:
    import fcntl

    def try_lock(descriptor: int) -> bool:
        """Take a lock that ends when the descriptor is closed or the process dies."""
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True


def encode_line(record: "Json") -> bytes:
    # `backslashreplace` writes a lone surrogate as the JSON escape that reads back as it.
    text = json.dumps(record, ensure_ascii=False, separators=(",", ":"))
    return text.encode("utf-8", "backslashreplace") + b"\n"


def read_header(path: Path, line: bytes, newest: int = VERSION) -> "Json":
    """A file's first line. Raises ValueError if it is no header, and UserError if it is a later format's."""
    header = json.loads(line)
    if not isinstance(header, dict) or not isinstance(header.get("version"), int):
        raise ValueError("no version")
    if header["version"] > newest:
        raise UserError(f"{path} was written by a newer gbs-tui. Upgrade to use it.")
    return header


class Journal:
    """An open file of lines. `size` is where the last whole line ends; what follows it is written over."""

    def __init__(self, path: Path, *, create: bool = False) -> None:
        if create:
            make_private(path.parent)
        flags = os.O_RDWR | (os.O_CREAT if create else 0) | getattr(os, "O_BINARY", 0)
        self._file = open(os.open(path, flags, 0o600), "r+b", buffering=0)  # noqa: SIM115 - see close()
        self.path = path
        self.size = 0

    def try_lock(self) -> bool:
        return try_lock(self._file.fileno())

    def read(self) -> list[bytes]:
        """The whole lines from `size` on, whichever line ends an editor has given them."""
        self._file.seek(self.size)
        data = self._file.readall()
        lines = data.splitlines()
        torn = lines.pop() if lines and not data.endswith((b"\n", b"\r")) else b""
        self.size += len(data) - len(torn)
        return lines

    def append(self, lines: Iterable[bytes]) -> None:
        """Add all of the lines or, raising OSError, none."""
        data = memoryview(b"".join(lines))
        if self._file.seek(0, os.SEEK_END) != self.size:
            self._file.truncate(self.size)
            self._file.seek(self.size)
        try:
            written = 0
            while written < len(data):
                written += self._file.write(data[written:])
        except OSError:
            with contextlib.suppress(OSError):
                self._file.truncate(self.size)
            raise
        self.size += written

    def overwrite_start(self, data: bytes) -> None:
        self._file.seek(0)
        self._file.write(data)

    def close(self) -> None:
        self._file.close()
