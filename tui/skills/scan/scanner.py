"""Walking the source folders for skills: through links, out of loops, and within bounds."""

import contextlib
import errno
import os
import stat
from collections import deque
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from tui.core.messages import Json
from tui.core.settings import Settings
from tui.skills import front_matter
from tui.skills.front_matter import normalise
from tui.skills.scan.file_cache import FileCache
from tui.skills.scan.sources import find_packages, project_folders, user_folders
from tui.skills.skill import SOURCES, Skill, Source
from tui.system.app_dirs import real_home
from tui.system.files import Unreadable, decode

MAX_DEPTH = 8
MAX_OTHER_ENTRIES = 5000
"""Of one source folder, not counting its skills."""
MAX_SKILLS = 50_000
MAX_BYTES = 300_000_000
MAX_NAME = 128


def inside(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)


@dataclass
class SkillScan:
    """The result of one search of the disk for skills."""

    skills: list[Skill] = field(default_factory=list)
    """In the order in which they win a name."""
    places: list[Path] = field(default_factory=list)
    """The source folders, and the targets of the links in them that could lead to skills."""
    awaited: list[Path] = field(default_factory=list)
    """Other files and folders whose change could bring skills."""
    notices: list[str] = field(default_factory=list)


class SkillScanner:
    """Searches the user's, the project's and the packages' folders for skills."""

    def __init__(self, workspace: Path) -> None:
        self._workspace = workspace
        self._skills: FileCache[Skill] = FileCache()
        self._manifests: FileCache[Json | str] = FileCache()

    def scan(self, settings: Settings) -> SkillScan:
        self._skills.begin_scan()
        packages = find_packages(self._workspace, self._manifests)
        walk = _Walk(self._workspace, self._skills)
        scan = walk.scan
        # The user's come first: a file of theirs stays theirs when a repository links to it, and when the
        # workspace is their home folder.
        for folder in user_folders(settings):
            walk.search(folder, "user")
        for folder in project_folders(self._workspace):
            walk.search(folder, "project")
        for folder in packages.folders:
            walk.search(folder, "package")
        for name, manifest, cause in packages.refused:
            scan.skills.append(_invalid(name, "package", str(manifest), cause))
        scan.skills.sort(key=lambda skill: SOURCES.index(skill.source))
        scan.awaited += packages.manifests
        scan.notices += packages.notices
        for folder in settings.skills_path or ():
            if not os.path.isdir(folder):
                scan.notices.append(f"skillsPath names {folder}, which is not a folder.")
        return scan


class _Folder(NamedTuple):
    path: str
    real: str
    depth: int
    linked: bool


def _invalid(name: str, source: Source, path: str, cause: str) -> Skill:
    return Skill(normalise(name) or "unnamed", source, path, path, problem=f"{path}: {cause}")


def _default_name(path: str, folder: str) -> str:
    return os.path.basename(os.path.dirname(path)) if folder else os.path.basename(path)[: -len(".md")]


def _parse(data: bytes, source: Source, path: str, real: str, folder: str) -> Skill:
    # Where the front matter's end is plain to see, the body need not be decoded until it is used.
    end = data.find(b"\n---\n") if data.startswith(b"---\n") else -1
    front = front_matter.parse(decode(data[: end + 5] if end > 0 else data))
    written = front.name if normalise(front.name) else _default_name(path, folder)
    name = normalise(written)
    cause = front.problem
    if not cause and not 0 < len(name) <= MAX_NAME:
        cause = f"line 1: no usable name; add a `name:` of 1 to {MAX_NAME} Latin letters, digits and dashes"
    if cause:
        problem = f"{path}, {cause}"
        return Skill(name[:MAX_NAME] or "unnamed", source, path, real, folder, front, data, problem)
    return Skill(name, source, path, real, folder, front, data, written_name=written)


