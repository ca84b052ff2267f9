"""What the disk and the shell parser say about a call, gathered so that the decision needs neither."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from tui.core.tool import Action
from tui.permissions.known_programs import is_filter
from tui.permissions.named_paths import NamedPaths, named_paths
from tui.permissions.protected_files import protection
from tui.permissions.shell_parser import Script, Word, parse
from tui.system.app_dirs import cache_folder, results_folder
from tui.system.credentials import is_credential_file
from tui.system.files import real_path
from tui.system.project import Folders


@dataclass(frozen=True)
class PathDetails:
    """What the disk says about one path that a call names."""

    real: Path
    inside: bool
    """In the workspace or in an added folder."""
    reachable: bool
    """Inside, or elsewhere in the workspace's repository."""
    saved_result: bool = False
    credential: bool = False
    protected: str = ""
    linked: bool = False
    """It was named by a path that looks as if it led elsewhere."""


@dataclass(frozen=True)
class CallDetails:
    """The paths that a call touches, or its parsed command line."""

    workspace: Path
    targets: tuple[PathDetails, ...] = ()
    script: Script | None = None
    named: NamedPaths = field(default_factory=NamedPaths)

    @property
    def main_parts(self) -> list[tuple[Word, ...]]:
        """The commands that need a permission. Beside them, filters and a `cd` in the workspace need none."""
        assert self.script
        return [part for part in self.script.parts if not self._is_harmless(part)] or self.script.parts

    def _is_harmless(self, part: tuple[Word, ...]) -> bool:
        assert self.script
        if len(part) == 2 and part[0] == Word("cd", True):
            folders = self.named.real.get(part[1])
            return folders is not None and all(folder.is_relative_to(self.workspace) for folder in folders)
        return is_filter(part) and not self.script.reads


def inspect_call(action: Action, folders: Folders, in_use: Callable[[], Iterable[Path]]) -> CallDetails:
    workspace = folders.workspace
    if action.kind == "command":
        script = parse(action.command)
        return CallDetails(workspace, script=script, named=named_paths(action.command, script, workspace))
    results = os.path.realpath(results_folder(workspace))
    targets = []
    for named in action.paths:
        real = real_path(named)
        inside, top = folders.is_open(real), folders.holding(real)
        protected = protection(named, real, top, in_use()) if action.kind == "edit" and top else ""
        linked = Path(os.path.normpath(named)) != real
        saved_result = real.is_relative_to(results) or _is_commands_temporary(real)
        credential = is_credential_file(named)
        targets.append(PathDetails(real, inside, bool(top), saved_result, credential, protected, linked))
    return CallDetails(workspace, tuple(targets))


def _is_commands_temporary(real: Path) -> bool:
    """Whether it lies in the sandbox's own /tmp, where only confined commands write."""
    folder = os.path.realpath(cache_folder() / "sandbox")
    return real.is_relative_to(folder) and real.relative_to(folder).parts[1:2] == ("tmp",)
