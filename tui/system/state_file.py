"""A small versioned JSON file of ours, which several instances can change without losing an update."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from tui.core.errors import UserError
from tui.system.app_dirs import make_private
from tui.system.files import read_bytes, write_atomically
from tui.system.jsonl import read_header

if TYPE_CHECKING:
    from tui.core.messages import Json

_VERSION = 1
_LIMIT = 200_000_000


@contextmanager
def locked_for_saving(path: Path, lock: Path) -> Iterator[None]:
    """Hold `lock` while `path` is read, changed and written. An OSError inside becomes a UserError."""
    from filelock import FileLock  # slow to import, and the first paint only reads

    try:
        make_private(lock.parent)
        with FileLock(lock, timeout=10, mode=0o600):
            yield
    except OSError as error:
        raise UserError(f"Could not save {path}: {error.strerror or error}.") from None


class StateFile:
    """A versioned JSON file in which gbs-tui keeps some state."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def read(self) -> "Json":
        """The stored fields, without `version`; none if there is no file. Raises UserError."""
        try:
            data = read_header(self.path, read_bytes(self.path, _LIMIT), _VERSION)
        except FileNotFoundError:
            return {}
        except ValueError:
            raise self.damaged() from None
        del data["version"]
        return data

    @contextmanager
    def edit(self) -> Iterator["Json"]:
        """Change the fields in place, under a lock. Raises UserError."""
        with locked_for_saving(self.path, Path(f"{self.path}.lock")):
            data = self.read()
            yield data
            text = json.dumps({"version": _VERSION, **data}, indent=1)
            write_atomically(self.path, text.encode(), new_mode=0o600)

    def delete(self) -> None:
        """Raises UserError."""
        try:
            self.path.unlink(missing_ok=True)
        except OSError as error:
            raise UserError(f"Could not delete {self.path}: {error.strerror or error}.") from None

    def damaged(self) -> UserError:
        return UserError(f"{self.path} is damaged. Mend it, or delete it to forget what it held.")
