"""A small versioned JSON file of ours, which several instances can change without losing an update."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tui.core.errors import UserError
from tui.core.messages import Json
from tui.system.app_dirs import make_private
from tui.system.files import read_bytes, write_atomically

_LIMIT = 200_000_000


class StateFile:
    def __init__(self, path: Path, version: int = 1) -> None:
        self.path = path
        self._version = version

    def read(self) -> Json:
        """The stored fields, without `version`; none if there is no file. Raises UserError."""
        try:
            data = json.loads(read_bytes(self.path, _LIMIT))
        except FileNotFoundError:
            return {}
        except ValueError:
            data = None
        if not isinstance(data, dict) or not isinstance(data.get("version"), int):
            raise UserError(f"{self.path} is damaged. Mend it, or delete it to forget what it held.")
        if data.pop("version") > self._version:
            raise UserError(f"{self.path} was written by a newer gbs-tui. Upgrade to use it.")
        return data

    @contextmanager
    def edit(self) -> Iterator[Json]:
        """Change the fields in place, under a lock. Raises UserError."""
        from filelock import FileLock  # only writers pay for the import

        try:
            make_private(self.path.parent)
            with FileLock(f"{self.path}.lock", timeout=10, mode=0o600):
                data = self.read()
                yield data
                text = json.dumps({"version": self._version, **data}, indent=1)
                write_atomically(self.path, text.encode(), new_mode=0o600)
        except OSError as error:
            raise UserError(f"Could not save {self.path}: {error.strerror or error}.") from None
