"""Installing plugins and skills: fetch them, say what they hold and would run, and only then keep them."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tui.core.approval import ApprovalRequest, TextBlock
from tui.core.errors import UserError
from tui.core.plugin import Plugin
from tui.plugins.copying import Copy
from tui.plugins.fetch import Fetcher, locate, shown
from tui.plugins.manifest import plugin_name, text_of
from tui.plugins.staging import PluginSource
from tui.session.installed.plugin_info import PluginInfo, hook_lines
from tui.session.workspace import Workspace
from tui.skills.scan.scanner import survey
from tui.skills.scan.sources import Place, user_folders
from tui.skills.skill import Skill, fold, nearest
from tui.system.app_dirs import abbreviate, data_folder, make_private
from tui.text.sanitize import one_line, plural

_HIDDEN_SKILLS = (
    ".gbs/skills",
    ".agents/skills",
    ".claude/skills",
    "skills/.curated",
    "skills/.experimental",
)


@dataclass(frozen=True)
class Proposal:
    """What is fetched and ready. Nothing has changed until `accept` is called, which blocks."""

    card: ApprovalRequest
    accept: Callable[[], None]
    outcome: str


class Installer:
    """One installation, whose scratch folder lasts until `close`. Methods block, and raise UserError."""

    def __init__(self, workspace: Workspace, base: Path) -> None:
        """A relative folder starts at `base`."""
        self._store, self._workspace, self._settings = workspace.plugins, workspace.path, workspace.settings()
        self._base = base
        self._sources: dict[str, PluginSource] = {}
        with _file_errors():
            # Beside the plugins, so that a rename moves a copy in.
            self._scratch = Path(tempfile.mkdtemp(dir=make_private(data_folder() / "fetched"))).resolve()
        self._fetcher = Fetcher(self._scratch)

    def close(self) -> None:
        self._fetcher.stop()
        shutil.rmtree(self._scratch, ignore_errors=True)

    def marketplace(self, typed: str) -> dict[str, str] | None:
        """The descriptions of its plugins, by name. None if the source is a single plugin."""
        source = self._source(locate(typed, self._base))
        listed = {name: text_of(entry.get("description")) for name, entry in source.entries.items()}
        return listed if source.is_marketplace else None

    def add(self, typed: str, names: Sequence[str]) -> Proposal | None:
        """Propose the named plugins as one installation. None if all are installed and up to date."""
        source = self._source(locate(typed, self._base))
        with _file_errors():
            if source.is_marketplace:
                staged = [
                    source.stage_listed(n, update=False) for n in dict.fromkeys(map(plugin_name, names))
                ]
            else:
                staged = [source.stage_whole()]
        if not source.is_marketplace and set(map(plugin_name, names)) - {staged[0].name}:
            raise UserError(
                f"{shown(typed)} is no marketplace, but the one plugin {staged[0].name}. Name none."
            )
        return self._propose(staged)

    def update(self, plugin: Plugin) -> Proposal | None:
        """Propose an update. None if the plugin's source has nothing new."""
        source = self._source(plugin.source)
        with _file_errors():
            new = (
                source.stage_listed(plugin.name, update=True)
                if plugin.listed
                else source.stage_whole(plugin.name)
            )
        return self._propose([new])

    def add_skills(self, typed: str, names: Sequence[str]) -> Proposal:
        """Copies skills to the user's own folder, and replaces none that is there."""
        if not (folders := user_folders(self._settings)):
            raise UserError("skillsPath is empty, so there is nowhere to put a skill. Name a folder there.")
        with _file_errors():
            root = self._fetcher.open(locate(typed, self._base)).folder
        places = [Place(root / name, "user", "skill") for name in ("skills", ".", *_HIDDEN_SKILLS)]
        found = survey(self._workspace, places, root)
        skills = {skill.name: skill for skill in reversed(found) if not skill.problem}
        wanted = list(dict.fromkeys(map(fold, names))) or sorted(skills)
        problems = [skill.problem for skill in found if skill.problem and (not names or skill.name in wanted)]
        if not wanted:
            raise UserError("\n".join([f"{shown(typed)} has no usable skill.", *_relative(problems, root)]))
        if (missing := next((name for name in wanted if name not in skills), None)) is not None:
            near = "".join(f" Did you mean {name}?" for name in nearest(missing, skills)[:1])
            lack = f"{shown(typed)} has no usable skill {missing}".strip()
            raise UserError("\n".join([f"{lack}.{near}", *_relative(problems, root)]))

        own = {s.name for s in survey(self._workspace, [Place(f, "user", "skill") for f in folders])}
        taken = [name for name in wanted if name in own or os.path.lexists(folders[0] / name)]
        if taken and (names or taken == wanted):
            raise UserError(f"You have {', '.join(taken)} already. To replace a skill, first delete yours.")
        problems += [f"{name} is left out: you have a skill of that name" for name in taken]
        chosen = [skills[name] for name in wanted if name not in taken]
        with _file_errors():
            for skill in chosen:
                problems += _copy_skill(skill, root, self._scratch / "skills" / skill.name)
        body = [
            TextBlock(
                "\n".join(f"{s.name}: {one_line(s.front.description)}" for s in chosen), heading="Skills"
            )
        ]
        if runs := [line for skill in chosen for line in hook_lines(skill)]:
            body.append(TextBlock("\n".join(runs), heading="Runs once it is loaded, with your rights"))
        if problems:
            body.append(TextBlock("\n".join(_relative(problems, root)), heading="Problems"))
        what = f"{plural(len(chosen), 'skill')} in {abbreviate(folders[0])}"
        card = ApprovalRequest("consent", f"Install {what}?", body=tuple(body))
        return Proposal(card, lambda: _move_all(self._scratch / "skills", folders[0]), f"Installed {what}.")

    def _source(self, source: str) -> PluginSource:
        if source not in self._sources:
            with _file_errors():
                self._sources[source] = PluginSource(source, self._fetcher, self._scratch)
        return self._sources[source]

    def _propose(self, staged: Sequence[Plugin]) -> Proposal | None:
        installed = self._store.installed()
        changed, body = [], []
        for new in staged:
            if (old := installed.get(new.name)) and old.source != new.source:
                raise UserError(f"{new.name} is installed from {shown(old.source)}. Remove that one first.")
            if not (old and _same(old, new)):
                changed.append(new)
                body += PluginInfo(new, self._workspace).described(
                    PluginInfo(old, self._workspace) if old else None
                )
        if not changed:
            return None
        update = all(plugin.name in installed for plugin in changed)
        what = f"the plugin {changed[0].name}" if len(changed) == 1 else plural(len(changed), "plugin")
        card = ApprovalRequest("consent", f"{'Update' if update else 'Install'} {what}?", body=tuple(body))
        return Proposal(
            card, lambda: self._store.add(changed), f"{'Updated' if update else 'Installed'} {what}."
        )


