"""Finding the new text that a confined program has put in protected files, and taking it back.

No mount can keep a program from creating such a file, and git must be able to replace those that exist.
"""

import contextlib
import os
import shutil
import stat
import tempfile
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from tui.sandbox import git
from tui.sandbox.history import KnownText
from tui.sandbox.protected_text import Baseline, Content, read_protected, write_protected
from tui.sandbox.survey import Findings
from tui.system.app_dirs import abbreviate, make_private, workspace_folder
from tui.system.git_head import target_of


class Edit(NamedTuple):
    """A change to a protected file. None means that there is no such file."""

    path: Path
    before: Content | None
    after: Content | None
    in_git: bool = False
    """The file is a git directory's, so git would run what it names without a word."""


def take_baseline(found: Findings, fixed: Collection[Path], *, editable: bool) -> Baseline:
    """A link can always be changed, and otherwise the `fixed` paths cannot."""
    baseline = Baseline({}, set())
    for path in found.protected:
        if (path.is_symlink() or (editable and path not in fixed)) and (
            files := read_protected(path)
        ) is not None:
            baseline.files |= files
        else:
            baseline.frozen.add(path)
    baseline.frozen.update(found.closed)
    return baseline


class Guard:
    """Compares the protected files with what they were when one program started."""

    def __init__(
        self, workspace: Path, baseline: Baseline, look: Callable[[], Findings], known: KnownText
    ) -> None:
        self.baseline = baseline
        self._workspace = workspace
        self._look = look
        self._known = known
        self.head = known.head
        """The commit that was checked out at the baseline."""
        self._aside: Path | None = None

    def accept(self, only: Sequence[Path] = ()) -> None:
        """Take the files, or `only` these, as they are now for the user's own."""
        found = self._look()
        self.baseline.frozen.update(found.closed)
        now = self._read(found)
        if only:
            others = {path: content for path, content in self.baseline.files.items() if path not in only}
            now = others | {path: now[path] for path in only if path in now}
        self.baseline.files = now

    def edits(self, *, beside_user: bool = False) -> list[Edit]:
        """The changes that bring text which the user has not had before. Blocks."""
        found, opened = self._look(), set(self.baseline.frozen)
        while closed := set(found.closed) - opened:
            opened |= closed
            for folder in closed:
                _open_up(folder.parent)
                _open_up(folder)
            found = self._look()
        before, after = self.baseline.files, self._read(found)
        self._known.note_tips(by_user=beside_user)
        changed = sorted(path for path in before.keys() | after.keys() if before.get(path) != after.get(path))
        folders = set(found.git_folders)
        edits = [
            Edit(p, before.get(p), after.get(p), ".git" in p.parts or not folders.isdisjoint(p.parents))
            for p in changed
        ]
        arrived = {(edit.path.name, edit.after) for edit in edits}

        def is_known(edit: Edit) -> bool:
            if edit.in_git:
                return _is_gits_routine(edit, found)
            if not edit.after:
                moved = (edit.path.name, edit.before) in arrived
                return moved or self._known.explains_deletion(edit.path, self.head)
            old = edit.before and edit.before.data
            return edit.after.data is not None and self._known.holds(edit.path, old or b"", edit.after.data)

        return [edit for edit in edits if not is_known(edit)]

    def put_back(self, edits: Sequence[Edit]) -> str:
        """Gives a sentence that names what was put back. Nothing is deleted. Blocks."""
        self._aside, done, stuck = None, [], []
        edited = {edit.path for edit in edits}
        for edit in edits:
            try:
                if edit.before and edit.before.data is None:
                    raise OSError(0, "it was too large to keep")
                self._set_aside(edit.path)
                # A folder that has grown too large to compare goes aside whole, with the user's files in it.
                for path, content in self.baseline.files.items():
                    if edit.path in path.parents and path not in edited and content.data is not None:
                        write_protected(path, content)
                if former := edit.before or _usable_config(edit):
                    write_protected(edit.path, former)
                else:
                    self._remove_emptied(edit.path.parent)
                done.append(edit.path)
            except OSError as error:
                stuck.append(f"{self.name(edit.path)} could not be put back ({error.strerror}): check it.")
        kept = f" What was there is in {abbreviate(self._aside)}." if self._aside else ""
        return " ".join([f"Protected, so put back: {self.names(done)}.{kept}", *stuck] if done else stuck)

    def name(self, path: Path) -> str:
        return str(path.relative_to(self._workspace) if path.is_relative_to(self._workspace) else path)

    def names(self, paths: Sequence[Path]) -> str:
        return ", ".join(map(self.name, paths[:20])) + (", …" if len(paths) > 20 else "")

    def _read(self, found: Findings) -> dict[Path, Content]:
        files: dict[Path, Content] = {}
        frozen = self.baseline.frozen
        # A file stays protected for this program, even if the link that made it so has gone.
        tops = dict.fromkeys([*found.protected, *self.baseline.files])
        for path in (path for path in tops if path not in files and frozen.isdisjoint([path, *path.parents])):
            contents = read_protected(path, frozen)
            files |= {path: Content(0, None)} if contents is None else contents
        return files

    def _set_aside(self, path: Path) -> None:
        if os.path.realpath(path.parent) != str(path.parent):
            raise OSError(0, "its folder has become a link")
        if os.path.lexists(path):
            if not self._aside:
                parent = make_private(workspace_folder(self._workspace) / "put-back")
                self._aside = Path(tempfile.mkdtemp(prefix="", dir=parent))
            target = self._aside / self.name(path).lstrip("/")
            make_private(target.parent)
            _open_up(path.parent)
            _open_up(path)
            shutil.move(path, target)

    def _remove_emptied(self, folder: Path) -> None:
        """A protected folder that held only what was put back goes too."""
        protected = self._look().protected
        with contextlib.suppress(OSError):
            while any(folder.is_relative_to(top) for top in protected):
                folder.rmdir()
                folder = folder.parent


def _is_gits_routine(edit: Edit, found: Findings) -> bool:
    """Whether it is what git writes for a new repository, work tree or branch, or a repository's removal."""
    path, before, after, _ = edit
    if not after:
        return not path.parent.exists()
    if after.data is None or not stat.S_ISREG(after.mode):
        return False
    if path.name == "config" and path.parent in found.git_folders:
        return git.is_harmless_change(os.fsdecode((before and before.data) or b""), os.fsdecode(after.data))
    of_worktree = path.name == "commondir" and path.parents[1].name == "worktrees"
    return (of_worktree or path.name == ".git") and target_of(path) in found.git_folders


def _usable_config(edit: Edit) -> Content | None:
    """A new repository keeps the settings that run nothing, so that it still works."""
    if edit.in_git and edit.path.name == "config" and edit.after and edit.after.data:
        harmless = git.harmless_settings(os.fsdecode(edit.after.data))
        return Content(stat.S_IFREG | 0o644, os.fsencode(harmless))
    return None


def _open_up(folder: Path) -> None:
    """The program may have taken away the rights to a folder, to keep what it put there."""
    with contextlib.suppress(OSError):
        if stat.S_ISDIR(mode := folder.lstat().st_mode) and ~mode & stat.S_IRWXU:
            folder.chmod(mode | stat.S_IRWXU)
