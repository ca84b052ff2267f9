"""Reading files that may be anything, and writing them so that a crash leaves the old or the new."""

import codecs
import contextlib
import errno
import os
import stat
from pathlib import Path

from tui.core.errors import UserError

CONFIG_LIMIT = 1_000_000
_BYTES_AS_LETTERS = "cp1252"

# UTF-32 comes first, as its little-endian BOM starts with UTF-16's.
_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
    (codecs.BOM_UTF8, "utf-8"),
)


class Unreadable(UserError):
    """A file exists but cannot be read, or is too large or not a regular file."""

    def __init__(self, path: Path, cause: str, line: int = 0) -> None:
        super().__init__(placed(path, line, cause))
        self.cause, self.line = cause, line


def placed(file: Path | str, line: int, cause: str) -> str:
    """A fault after its file, and its line unless that is 0."""
    return f"{file}, line {line}: {cause}" if line else f"{file}: {cause}"


def real_path(path: Path) -> Path:
    """With its links resolved, unless one cannot be read, as `/proc/1/exe` is not by an ordinary user."""
    try:
        return Path(os.path.realpath(path))
    except OSError:
        return Path(os.path.abspath(path))


def read_bytes(path: Path, limit: int = CONFIG_LIMIT) -> bytes:
    """Read a regular file, never blocking on a pipe or device. Raises FileNotFoundError or Unreadable."""
    try:
        info = path.stat()
        if not stat.S_ISREG(info.st_mode):
            raise Unreadable(path, "it is not a regular file")
        if info.st_size <= limit:
            with open(_open_without_waiting(path), "rb") as file:
                # Asking for `limit` bytes outright would allocate that many for every small file.
                data = file.read(info.st_size + 1)
                if len(data) > info.st_size:
                    data += file.read(limit + 1 - len(data))
            if len(data) <= limit:
                return data
    except (FileNotFoundError, NotADirectoryError):
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(path)) from None
    except OSError as error:
        raise Unreadable(path, f"it cannot be read ({error.strerror})") from None
    raise Unreadable(path, f"it is larger than {limit / 1e6:g} MB")


def read_start(path: Path, count: int) -> bytes:
    """At most `count` bytes, never blocking on a pipe or device. Raises OSError."""
    with open(_open_without_waiting(path), "rb", buffering=0) as file:
        return file.read(count) or b""


def _open_without_waiting(path: Path) -> int:
    return os.open(path, os.O_RDONLY | getattr(os, "O_NONBLOCK", 0))


def find_bom(data: bytes) -> tuple[bytes, str]:
    """The byte order mark that `data` starts with and the encoding that it names, or no bytes and UTF-8."""
    return next((known for known in _BOMS if data.startswith(known[0])), (b"", "utf-8"))


def decode(data: bytes) -> str:
    """Text as editors save it: UTF-8, UTF-16 or UTF-32. Line ends become LF.

    In any other encoding each byte becomes its Windows-1252 letter, which may be the wrong one. So show
    such text `with_encoding_note`, and save it with `encode_like`.
    """
    bom, encoding = _encoding(data)
    text = data[len(bom) :].decode(encoding or _BYTES_AS_LETTERS, errors="replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def with_encoding_note(text: str, data: bytes) -> str:
    """Text decoded from `data`, for the model, with a warning if its letters may be wrong."""
    if text.isascii() or _encoding(data)[1]:
        return text
    return f"{text.rstrip()}\n[Not UTF-8: letters other than ASCII may be shown wrong.]"


def encode_like(text: str, old: bytes, path: Path) -> bytes:
    """Changed text as UTF-8 with the old line ends, or with the old bytes if their encoding is unknown."""
    text = text.replace("\n", "\r\n" if b"\r" in old else "\n")
    try:
        return text.encode("utf-8" if _encoding(old)[1] else _BYTES_AS_LETTERS)
    except UnicodeEncodeError:
        raise UserError(f"{path} is not UTF-8, and this change could garble it. Save it as UTF-8.") from None


def _encoding(data: bytes) -> tuple[bytes, str]:
    """The byte order mark, and the encoding if it is known."""
    bom, encoding = find_bom(data)
    if bom:
        return bom, encoding
    if len(data) >= 4 and (data[0] == data[2] == 0) != (data[1] == data[3] == 0):
        return b"", "utf-16-be" if data[0] == 0 else "utf-16-le"
    try:
        data.decode()
    except UnicodeDecodeError:
        return b"", ""
    return b"", "utf-8"


def read_text(path: Path, limit: int = CONFIG_LIMIT) -> str:
    return decode(read_bytes(path, limit))


def temporary_beside(target: Path) -> Path:
    """A fresh name in the same folder, from which a rename to `target` is atomic."""
    return target.with_name(f".gbs-{os.urandom(6).hex()}.tmp")


def write_atomically(path: Path, data: bytes, new_mode: int = 0o666) -> None:
    """Replace a file's content, through links, keeping its mode. A new file gets `new_mode` less umask."""
    target = Path(os.path.realpath(path))
    temporary = temporary_beside(target)
    try:
        old = target.stat()
    except FileNotFoundError:
        old = None
    try:
        with open(
            temporary, "xb", opener=lambda p, flags: os.open(p, flags, 0o600 if old else new_mode)
        ) as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if old:
            with contextlib.suppress(OSError, AttributeError):
                os.chown(temporary, old.st_uid, old.st_gid)
            os.chmod(temporary, stat.S_IMODE(old.st_mode))
        os.replace(temporary, target)
    except BaseException:
        temporary.unlink(missing_ok=True)
        raise
