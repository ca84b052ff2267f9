"""The record of one turn: a line for each moment at which one of its calls began or ended."""

import json
from dataclasses import dataclass, field
from pathlib import Path

from tui.core.errors import UserError
from tui.core.messages import Json
from tui.system.jsonl import VERSION, Journal, encode_line, read_header
from tui.undo.file_state import Change, FileState, is_folder, load_state, parents
from tui.undo.storage.index import IndexPosition


@dataclass(frozen=True)
class Baseline:
    """The state of the files before the calls that are now running."""

    position: IndexPosition | None = None
    """Where the index holds the snapshot, if one of the whole workspace was taken."""
    files: dict[str, FileState | None] = field(default_factory=dict)
    heads: dict[str, str] = field(default_factory=dict)


class TurnLog:
    """The changes that one turn made to files, backed by an append-only file."""

    def __init__(self, journal: Journal, conversation: str, label: str) -> None:
        self.journal = journal
        self.id = journal.path.stem
        self.conversation = conversation
        self.label = label
        self.runs: dict[str, list[Change]] = {}
        """Changes by path. Consecutive agent edits are merged; a user edit in between starts a new change."""
        self.notes: list[str] = []
        self.undone: set[str] = set()
        """The paths that undo put back. Redo touches no others, such as one the user put back by hand."""
        self.baseline = Baseline()
        self.head: str | None = None
        """What HEAD was after the last call."""
        self._folders: dict[str, FileState] = {}

    @classmethod
    def create(cls, journal: Journal, conversation: str, label: str) -> "TurnLog":
        journal.append([encode_line({"version": VERSION, "conversation": conversation, "label": label})])
        return cls(journal, conversation, label)

    @classmethod
    def read(cls, journal: Journal) -> "TurnLog":
        """Raises DamagedTurn."""
        try:
            first, *lines = journal.read()
            header = read_header(journal.path, first)
            turn = cls(journal, header["conversation"], header["label"])
            for line in lines:
                turn._apply(json.loads(line))
        except (ValueError, KeyError, TypeError, AttributeError):
            raise DamagedTurn(journal.path) from None
        return turn

    @property
    def changes(self) -> dict[str, Change]:
        """What undo reverses: each path's last change, so that it never goes back past the user's edit."""
        last = {path: runs[-1] for path, runs in sorted(self.runs.items()) if runs[-1].reversible}
        # The user's version of a file can lie in a folder that the turn both made and took away.
        for folder in {p for path, change in last.items() if change.before for p in parents(path)}:
            if folder in last and folder in self._folders and not any(map(is_folder, last[folder])):
                last[folder] = Change(self._folders[folder], last[folder].after)
        return {path: change for path, change in last.items() if change.before != change.after}

    def record(
        self, changes: dict[str, Change], notes: list[str], baseline: Baseline, head: str | None
    ) -> None:
        stored = {"place": baseline.position, "files": baseline.files, "heads": baseline.heads}
        self._add({"changes": changes, "notes": notes, "watch": stored, "head": head})

    def record_saved(self, versions: dict[str, FileState]) -> None:
        """Undo has stored files that the turn left too large for a snapshot."""
        self._add({"saved": versions})

    def record_undone(self, paths: set[str]) -> None:
        if paths != self.undone:
            self._add({"undone": sorted(paths)})

    def _add(self, record: Json) -> None:
        self.journal.append([encode_line(record)])
        self._apply(record)

    def _apply(self, record: Json) -> None:
        if "undone" in record:
            self.undone = set(record["undone"])
            return
        if "saved" in record:
            for path, version in record["saved"].items():
                self.runs[path][-1] = self.runs[path][-1]._replace(after=load_state(version))
            return
        for path, versions in record["changes"].items():
            before, after = map(load_state, versions)
            if before and is_folder(before) and not before.gap:
                self._folders[path] = before
            runs = self.runs.setdefault(path, [])
            if runs and runs[-1].after == before:
                before = runs.pop().before
            runs.append(Change(before, after))
        self.notes += [note for note in record["notes"] if note not in self.notes]
        baseline, self.head = record["watch"], record["head"]
        files = {path: load_state(version) for path, version in baseline["files"].items()}
        self.baseline = Baseline(baseline["place"] and tuple(baseline["place"]), files, baseline["heads"])


class DamagedTurn(UserError):
    """A turn's log is missing or cannot be read."""

    def __init__(self, path: Path) -> None:
        super().__init__(f"{path} is missing or damaged, so that turn cannot be undone or redone")
