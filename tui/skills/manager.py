"""A workspace's skills and AGENTS.md: the one object through which the rest of the program knows them."""

import os
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

from tui.core.approval import ConsentRequest
from tui.core.errors import UserError
from tui.core.settings import Settings
from tui.skills.agents_md import FILES, AgentsFile, find_agents_file
from tui.skills.catalogue_cache import CatalogueCache
from tui.skills.consent import SkillConsent
from tui.skills.front_matter import normalise
from tui.skills.scaffold import scaffold
from tui.skills.scan.scanner import SkillScan, SkillScanner
from tui.skills.scan.sources import project_folders, user_folders
from tui.skills.skill import SkillInfo
from tui.skills.snapshot import SkillSnapshot
from tui.skills.status import Resolution, resolve
from tui.system.files import decode
from tui.text.keyword_search import Meaning
from tui.text.sanitize import clean

_MAX_NOTICES = 3


class SkillManager:
    """Finds a workspace's skills and tracks their consent. Thread-safe; what it returns is immutable."""

    def __init__(
        self,
        workspace: Path,
        settings: Callable[[], Settings],
        *,
        trusted: bool,
        enabled: bool,
        meaning: Meaning | None = None,
    ) -> None:
        self._settings = settings
        self._workspace = workspace
        self._enabled = enabled
        self._catalogues = CatalogueCache(workspace, meaning)
        self._scanner = SkillScanner(workspace)
        self._consent = SkillConsent(workspace, trusted=trusted)
        # Two locks, so that recording consent on the event loop never waits for the disk to be walked.
        self._scanning = threading.Lock()
        self._deciding = threading.RLock()
        self._scan = SkillScan()
        self._agents_file: AgentsFile | None = None
        self._resolution = Resolution()
        self._resolved_from: object = None
        self._last_notices: set[str] = set()

    def refresh(self, *, listing: bool = False) -> list[str]:
        """Look at the disk again. Blocks. Returns the notices that the last refresh did not have.

        A caller that shows the `listing` is not told of invalid skills a second time.
        """
        with self._scanning:
            scan = self._scanner.scan(self._settings()) if self._enabled else SkillScan()
            agents_file, notices = find_agents_file(self._workspace)
            with self._deciding:
                self._scan, self._agents_file = scan, agents_file
                notices += self._consent.load() + scan.notices
                self._resolve()
                broken = [f"Invalid skill: {skill.problem}." for skill in scan.skills if skill.problem]
                groups = (notices, [] if listing else broken, self._resolution.notices)
                unseen = [[text for text in group if text not in self._last_notices] for group in groups]
                self._last_notices = set(chain(*groups))
                changes = self._consent.change_notices(self._resolution.items)
                return [clean(notice) for notice in chain(*map(_shortened, unseen), changes)]

    def listing(self) -> Sequence[SkillInfo]:
        return self._resolution.listing

    def read(self, info: SkillInfo) -> str:
        """The whole file as the last scan read it, or why it was not read. For the user's eyes."""
        for skill in self._resolution.skills:
            if skill.name == info.name and Path(skill.path) == info.path:
                return decode(skill.data) or skill.problem
        raise UserError(f"{info.path} is gone.")

    def set_enabled(self, name: str, on: bool) -> None:
        """For this workspace. Raises UserError."""
        name = normalise(name)
        as_in_settings = on and name not in map(normalise, self._settings().disabled_skills)
        with self._deciding:
            self._consent.switch(name, None if as_in_settings else on)
            self._resolve()

    def create(self, name: str) -> Path:
        """Write a new project skill from a template. Raises UserError."""
        return scaffold(self._workspace, name)

    def watched(self) -> list[Path]:
        """Folders to watch with all below them, and files. They may not exist yet."""
        paths = [self._workspace / name for name in FILES] + self._places() + self._scan.awaited
        return [path for path in dict.fromkeys(paths) if not self._holds_workspace(path)]

    def protected(self) -> list[Path]:
        """Files and folders in which an edit would steer the agent."""
        return list(
            dict.fromkeys(project_folders(self._workspace) + user_folders(self._settings()) + self._places())
        )

    def consent_requests(self) -> list[ConsentRequest]:
        with self._deciding:
            request = self._consent.request(self._resolution.items, with_skills=self._enabled)
        if request is None:
            return []

        def record(yes: bool) -> None:
            with self._deciding:
                request.record(yes)
                self._resolve()

        return [replace(request, record=record)]

    def revoke(self) -> None:
        with self._deciding:
            self._consent.revoke()
            self._resolve()

    def guidance(self, window: int) -> tuple[str, list[str]]:
        """The AGENTS.md section of the system prompt, and notices."""
        agents_file = self._resolution.agents_file
        return agents_file.section(window) if agents_file else ("", [])

    def snapshot(self, window: int, open_file: str | None, *, rebuild: bool) -> SkillSnapshot:
        """Freeze the skills for a turn. Blocks. The catalogue is made anew only if it must be."""
        return self._catalogues.snapshot(self._resolution, window, open_file, rebuild)

    def _places(self) -> list[Path]:
        return self._scan.places + ([self._agents_file.real] if self._agents_file else [])

    def _holds_workspace(self, path: Path) -> bool:
        return self._workspace.is_relative_to(os.path.realpath(path))

    def _resolve(self) -> None:
        switches = dict.fromkeys(map(normalise, self._settings().disabled_skills), False)
        off = {name for name, on in (switches | self._consent.choices.switches).items() if not on}
        inputs = (self._scan.skills, self._agents_file, self._consent.allowed, off)
        if inputs != self._resolved_from:
            self._resolution = resolve(
                self._workspace, self._scan.skills, self._agents_file, self._consent, off
            )
            self._resolved_from = inputs


def _shortened(notices: list[str]) -> list[str]:
    if len(notices) <= _MAX_NOTICES + 1:
        return notices
    more = len(notices) - _MAX_NOTICES
    return [*notices[:_MAX_NOTICES], f"And {more:,} more of the kind; `gbs-tui skills` lists them."]
