"""Deciding each skill's status from consent, the order of the sources and the off switches."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from tui.core.errors import UserError
from tui.skills.command_text import shell_commands
from tui.skills.consent import ConsentItem, Risk, Scope, SkillConsent, link_risk
from tui.skills.scan.scanner import inside
from tui.skills.skill import SOURCES, Kind, Skill, SkillInfo, Status, fold
from tui.system.project import from_workspace, project_folders

_UNFILLED = ("${CLAUDE_SESSION_ID}", "${CLAUDE_EFFORT}")


@dataclass(frozen=True)
class Resolution:
    """Every skill with its status, once consent, shadowing and the off switches are applied."""

    listing: tuple[SkillInfo, ...] = ()
    """Sorted by source and name."""
    skills: tuple[Skill, ...] = ()
    """In the same order."""
    items: tuple[ConsentItem, ...] = ()
    """The repository's files that are used, or would be with consent."""
    notices: list[str] = field(default_factory=list)

    @cached_property
    def ready(self) -> dict[str, Skill]:
        """The skills that the model may load, by name."""
        return {skill.name: skill for skill in self.offered("skill")}

    def offered(self, kind: Kind) -> list[Skill]:
        pairs = zip(self.listing, self.skills, strict=True)
        return [skill for info, skill in pairs if info.status == "ready" and info.kind == kind]

    def knows(self, name: str, *kinds: Kind) -> bool:
        return any(info.kind in kinds for info, _ in self._by_name.get(fold(name), ()))

    def find(self, name: str, *kinds: Kind) -> Skill | None:
        """What answers to a name: a full name before a plugin's bare one, then the first of `kinds`.

        Raises UserError if that cannot be used, or if several plugins share the name.
        """

        def rank(info: SkillInfo) -> tuple[int, ...]:
            return not info.usable, fold(info.name) != fold(name), info.name != name, kinds.index(info.kind)

        if not (found := [pair for pair in self._by_name.get(fold(name), ()) if pair[0].kind in kinds]):
            return None
        info, skill = min(found, key=lambda pair: rank(pair[0]))
        if not info.usable:
            cause = info.problem or "it is switched off; switch it on with /skills in the terminal"
            raise UserError(f"The {info.kind} {info.name} cannot run: {cause}.")
        if len(rivals := [other.name for other, _ in found if rank(other) == rank(info)]) > 1:
            raise UserError(f"Several {info.kind}s answer to that name. Use one of: {', '.join(rivals[:8])}.")
        return skill

    def skill_of(self, agent: Skill, name: str) -> Skill | None:
        """One that an agent's `skills` key names, if the model may load it. Its own plugin's comes first."""
        for wanted in (f"{agent.plugin}-{name}", name):
            with suppress(UserError):
                if (found := self.find(wanted, "skill")) and not found.front.manual:
                    return found
        return None

    @cached_property
    def _by_name(self) -> dict[str, list[tuple[SkillInfo, Skill]]]:
        index: dict[str, list[tuple[SkillInfo, Skill]]] = {}
        for info, skill in zip(self.listing, self.skills, strict=True):
            for name in {fold(info.name), fold(info.bare_name)} if info.status != "shadowed" else ():
                index.setdefault(name, []).append((info, skill))
        return index


def resolve(
    workspace: Path,
    skills: Sequence[Skill],
    guidance: Sequence[ConsentItem],
    consent: SkillConsent,
    is_off: Callable[[Skill], bool],
) -> Resolution:
    valid = [skill for skill in skills if not skill.problem]
    users = {skill.label: skill for skill in reversed(valid) if not skill.foreign}
    winners: dict[str, Skill] = {}
    waiting: dict[str, Skill] = {}
    verdicts: dict[Skill, tuple[Status, str]] = {}
    items = []
    root = str(project_folders(workspace)[-1])
    for skill in valid:
        # A command also takes `/NAME` from a skill of that name.
        own = users.get(skill.label) or (users.get(fold(skill.name)) if skill.kind == "command" else None)
        item = _item(str(workspace), root, skill, own) if skill.foreign else None
        # A skill that waits for consent does not shadow one that is allowed.
        waits = item is not None and not consent.allows(item)
        if rival := winners.get(skill.label) or (waiting.get(skill.label) if waits else None):
            verdicts[skill] = ("shadowed", f"shadowed by {rival.path}")
            continue
        (waiting if waits else winners)[skill.label] = skill
        if item:
            items.append(item)
        if item and waits:
            verdicts[skill] = ("needs-consent", consent.way_out(item))
        elif is_off(skill):
            verdicts[skill] = ("disabled", "")
        else:
            verdicts[skill] = ("manual" if skill.front.manual and skill.kind == "skill" else "ready", "")

    items += guidance
    notices = [
        f"{item.label} is not used yet: it {risks_open[0].words}. To allow it, run `gbs-tui trust`."
        for item in items
        if consent.covers(item)
        and (risks_open := [r for r in consent.open_risks(item) if r.key not in consent.choices.declined])
    ]
    ordered = sorted(skills, key=lambda skill: (SOURCES.index(skill.source), skill.name))
    listing = (_info(skill, *verdicts.get(skill, ("invalid", skill.problem))) for skill in ordered)
    found = Resolution(tuple(listing), tuple(ordered), tuple(items), notices)
    rows = zip(found.listing, found.skills, strict=True)
    return replace(found, listing=tuple(_with_unused(info, skill, found) for info, skill in rows))


def _with_unused(info: SkillInfo, skill: Skill, found: Resolution) -> SkillInfo:
    if not info.usable:
        return info
    unused = skill.unused_keys + [name for name in _UNFILLED if name.encode() in skill.data]
    if skill.kind == "agent":
        if skill.front.narrows_tools:
            unused.append("the limits in parentheses under tools")
        unused += (
            f"the missing skill {name}" for name in skill.front.skills if not found.skill_of(skill, name)
        )
    elif skill.kind == "skill" and (b"!`" in skill.data or b"`!" in skill.data) and shell_commands(skill):
        unused.append("its !`…` commands, which only a command's file runs")
    return replace(info, problem=f"{skill.path}: not used here: {', '.join(unused)}") if unused else info


def _item(workspace: str, root: str, skill: Skill, users: Skill | None) -> ConsentItem:
    path, bounds = skill.path.removeprefix(workspace.rstrip(os.sep) + os.sep), workspace
    scope: Scope = "basic" if skill.kind == "skill" else "more"
    if not inside(skill.path, workspace):
        path, bounds, scope = from_workspace(skill.path, Path(workspace)), root, "above"
    risks = []
    if skill.folder and not inside(skill.folder, bounds):
        risks.append(link_risk(path, skill.folder))
    if not inside(skill.real, bounds) and not (skill.folder and inside(skill.real, skill.folder)):
        risks.append(link_risk(path, skill.real))
    if users:
        risks.append(
            Risk(f"{path} shadows {skill.name}", f"would replace your own {users.kind} {users.path}")
        )
    return ConsentItem(
        path, skill.digest, tuple(risks), skill.name, skill.front.description, skill.kind, scope
    )


def _info(skill: Skill, status: Status, problem: str) -> SkillInfo:
    front = skill.front
    return SkillInfo(
        skill.name,
        front.description,
        Path(skill.path),
        skill.source,
        status,
        problem,
        front.argument_hint,
        front.user_invocable,
        skill.kind,
        skill.plugin,
    )