class _Walk:
    def __init__(self, workspace: Path, cache: FileCache[Skill]) -> None:
        self.scan = SkillScan()
        self._cache = cache
        self._too_wide = (str(workspace), str(real_home()))
        self._seen: set[str] = set()
        self._bytes = 0
        self._source: Source = "user"
        self._others = 0

    def search(self, root: Path, source: Source) -> None:
        self._source, self._others = source, 0
        self.scan.places.append(root)
        path, real = str(root), os.path.realpath(root)
        if not os.path.isdir(real):
            if os.path.islink(path):
                self._follow(path, 0)
            return
        # A source may itself be one skill, as a package's usually is. But a stray SKILL.md in a folder
        # called `skills` must not hide all that lies beside it.
        folder = _Folder(path, real, 0, real != path)
        if (root.name != "skills" or source == "package") and self._take_folder(folder):
            return
        if folder.linked and source != "user" and self._refuse_wide(folder, ""):
            self.scan.places.pop()
            return
        if folder.linked:
            self.scan.places.append(Path(real))

        # Linked trees wait for the real ones, so that a link to a huge tree cannot starve its neighbours.
        plain, linked = deque([folder]), deque[_Folder]()
        targets = []
        while plain or linked:
            for child in self._list((plain or linked).popleft()):
                (linked if child.linked else plain).append(child)
                if child.linked:
                    targets.append(Path(child.real))
            if self._exhausted():
                self._refuse(path, "it holds too much, so the search stopped; move away what is no skill")
                return
        self.scan.places += targets

    def _exhausted(self) -> bool:
        too_many = len(self.scan.skills) > MAX_SKILLS or self._bytes > MAX_BYTES
        return too_many or self._others > MAX_OTHER_ENTRIES

    def _list(self, folder: _Folder) -> list[_Folder]:
        """Take the skills that lie in a folder, and return the folders to search further."""
        if folder.real in self._seen:
            return []
        self._seen.add(folder.real)
        try:
            with os.scandir(folder.path) as found:
                entries = sorted(found, key=lambda entry: (entry.is_symlink(), entry.name))
        except OSError as error:
            self._refuse(folder.path, f"it cannot be read ({error.strerror})")
            return []
        further = []
        prefix = folder.real.rstrip(os.sep) + os.sep
        for entry in entries:
            if self._exhausted():
                break
            name = entry.name.lower()
            if name.startswith(".") or name == "node_modules":
                continue
            linked = entry.is_symlink()
            real = self._follow(entry.path, folder.depth) if linked else prefix + entry.name
            if real and entry.is_dir():
                child = _Folder(entry.path, real, folder.depth + 1, linked)
                if self._take_folder(child) or (linked and self._refuse_wide(child, folder.real)):
                    continue
                if child.depth < MAX_DEPTH:
                    further.append(child)
            elif real and folder.depth == 0 and name.endswith(".md") and name != "readme.md":
                self._take(entry.path, real, "", linked)
                continue
            self._others += 1
        return further

    def _follow(self, link: str, depth: int) -> str:
        """A link's target, or "" if it has none."""
        try:
            os.stat(link)
        except OSError as error:
            if error.errno == errno.ELOOP:
                self._refuse(link, "it is a loop of links; remove it")
            elif depth == 0:
                target = os.path.realpath(link)
                self._refuse(link, f"it links to {target}, which is not there or cannot be read")
                self.scan.awaited.append(Path(target))
            return ""
        return os.path.realpath(link)

    def _refuse_wide(self, link: _Folder, parent: str) -> bool:
        if any(inside(folder, link.real) for folder in self._too_wide):
            self._refuse(link.path, f"it links to {link.real}, which is too much to search; link to a skill")
        elif inside(parent, link.real):
            self._refuse(link.path, f"it is a loop: it links back to {link.real}; remove it")
        else:
            return False
        return True

    def _refuse(self, path: str, cause: str) -> None:
        self.scan.skills.append(_invalid(os.path.basename(path), self._source, path, cause))

    def _take_folder(self, folder: _Folder) -> bool:
        """Take it if it is a skill."""
        name = "SKILL.md"
        try:
            info = os.lstat(folder.path + os.sep + name)
        except OSError:
            try:
                name = min(name for name in os.listdir(folder.path) if name.lower() == "skill.md")
                info = os.lstat(folder.path + os.sep + name)
            except (OSError, ValueError):
                return False
        if stat.S_ISDIR(info.st_mode):
            return False
        path = folder.path + os.sep + name
        if folder.linked:
            self.scan.places.append(Path(folder.real))
        if not stat.S_ISLNK(info.st_mode):
            self._take(path, folder.real + os.sep + name, folder.real, False, info)
        elif real := self._follow(path, 0):
            self._take(path, real, folder.real, True)
        return True

    def _take(
        self, path: str, real: str, folder: str, linked: bool, info: os.stat_result | None = None
    ) -> None:
        if real in self._seen:
            return
        self._seen.add(real)
        source = self._source
        with contextlib.suppress(OSError):  # it was removed just now
            try:
                skill = self._cache.get(
                    real,
                    info or os.stat(real),
                    lambda data: _parse(data, source, path, real, folder),
                    (source, path, folder),
                )
            except Unreadable as error:
                skill = _invalid(_default_name(path, folder), source, path, error.cause)
            self._bytes += len(skill.data)
            self.scan.skills.append(skill)
            if linked and skill.data:
                self.scan.places.append(Path(real))
