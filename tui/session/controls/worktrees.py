"""Git worktrees for tasks side by side: making or finding one, and what becomes of it at the end."""

import contextlib
import os
import shlex
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from filelock import FileLock, Timeout

from tui.core.errors import UsageError, UserError
from tui.session.options import Options
from tui.system.app_dirs import abbreviate, make_private, workspace_folder
from tui.system.checkout import in_checkout, same_repository, worktree_record
from tui.system.git_head import branch, enclosing
from tui.system.programs import find_program
from tui.system.read_git import without_programs
from tui.text.sanitize import one_line, plural


@dataclass(frozen=True)
class Worktree:
    """The worktree `name` of a checkout, which may not exist yet."""

    checkout: Path
    name: str
    below: Path
    """The workspace's path, relative to the repository's root."""

    @classmethod
    def named(cls, workspace: Path, name: str) -> "Worktree":
        """Raises UsageError if there can be none of that name."""
        checkout, below = _checkout_of(workspace)
        if name.startswith("-") or name in ("HEAD", "@") or not _is_branch_name(checkout, name):
            raise UsageError(
                f"“{one_line(name, 60)}” cannot name a git branch. Use a name such as fix-login."
            )
        return cls(checkout, name, below)

    @property
    def top(self) -> Path:
        # Beside the checkout: inside it, the checkout's own searches, tests and undo would meet the copy.
        return Path(os.path.realpath(f"{self.checkout}.worktrees"), self.name)

    @property
    def workspace(self) -> Path:
        return self.top / self.below

    @property
    def exists(self) -> bool:
        return os.path.isfile(self.top / ".git") and same_repository(self.top, self.checkout)

    def prepare(self) -> str:
        """Make it unless it exists, and say where the work will go. Blocks. Raises UserError."""
        with self._repository_lock():
            return self._prepare()

    @contextlib.contextmanager
    def entered(self, options: Options, report: list[str]) -> Iterator[Options]:
        """The options for a run in it. At the end, `report` gets what became of it."""
        in_use = FileLock(make_private(self._lock_folder) / f"{os.getpid()}.lock")
        with self._repository_lock():
            opening = self._prepare()
            in_use.acquire()
        try:
            yield replace(options, workspace=self.workspace, opening=f"{options.opening}\n{opening}".strip())
        finally:
            in_use.release()
            try:
                with self._repository_lock():
                    report.append(self._leave())
            except UserError as problem:
                report.append(f"The worktree {self.top} is left as it is. {problem}")

    def _prepare(self) -> str:
        if not self.exists:
            self._create()
        with worktree_record(self.top).edit() as record:
            record["checkout"] = str(self.checkout)
        try:
            self.workspace.mkdir(parents=True, exist_ok=True)  # git has no folder without a committed file
        except OSError as error:
            raise UserError(f"Cannot work in {self.workspace}: {error.strerror}.") from None
        dirty = _git(self.checkout, "status", "--porcelain")
        remark = " It lacks the checkout's uncommitted changes." if dirty else ""
        return f"The worktree {abbreviate(self.top)} is on the branch {branch(self.top)}.{remark}"

    def _create(self) -> None:
        if not _succeeds(self.checkout, "rev-parse", "--verify", "HEAD"):
            raise UsageError("A worktree starts from a commit, and this repository has none. Commit first.")
        if not os.path.lexists(self.top):  # git still lists one whose folder was deleted by hand
            _succeeds(self.checkout, "worktree", "remove", str(self.top))
        elif not self.top.is_dir() or any(self.top.iterdir()):
            raise UserError(f"{self.top} exists, and is no worktree of this repository. Choose another name.")
        new = not _succeeds(self.checkout, "show-ref", "--verify", f"refs/heads/{self.name}")
        target = ("-b", self.name, str(self.top)) if new else (str(self.top), self.name)
        try:
            _git(self.checkout, "worktree", "add", "--quiet", *target)
        except UserError as problem:
            raise UserError(f"Could not make the worktree {self.name}. {problem}") from None
        with worktree_record(self.top).edit() as record:
            record.update(own_folder=True, own_branch=new)

    def _leave(self) -> str:
        """Remove it if that loses nothing; else say how to merge it."""
        if not self.exists:
            return f"The worktree {self.name} is gone."
        status = _git(self.top, "status", "--porcelain", "--ignored", "-unormal", "--ignore-submodules=none")
        entries = status.splitlines()
        changed = sum(not entry.startswith("!!") for entry in entries)
        head = _git(self.top, "rev-parse", "HEAD")
        commits = int(_git(self.checkout, "rev-list", "--count", f"HEAD..{head}"))
        record, on = worktree_record(self.top).read(), branch(self.top)
        if entries or commits or on != self.name or not record.get("own_folder") or self._in_use():
            return self._advice(changed, commits, on or head)
        _git(self.checkout, "worktree", "remove", str(self.top))
        worktree_record(self.top).path.unlink(missing_ok=True)
        if record.get("own_branch"):
            _succeeds(self.checkout, "branch", "--delete", self.name)
        with contextlib.suppress(OSError):  # other worktrees are still there
            for folder in self.top.parents[: len(Path(self.name).parts)]:
                folder.rmdir()
        return f"The worktree {self.name} held no changes, and was removed."

    def _advice(self, changed: int, commits: int, on: str) -> str:
        there, here = (f"git -C {shlex.quote(str(folder))}" for folder in (self.top, self.checkout))
        held = [plural(changed, "uncommitted change")] if changed else []
        if commits:
            held.append(plural(commits, "commit"))
        lines = [f"The worktree {self.name} is kept, with {' and '.join(held) or 'nothing to merge'}."]
        if changed:
            lines.append(f"  To commit: {there} add -A && {there} commit")
        if held:
            lines.append(f"  To merge:  {here} merge {shlex.quote(on)}")
        return "\n".join([*lines, f"  To remove: {here} worktree remove {shlex.quote(str(self.top))}"])

    @property
    def _lock_folder(self) -> Path:
        """Each gbs-tui that works in the worktree holds a lock here."""
        return workspace_folder(self.top) / "in-use"

    def _in_use(self) -> bool:
        try:
            for path in self._lock_folder.glob("*.lock"):
                FileLock(path, blocking=False).acquire().lock.release()
                path.unlink(missing_ok=True)
        except Timeout:
            return True
        return False

    def _repository_lock(self) -> FileLock:
        """Git fails on meeting another worktree that is half made or half removed."""
        return FileLock(make_private(workspace_folder(self.checkout)) / "worktrees.lock")


