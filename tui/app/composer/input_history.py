"""What the user has sent in a workspace, across runs, and the walk back through it."""

from pathlib import Path

from tui.system.app_dirs import workspace_folder
from tui.system.state_file import StateFile
from tui.text.sanitize import clean

_MOST_ENTRIES = 500
_MOST_CHARACTERS = 1_000_000


def _entries(stored: object) -> list[str]:
    return [clean(entry) for entry in stored if isinstance(entry, str)] if isinstance(stored, list) else []


def _with(entries: list[str], text: str) -> list[str]:
    """Newest last and each only once. The oldest go when there are too many."""
    kept: list[str] = []
    room = _MOST_CHARACTERS
    for entry in [text, *(entry for entry in reversed(entries) if entry != text)]:
        if len(entry) <= room and len(kept) < _MOST_ENTRIES:
            kept.append(entry)
            room -= len(entry)
    return kept[::-1]


class InputHistory:
    """The messages sent earlier in this workspace, to be recalled with the arrow keys."""

    def __init__(self, workspace: Path) -> None:
        self._file = StateFile(workspace_folder(workspace) / "prompts.json")
        self._entries: list[str] | None = None
        self._walk: list[str] = []
        """The entries and then the draft, as the user has edited them on the way."""
        self._index = 0

    def load(self) -> None:
        """Read the file, once. Raises UserError, and then goes on with this run's messages alone."""
        if self._entries is None:
            self._entries = []
            self._entries = _entries(self._file.read().get("prompts"))

    def remember(self, text: str) -> None:
        self._entries = _with(self._entries or [], text)
        self.leave()

    def save(self, text: str) -> None:
        """Blocking. Keeps what other instances have added. Raises UserError."""
        with self._file.edit() as stored:
            stored["prompts"] = _with(_entries(stored.get("prompts")), text)

    def step(self, direction: int, draft: str) -> str | None:
        """The older (-1) or newer (1) entry, if any. The draft is there again at the newer end."""
        if not self._walk:
            self._walk = [*(self._entries or []), draft]
            self._index = len(self._walk) - 1
        if not 0 <= self._index + direction < len(self._walk):
            return None
        self._walk[self._index] = draft
        self._index += direction
        return self._walk[self._index]

    def leave(self) -> None:
        self._walk = []
