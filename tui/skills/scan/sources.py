"""The folders in which skills are looked for: the project's, its npm packages' and the user's."""

import json
import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from tui.core.messages import Json
from tui.core.settings import Settings
from tui.skills.scan.file_cache import FileCache
from tui.system.app_dirs import config_folder
from tui.system.files import Unreadable, decode
from tui.text.sanitize import one_line

_PACKAGE_NAME = re.compile(r"(@\w[\w.~-]*/)?[\w~-][\w.~-]*")
_MAX_AWAITED = 50


def project_folders(workspace: Path) -> list[Path]:
    return [workspace / parent / "skills" for parent in (".gbs", ".agents", ".claude")]


def user_folders(settings: Settings) -> list[Path]:
    if settings.skills_path is not None:
        return list(settings.skills_path)
    return [config_folder() / "skills", Path.home() / ".agents/skills", Path.home() / ".claude/skills"]


@dataclass
class Packages:
    """The skill folders that a workspace's npm packages declare."""

    folders: list[Path] = field(default_factory=list)
    manifests: list[Path] = field(default_factory=list)
    """The `package.json` files whose change, or arrival, could bring skills."""
    refused: list[tuple[str, Path, str]] = field(default_factory=list)
    """A package, its manifest, and what is wrong with its `gbsSkills`."""
    notices: list[str] = field(default_factory=list)


def find_packages(workspace: Path, cache: FileCache[Json | str]) -> Packages:
    cache.begin_scan()
    own = workspace / "package.json"
    packages = Packages(manifests=[own])
    manifest = _manifest(str(own), cache)
    if isinstance(manifest, str):
        packages.notices.append(f"{own}: {manifest}. No skills are taken from packages.")
    if not isinstance(manifest, dict):
        return packages
    groups = (manifest.get("dependencies"), manifest.get("devDependencies"))
    names = {name for group in groups if isinstance(group, dict) for name in group}
    for name in sorted(filter(_PACKAGE_NAME.fullmatch, names)):
        path = os.path.join(workspace, "node_modules", name, "package.json")
        manifest = _manifest(path, cache)
        if manifest is None and len(packages.manifests) < _MAX_AWAITED:
            packages.manifests.append(Path(path))
        elif isinstance(manifest, dict) and (listed := manifest.get("gbsSkills")):
            packages.manifests.append(Path(path))
            for entry in listed if isinstance(listed, list) else [listed]:
                _take(packages, name, Path(path), entry)
    return packages


def _take(packages: Packages, name: str, manifest: Path, entry: object) -> None:
    package = manifest.parent
    if not isinstance(entry, str) or "\0" in entry:
        cause = "is not a folder's name"
    else:
        folder = Path(os.path.normpath(package / entry.replace("\\", "/")))
        if not Path(os.path.realpath(folder)).is_relative_to(os.path.realpath(package)):
            cause = "lies outside the package"
        elif not os.path.isdir(folder):
            cause = "is no folder in the package"
        else:
            packages.folders.append(folder)
            return
    packages.refused.append((name, manifest, f"gbsSkills: {one_line(json.dumps(entry), 80)} {cause}"))


def _manifest(path: str, cache: FileCache[Json | str]) -> Json | str | None:
    """Its fields, or what is wrong with it; None if it is not there."""
    try:
        return cache.get(path, os.stat(path), _parse)
    except Unreadable as error:
        return error.cause
    except OSError:
        return None


def _parse(data: bytes) -> Json | str:
    try:
        value = json.loads(decode(data))
    except json.JSONDecodeError as error:
        return f"line {error.lineno}: not valid JSON ({error.msg})"
    except (ValueError, RecursionError):
        return "not valid JSON"
    return value if isinstance(value, dict) else "not a JSON object"