def worktrees_of(workspace: Path) -> list[Worktree]:
    """The worktrees that `--worktree NAME` would find. Blocks. Raises UserError."""
    checkout, below = _checkout_of(workspace)
    parent = Worktree(checkout, "", below).top
    lines = _git(checkout, "worktree", "list", "--porcelain").splitlines()
    tops = (Path(line.removeprefix("worktree ")) for line in lines if line.startswith("worktree "))
    found = (Worktree(checkout, t.relative_to(parent).as_posix(), below) for t in tops if parent in t.parents)
    return [worktree for worktree in found if worktree.exists]


def _checkout_of(workspace: Path) -> tuple[Path, Path]:
    if not (top := enclosing(workspace)):
        raise UsageError(f"A worktree needs a git repository, and {workspace} is in none. Run git init.")
    return in_checkout(top), workspace.relative_to(top)


def _is_branch_name(checkout: Path, name: str) -> bool:
    return "\0" not in name and _succeeds(checkout, "check-ref-format", f"refs/heads/{name}")


def _succeeds(folder: Path, *arguments: str) -> bool:
    return _run(folder, *arguments).returncode == 0


def _git(folder: Path, *arguments: str) -> str:
    """Runs no filter that the repository defines. The user's own, such as Git LFS, do run."""
    names = _run(folder, "config", "--local", "--includes", "--list", "--name-only", "-z").stdout.split("\0")
    done = _run(folder, *arguments, setting_names=tuple(names))
    if done.returncode:
        raise UserError(f"git says: {one_line(done.stderr.removeprefix('fatal: '), 400)}")
    return done.stdout.rstrip("\n")


def _run(
    folder: Path, *arguments: str, setting_names: tuple[str, ...] = ()
) -> subprocess.CompletedProcess[str]:
    if not (program := find_program("git", folder)):
        raise UsageError("A worktree needs git, which is not on PATH. Install it.")
    options, variables = without_programs(setting_names)
    redirecting = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")
    environment = {name: value for name, value in os.environ.items() if name not in redirecting}
    return subprocess.run(
        [program, *options, "-C", str(folder), *arguments],
        env=environment | variables,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="surrogateescape",
        check=False,
    )
