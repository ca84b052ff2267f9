"""The sandbox as the rest of gbs-tui sees it. Nothing is imported or started until it is first needed."""

import asyncio
import contextlib
import os
import re
import threading
from collections.abc import AsyncIterator, Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from tui.core.approval_queue import ApprovalQueue
from tui.core.errors import ToolError, UserError
from tui.core.events import Emit, Notice
from tui.sandbox.limits import MOST_SINGLE_PATHS, Limits, Unavailable, existing, fewest, within
from tui.sandbox.request import Confined, Protection, Request
from tui.sandbox.review import Review
from tui.sandbox.saved_baselines import SavedBaselines
from tui.settings.schema import Settings
from tui.system.app_dirs import abbreviate, workspace_folder

if TYPE_CHECKING:
    from tui.sandbox.confiner import Confiner
    from tui.sandbox.guard import Guard
    from tui.sandbox.obstacles import Obstacles

STOPPED = "the sandbox has stopped it, perhaps after it had run in part"
_COMMITS = re.compile(r"\bgit\b.*\b(?:add|commit)\b")


class Sandbox:
    """One workspace's sandbox."""

    def __init__(
        self,
        workspace: Path,
        settings: Callable[[], Settings],
        protection: Protection,
        approvals: ApprovalQueue,
        emit: Emit,
        *,
        interactive: bool,
    ) -> None:
        self.folders: list[Path] = []
        """Writable like the workspace, with their protected files and credentials treated alike."""
        self._interactive = interactive
        self._shown: list[Path] = []
        """The credential files that the user has let confined commands read."""
        self._offered: set[Path] = set()
        """The credential files that the user has been asked about."""
        self._mentioned: set[tuple[Path, bool]] = set()
        """The credential files that the model has been told of, each with whether a command had failed."""
        self._stopped: set[str] = set()
        """The command lines that the sandbox has stopped. No standing permission lets one of them out."""
        self._workspace = workspace
        self._settings = settings
        self._protection = protection
        self._emit = emit
        self._lock = threading.RLock()
        self._review = Review(self._lock, self._guards, approvals, emit, interactive=interactive)
        self._confiner: Confiner | None = None
        self._problem = ""
        self._unkept: list[Path] = []
        self._running: list[Confined] = []
        """Those that can write."""
        self._baselines = SavedBaselines(workspace_folder(workspace) / "guards")

    def problem(self) -> str:
        """Why no sandbox works here, with the cure, or nothing. The first call runs the self-test."""
        if self._confiner or self._problem:
            return self._problem
        from subprocess import TimeoutExpired

        from tui.sandbox.confiner import Confiner

        with self._lock:
            try:
                self._confiner = self._confiner or Confiner(self._workspace, self._protection)
            except Unavailable as error:
                self._problem = f"No sandbox works here. {error}"
            except (OSError, TimeoutExpired) as error:
                self._problem = (
                    f"No sandbox works here. Its self-test did not run ({_cause(error)}). "
                    "Check that bubblewrap is whole, and may use user namespaces."
                )
        return self._problem

    def caution(self, line: str, *, leaving: bool) -> str:
        """Why a command must ask, whatever is allowed. Empty for most."""
        if leaving and line in self._stopped:
            return STOPPED
        if self._confiner and _COMMITS.search(line) and (stale := self._confiner.stale_files()):
            return (
                f"git could not update {abbreviate(stale[0])}, and would now take its old text for a change"
            )
        return ""

    def keep_read_only(self, unkept: Sequence[Path]) -> bool:
        """Make read-only what undo could not bring back. False if that is too much to single out."""
        opened = existing(*self._settings().sandbox.write)
        roots = [self._workspace, *self.folders]
        paths = fewest((path for path in unkept if not within(path, opened)), roots)
        possible = len(paths) <= MOST_SINGLE_PATHS and set(roots).isdisjoint(paths)
        self._unkept = paths if possible else []
        return possible

    async def confine(
        self,
        argv: Sequence[str],
        environment: dict[str, str],
        *,
        read_only: bool = False,
        lasting: bool = False,
        network: bool | None = None,
        folder: Path | None = None,
    ) -> Confined:
        """Raises ToolError if it cannot be confined. `network` and `folder` default to a command's."""

        made: list[Confined] = []

        def confine() -> None:
            if problem := self.problem():
                raise ToolError(problem)
            assert self._confiner
            settings = self._settings().sandbox
            start = Path(os.path.realpath(folder or self._workspace))
            limits = Limits(start, settings.network if network is None else network, gpu=settings.gpu)
            limits.writable = existing(*self.folders, *settings.write)
            limits.read_only = [*self._unkept]
            shown = [*settings.read, *self._shown]
            try:
                confined = self._confiner.confine(
                    Request(argv, environment, read_only, lasting, shown), limits
                )
                if confined.guard:
                    self._baselines.save(confined, confined.guard.baseline)
                    self._running.append(confined)
            except OSError as error:
                raise ToolError(
                    f"The sandbox could not be set up, so nothing ran: {_cause(error)}."
                ) from None
            made.append(confined)

        try:
            await self._review.locked(confine)
        except asyncio.CancelledError:
            if made and made[0] in self._running:  # the caller will neither start it nor finish it
                self._running.remove(made[0])
                await self._release(made[0])
            raise
        return made[0]

    async def obstacles(self, confined: Confined, line: str, code: int | None, output: str) -> "Obstacles":
        """What stood in a command's way. `code` is None for one that has not ended."""
        from tui.sandbox.obstacles import Obstacles, find_obstacles

        found = await asyncio.to_thread(
            find_obstacles, line, code, output, confined.limits, self.outside_path
        )
        # Programs that load `.env` often say nothing when they cannot. The model is told the first time that
        # one succeeds, and the first time that one fails.
        untold = {(path, code != 0) for path in confined.secrets[:50] if "env" in path.name} - self._mentioned
        if untold and found.in_doubt:
            self._mentioned |= untold
            names = ", ".join(sorted(path.name for path, _ in untold))
            return Obstacles((f"The sandbox hides {names}. That matters only if the command needs it.",))
        if found.stopped or found.needs:
            self._stopped.add(line)
        return found

    def secrets_to_offer(self, confined: Confined, needed: Sequence[Path]) -> list[Path]:
        """The `needed` credential files that the user may be asked to `show`. Each is given only once."""
        new = [path for path in needed if path in confined.secrets and path not in self._offered]
        self._offered.update(new)
        return new if self._interactive else []

    def show(self, secrets: Sequence[Path]) -> None:
        """Let confined commands read these credential files from now on."""
        self._shown += secrets

    async def detach(self, confined: Confined) -> str:
        """For a command that runs on as a job. What the model is told of protected files, if anything."""
        confined.lasting = True
        return await self._review.of_call(confined.guard, ask=True) if confined.guard else ""

    async def finish(self, confined: Confined, *, ask: bool = False) -> str:
        """For a program that has ended. Without `ask`, its new text in protected files is put back."""
        if confined not in self._running:
            return ""
        self._running.remove(confined)
        try:
            told = await self._settle(confined, ask=ask)
            if ask and self._confiner:
                missed = await self._review.locked(partial(self._confiner.what_git_missed, confined))
                if missed:
                    self._emit(Notice(missed, "warning"))
                    told = f"{told} {missed}".strip()
            return told
        finally:
            await self._release(confined)

    @contextlib.asynccontextmanager
    async def not_blaming_jobs(self) -> AsyncIterator[None]:
        """What the body does to protected files is not held against the jobs and servers that run."""
        others = [confined for confined in self._running if confined.lasting]
        for confined in others:
            await self._settle(confined, ask=False)
        try:
            yield
        finally:
            for guard in filter(None, (confined.guard for confined in others)):
                await self._review.locked(guard.accept)

    @contextlib.asynccontextmanager
    async def server_call(self) -> AsyncIterator[None]:
        """The body may call a confined server, so new text in protected files is asked about."""
        async with self.not_blaming_jobs():
            yield
            if guard := next((confined.guard for confined in self._running if confined.lasting), None):
                await self._review.of_call(guard, ask=True)

    async def recover(self) -> None:
        """Check the protected files against the programs that ran when a gbs-tui was killed here."""
        for file in self._baselines.abandoned():
            if file.suffix == ".json":
                from tui.sandbox.protected_text import Baseline

                await self._review.locked(self.problem)
                if not self._confiner:
                    return
                with contextlib.suppress(OSError, UserError):
                    find = partial(self._confiner.guard_from, Baseline.load(file), existing(*self.folders))
                    guard = await self._review.locked(find)
                    await self._review.of_job(guard, "", "a command was cut short, or since")
            file.unlink(missing_ok=True)

    def publish_ports(self) -> list[int]:
        """Let the user's browser reach the jobs' ports. Gives those newly found taken. Blocks."""
        return self._confiner.backend.publish_ports() if self._confiner else []

    def outside_path(self, path: str) -> str:
        """Where a file in the sandbox's own /tmp really is. Any other path stays as it is."""
        if self._confiner and (inside := Path(path)).is_relative_to(self._confiner.backend.temporary):
            real = self._confiner.temporary / inside.relative_to(self._confiner.backend.temporary)
            # What the user's own /tmp has too is only a mount point in there.
            if os.path.lexists(real) and not os.path.lexists(Path(*inside.parts[:3])):
                return str(real)
        return path

    def close(self) -> None:
        with self._lock:
            if self._confiner:
                self._confiner.close()
            self._confiner = None
            self._baselines.close()

    async def _settle(self, confined: Confined, *, ask: bool) -> str:
        if not confined.guard:
            return ""
        if confined.lasting:
            return await self._review.of_job(confined.guard, confined.line)
        return await self._review.of_call(confined.guard, ask=ask)

    def _guards(self) -> list["Guard"]:
        return [confined.guard for confined in self._running if confined.guard]

    async def _release(self, confined: Confined) -> None:
        await self._review.locked(partial(self._baselines.release, confined))


def _cause(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return "it took too long"
