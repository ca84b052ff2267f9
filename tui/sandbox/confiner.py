"""Working out the limits of each confined program from what the workspace and the home folder hold."""

import functools
import glob
import os
import re
import shutil
import sys
import tempfile
import weakref
from collections.abc import Sequence
from pathlib import Path

from tui.sandbox import git, home
from tui.sandbox.bubblewrap import Bubblewrap
from tui.sandbox.guard import Guard, take_baseline
from tui.sandbox.history import KnownText
from tui.sandbox.limits import (
    MOST_SINGLE_PATHS,
    Backend,
    Limits,
    Unavailable,
    existing,
    fewest,
    outermost,
    within,
)
from tui.sandbox.obstacles import paths_in
from tui.sandbox.protected_text import Baseline
from tui.sandbox.request import Confined, Protection, Request
from tui.sandbox.seatbelt import Seatbelt
from tui.sandbox.self_test import self_test
from tui.sandbox.survey import Findings, Survey
from tui.system import app_dirs
from tui.system.credentials import is_credential_file
from tui.system.files import write_atomically
from tui.system.git_head import repository
from tui.system.programs import find_program

_MOST_FROZEN = 100  # protected files that are made read-only for a job; beyond that, only the guard has them
_ADDS = re.compile(r"\bgit\b.*\b(?:add|stash)\b")
_SOCKET_VARIABLES = ("SSH_AUTH_SOCK", "TMUX", "DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR")
# These would steer the programs that set the sandbox up, so they are set only inside it.
_LOADER_VARIABLE = re.compile(r"(?:DY)?LD_.*|GCONV_PATH|LOCPATH|BASH.*|SHELLOPTS|PS4")
# Without these, an install retries for a minute before it says that there is no network.
_OFFLINE = {"PIP_RETRIES": "1", "npm_config_fetch_retries": "0", "npm_config_update_notifier": "false"}