def _same(old: Plugin, new: Plugin) -> bool:
    """A commit that changes only the marketplace's other plugins is no update."""
    same_files = old.root.parent.name == new.root.parent.name and old.root.is_dir()
    return same_files and old == replace(new, root=old.root, commit=old.commit, enabled=old.enabled)


def _relative(problems: Sequence[str], root: Path) -> list[str]:
    return [problem.replace(f"{root}{os.sep}", "") for problem in problems]


def _copy_skill(skill: Skill, root: Path, target: Path) -> list[str]:
    if skill.folder:
        return [f"{skill.name}: {problem}" for problem in Copy(Path(skill.folder), root, target).problems]
    target.mkdir(parents=True)
    (target / "SKILL.md").write_bytes(skill.data)
    return []


def _move_all(staged: Path, folder: Path) -> None:
    with _file_errors(), contextlib.ExitStack() as undo:
        folder.mkdir(parents=True, exist_ok=True)
        for skill in staged.iterdir():
            (target := folder / skill.name).mkdir()
            undo.callback(shutil.rmtree, target, ignore_errors=True)
            shutil.copytree(skill, target, symlinks=True, dirs_exist_ok=True)
        undo.pop_all()


@contextlib.contextmanager
def _file_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        raise UserError(f"Nothing was installed: {where}{error.strerror or error}.") from None
