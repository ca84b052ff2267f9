"""Undo and redo: choosing the turn, planning, restoring, and leaving a note for the model. Needs the lock."""

import contextlib
from collections.abc import Collection

from tui.core.errors import UserError
from tui.text.sanitize import encodable
from tui.undo import summary
from tui.undo.file_state import Change, FileState, capture, is_folder, parents
from tui.undo.plan import Direction, PlannedFile, UndoOutcome, UndoPlan
from tui.undo.restore import CHANGED, NOT_EMPTY, SAVE_LIMIT, Restore, find_ready, matches
from tui.undo.snapshot import user_git
from tui.undo.storage import blobs
from tui.undo.storage.store import SnapshotStore
from tui.undo.storage.turn_log import TurnLog

_STACKS = {"undo": ("done", "undone"), "redo": ("undone", "done")}
_MOST_NOTES = 10
_NOT_SAVED = f"not readable or over {SAVE_LIMIT >> 20} MB, so redo could not return it"


class UndoRedo:
    """Plans and carries out the undo or redo of the latest turn. Blocking."""

    def __init__(self, store: SnapshotStore) -> None:
        self._store = store
        self._workspace = store.workspace

    def diff(self) -> str:
        if not (id := self._next("undo")):
            return ""
        with self._store.open_turn(id) as turn:
            return summary.diff(self._store.git, turn)

    def plan(self, direction: Direction) -> UndoPlan:
        running = bool(self._store.unfinished()[0])
        if not (id := self._next(direction)):
            raise UserError(f"Nothing to {direction}{' while the turn is running' if running else ''}.")
        with self._store.open_turn(id) as turn:
            changes = _changes(turn, direction)
        ready, blocked = find_ready(self._workspace, changes)
        listed = _listed(changes, ready | blocked.keys())
        files = []
        for (path, change), lines in zip(listed, summary.count_lines(self._store.git, listed), strict=True):
            name = summary.shown_as(path, change)
            files.append(PlannedFile(name, change.effect, *lines, conflict=path in blocked))
        notes = self._limits(turn) if direction == "undo" else []
        if running:
            notes.append("A turn is still running in this workspace. This is not that one.")
        return UndoPlan(direction, turn.label, tuple(files), tuple(notes), turn.id)

    def apply(self, plan: UndoPlan, keep: Collection[str], conversation: str) -> UndoOutcome:
        """`conversation` is told of it, as well as the one that the turn belongs to."""
        if self._next(plan.direction) != plan.turn:
            raise UserError(f"The turns have changed since that list was made. Run {plan.direction} again.")
        with self._store.open_turn(plan.turn) as turn:
            changes = _changes(turn, plan.direction)
            asked = {path.rstrip("/") for path in keep}
            kept = {path for path in changes if path in asked or not asked.isdisjoint(parents(path))}
            restore, blocked = self._restore(turn, plan, kept)

        causes = blocked | restore.failed
        names = {p: summary.shown_as(p, c) for p, c in _listed(changes, restore.done | kept | causes.keys())}
        restored = tuple(encodable(name) for path, name in names.items() if path in restore.done)
        left = tuple(encodable(name) for path, name in names.items() if path not in restore.done)
        notes = [
            f"Left {summary.some(n for p, n in names.items() if causes.get(p) == cause)} alone: {cause}."
            for cause in sorted({causes[path] for path in names if path in causes})
        ]
        again = f"{plan.opposite} and then {plan.direction}"
        if failed := any(cause not in (CHANGED, NOT_EMPTY) for cause in restore.failed.values()):
            notes.append(f"To try again once that is mended, {again}.")
        elif CHANGED in causes.values():
            notes.append(f"To try again once you have taken your own changes out, {again}.")
        if restored:
            try:
                self._note_for_model({turn.conversation, conversation} - {""}, plan, restored, left)
            except UserError as problem:
                notes.append(f"The model will not be told of this. {problem}")
        return UndoOutcome(restored, left, tuple(notes), failed)

    def _restore(self, turn: TurnLog, plan: UndoPlan, kept: set[str]) -> tuple[Restore, dict[str, str]]:
        """Gives what was tried, and why other paths were not."""
        undoing = plan.direction == "undo"
        # What the list showed as left alone stays so, even if it has changed back since.
        conflicts = {file.path.rstrip("/") for file in plan.files if file.conflict}
        unsaved = self._save_large(turn, kept | conflicts) if undoing else {}
        changes = {path: c for path, c in _changes(turn, plan.direction).items() if path not in kept}
        ready, blocked = find_ready(self._workspace, changes)
        blocked = dict.fromkeys(conflicts & ready, CHANGED) | blocked | unsaved
        ready -= blocked.keys()

        # The records change first. If that fails nothing is touched, and after a crash in mid-restore
        # the opposite command finds each file at one of its two versions and makes the turn whole again.
        turn.record_undone(turn.undone | ready)
        source, target = _STACKS[plan.direction]
        with self._store.order.edit() as order:
            order.setdefault(target, []).append(order[source].pop())
        with blobs.reading(self._store.git) as read:
            restore = Restore(self._workspace, read)
            restore.run({path: change for path, change in changes.items() if path not in blocked}, ready)
        with contextlib.suppress(OSError):  # the files are restored, and these only refine the records
            # Content that redo could not return stays on offer: it may be the user's, saved during a call.
            stuck = blocked.keys() | restore.failed.keys() | kept
            owed = {p for p, (_, after) in turn.changes.items() if p in stuck and after and after.data}
            turn.record_undone(turn.undone | restore.done if undoing else turn.undone & owed)
            if blobs.MISSING in restore.failed.values():
                self._store.index.rewrite({})  # the next snapshot then stores every file again
        return restore, blocked

    def _next(self, direction: Direction) -> str:
        stack: list[str] = self._store.order.read().get(_STACKS[direction][0], [])
        return stack[-1] if stack else ""

    def _limits(self, turn: TurnLog) -> list[str]:
        notes = [*turn.notes, *summary.gaps(turn, routine=True)]
        earlier = ((path, change) for path, runs in turn.runs.items() for change in runs[:-1])
        if shared := summary.some({path for path, c in earlier if c.reversible and c.before != c.after}):
            notes.append(f"You changed {shared} between calls. Undo goes back only to your version.")
        top = user_git.enclosing(self._workspace)
        if top and turn.head not in (None, user_git.head(top)):
            notes.append("HEAD has moved since the turn. Undo restores files, not commits or branches.")
        return notes

    def _save_large(self, turn: TurnLog, spared: Collection[str]) -> dict[str, str]:
        """Store the files that undo would replace and no snapshot holds. Says why any could not be."""
        saved: dict[str, FileState] = {}
        unsaved = {}
        with blobs.writing(self._store.git) as keep:
            for path, (_, after) in turn.changes.items():
                if path not in spared and after and after.gap and matches(self._workspace, path, after):
                    version = capture(self._workspace, path, keep, SAVE_LIMIT)
                    if version and not version.gap and not is_folder(version):
                        saved[path] = version
                    else:
                        unsaved[path] = _NOT_SAVED
        if saved:
            turn.record_saved(saved)
        return unsaved

    def _note_for_model(
        self, conversations: set[str], plan: UndoPlan, restored: Collection[str], left: Collection[str]
    ) -> None:
        verb = "undid" if plan.direction == "undo" else "redid"
        text = f'The user {verb} the changes made for "{plan.label}" to: {summary.some(restored, 10)}.'
        if left:
            text += f" Left as they were: {summary.some(left)}."
        with self._store.order.edit() as order:
            notes = order.setdefault("notes", {})
            for id in conversations:
                notes[id] = [*notes.get(id, []), text][-_MOST_NOTES:]


def _changes(turn: TurnLog, direction: Direction) -> dict[str, Change]:
    """From how the files should be now to how they are to become."""
    if direction == "redo":
        return {path: change for path, change in turn.changes.items() if path in turn.undone}
    return {path: Change(after, before) for path, (before, after) in turn.changes.items()}


def _listed(changes: dict[str, Change], paths: Collection[str]) -> list[tuple[str, Change]]:
    return summary.worth_listing([(path, change) for path, change in changes.items() if path in paths])