class Confiner:
    """A sandbox that has passed its self-test. Its methods block, and are for one thread at a time."""

    def __init__(self, workspace: Path, protection: Protection) -> None:
        """Raises Unavailable or OSError."""
        self._workspace = workspace
        self._protection = protection
        self._surveys: dict[Path, Survey] = {}
        self._known = KnownText()
        self._stale: dict[Path, int | None] = {}
        self._private = private = _private_folder()
        self._remove = weakref.finalize(self, shutil.rmtree, private, ignore_errors=True)
        if sys.platform not in ("linux", "darwin"):
            raise Unavailable("There is none for this system. Use WSL 2 or a container.")
        find = functools.partial(find_program, outside=workspace)
        self.backend: Backend = Seatbelt(private) if sys.platform == "darwin" else Bubblewrap(private, find)
        self.temporary = private / "tmp"
        """Where the files of the sandbox's temporary folder really are."""
        try:
            self_test(self.backend, private)
        finally:
            self.backend.close()

    def confine(self, request: Request, limits: Limits) -> Confined:
        """`limits` comes with the folders that the user has opened, and is filled in. Raises OSError."""
        roots = self._roots(limits.writable)
        found, guard = self._look(roots), None
        self._known.note_tips(by_user=True)
        limits.writable = [] if request.read_only else roots
        limits.read_only = [path for path in limits.read_only if within(path, limits.writable)]
        if request.read_only:
            limits.read_only += roots
        else:
            patterns = self._patterns(roots, found)
            found.protected += _matches(patterns, found)
            can_mount = request.lasting and len(found.protected) <= _MOST_FROZEN
            editable = not can_mount and not app_dirs.holds_home(self._workspace)
            own = self._known.repository
            fixed = (own.top / ".git", own.history / "hooks") if own else ()  # no git command changes these
            baseline = take_baseline(found, fixed, editable=editable)
            limits.read_only += [path for path in existing(*baseline.frozen) if within(path, roots)]
            self._known.note_files((path, content.data or b"") for path, content in baseline.files.items())
            guard = Guard(self._workspace, baseline, lambda: self._look(roots, patterns), self._known)

        environment = {k: v for k, v in request.environment.items() if k not in _SOCKET_VARIABLES}
        environment |= dict.fromkeys(("TMPDIR", "TMP", "TEMP"), str(self.backend.temporary))
        environment = environment if limits.network else _OFFLINE | environment
        home.restrict(limits, environment, [*self._own_files(), *request.readable], self.backend)
        secrets = self._hide(limits, found, roots, request)
        if (found_repository := self._known.repository) and any(within(p, roots) for p in limits.hidden):
            limits.read_only.append(rules := self._ignore_rules(limits.hidden, found_repository.top))
            environment |= git.overlooking_hidden_files(rules, environment)
        inner = [
            f"{name}={environment.pop(name)}" for name in [*environment] if _LOADER_VARIABLE.fullmatch(name)
        ]
        words = ["/usr/bin/env", *inner, *request.argv] if inner else [*request.argv]
        argv = self.backend.wrap(words, environment, limits)
        return Confined(argv, environment, limits, guard, request.argv[-1], secrets, request.lasting)

    def what_git_missed(self, confined: Confined) -> str:
        """Where a command that has ended left the repository other than it would have with no sandbox."""
        if not (guard := confined.guard):
            return ""
        notes = []
        behind = self._known.left_behind(guard.head)
        stuck = [path for path in behind if confined.limits.reach(path) != "writable"]
        if self._known.head != guard.head:
            self._stale = {path: _changed(path) for path in stuck}
        if stuck:
            notes.append(
                f"HEAD has moved, but the sandbox kept git from updating {guard.names(stuck)}. Before any "
                "commit, run `git restore` on that outside the sandbox."
            )
        if _ADDS.search(confined.line) and (left_out := self._known.would_add(confined.secrets[:100])):
            notes.append(f"Git passed over {guard.names(left_out)}, which the sandbox hides as a credential.")
        return " ".join(notes)

    def stale_files(self) -> list[Path]:
        """Those that git could not update when HEAD last moved, and that nobody has touched since."""
        return [path for path, changed in self._stale.items() if _changed(path) == changed]

    def guard_from(self, baseline: Baseline, opened: list[Path]) -> Guard:
        """For a program that ran when gbs-tui was killed."""
        roots = self._roots(opened)
        patterns = self._patterns(roots, self._look(roots))
        return Guard(self._workspace, baseline, lambda: self._look(roots, patterns), self._known)

    def close(self) -> None:
        self.backend.close()
        self._remove()

    def _roots(self, opened: list[Path]) -> list[Path]:
        found = repository(self._workspace)
        self._known.repository = found
        return outermost([self._workspace, *opened, *([found.history] if found else [])])

    def _own_files(self) -> list[Path]:
        """What gbs-tui sends the model to: skills, plugins and saved results."""
        data, results = app_dirs.data_folder(), app_dirs.results_folder(self._workspace)
        folders = (
            data / "skills",
            data / "plugins",
            data / "plugin-data",
            app_dirs.cache_folder() / "links",
            results,
        )
        return [*folders, *self._protection.in_use()]

    def _hide(self, limits: Limits, found: Findings, roots: list[Path], request: Request) -> list[Path]:
        """Hide credentials and denied files. Gives the workspace's credentials that are hidden."""
        self._protection.on_credentials(found.credentials)
        # Hiding a committed file would break git, and `git show` has it anyway. Its secrets are masked.
        shown = self._known.committed(found.credentials).union(request.readable)
        secrets = [p for p in existing(*(p for p in found.credentials if p not in shown)) if p.is_file()]
        named = [
            path
            for path in paths_in(" ".join(request.argv[1:]), limits.folder)
            if not within(path, [*roots, *limits.absent, *request.readable])
            if os.path.isfile(path) and is_credential_file(path)
        ]
        denied = filter(Path.is_file, existing(*found.denied))
        limits.hidden = outermost([*limits.hidden, *named, *fewest([*secrets, *denied], roots)])
        if len(limits.hidden) > MOST_SINGLE_PATHS:
            raise OSError(
                0, f"{len(limits.hidden):,} files would have to be hidden. Move them into one folder"
            )
        return secrets

    def _ignore_rules(self, hidden: list[Path], top: Path) -> Path:
        file = self._private / f"ignore-{hash((top, *hidden)):x}"
        if not file.exists():
            write_atomically(file, os.fsencode(git.ignore_rules(hidden, top)))
        return file

    def _look(self, roots: list[Path], patterns: Sequence[str] = ()) -> Findings:
        found = Findings()
        for root in roots:
            if not (survey := self._surveys.get(root)):
                survey = self._surveys[root] = Survey(root, self._protection.by_name)
            survey.deny(self._protection.unreadable())
            found.add(survey.look())
        found.protected += _matches(patterns, found)
        return found

    def _patterns(self, roots: list[Path], found: Findings) -> list[str]:
        """Globs of what is protected for another reason than its name, such as being a link's target."""
        links = (glob.escape(os.path.realpath(path)) for path in found.protected if path.is_symlink())
        starts = tuple(glob.escape(os.path.join(root, "")) for root in roots)
        named = self._protection.globs([*found.protected, *found.git_folders])
        return [pattern for pattern in dict.fromkeys([*named, *links]) if pattern.startswith(starts)]


def _changed(path: Path) -> int | None:
    return path.lstat().st_ctime_ns if os.path.lexists(path) else None


def _private_folder() -> Path:
    """Also removes those that a killed gbs-tui has left."""
    import psutil

    parent = app_dirs.make_private(app_dirs.cache_folder() / "sandbox")
    for old in parent.iterdir():
        if (pid := old.name.partition("-")[0]).isdecimal() and not psutil.pid_exists(int(pid)):
            shutil.rmtree(old, ignore_errors=True)
    folder = Path(os.path.realpath(tempfile.mkdtemp(prefix=f"{os.getpid()}-", dir=parent)))
    (folder / "tmp").mkdir()
    return folder


def _matches(patterns: Sequence[str], found: Findings) -> list[Path]:
    """A git directory must stay writable, and the survey has the parts of it that must not."""
    paths = (Path(path) for pattern in patterns for path in glob.glob(pattern, include_hidden=True))
    known = {*found.git_folders, *found.protected}
    return [path for path in dict.fromkeys(paths) if path not in known]
