"""Deciding each skill's status from consent, the order of the sources and the off switches."""

import os
from collections.abc import Container, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from tui.skills.agents_md import AgentsFile
from tui.skills.consent import ConsentItem, Risk, SkillConsent
from tui.skills.scan.scanner import inside
from tui.skills.skill import SOURCES, Skill, SkillInfo, Status


@dataclass(frozen=True)
class Resolution:
    """Every skill with its status, once consent, shadowing and the off switches are applied."""

    listing: tuple[SkillInfo, ...] = ()
    """Sorted by source and name."""
    skills: tuple[Skill, ...] = ()
    """In the same order."""
    items: tuple[ConsentItem, ...] = ()
    """The repository's files that are used, or would be with consent."""
    agents_file: AgentsFile | None = None
    """None unless it has consent."""
    notices: list[str] = field(default_factory=list)

    @cached_property
    def ready(self) -> dict[str, Skill]:
        """The skills that the model may load, by name."""
        pairs = zip(self.listing, self.skills, strict=True)
        return {skill.name: skill for info, skill in pairs if info.status == "ready"}


def resolve(
    workspace: Path,
    skills: Sequence[Skill],
    agents_file: AgentsFile | None,
    consent: SkillConsent,
    off: Container[str],
) -> Resolution:
    valid = [skill for skill in skills if not skill.problem]
    users = {skill.name: skill for skill in reversed(valid) if not skill.foreign}
    winners: dict[str, Skill] = {}
    waiting: dict[str, Skill] = {}
    verdicts: dict[Skill, tuple[Status, str]] = {}
    items = []
    for skill in valid:
        item = _item(str(workspace), skill, users.get(skill.name)) if skill.foreign else None
        # A skill that waits for consent does not shadow one that is allowed.
        waits = item is not None and not consent.allows(item)
        if rival := winners.get(skill.name) or (waiting.get(skill.name) if waits else None):
            verdicts[skill] = ("shadowed", f"shadowed by {rival.path}")
            continue
        (waiting if waits else winners)[skill.name] = skill
        if item:
            items.append(item)
        if item and waits:
            risks = "".join(f"it {risk.words}; " for risk in consent.open_risks(item))
            verdicts[skill] = ("needs-consent", f"{risks}allow it with /trust or `gbs-tui trust`")
        elif skill.name in off:
            verdicts[skill] = ("disabled", "")
        else:
            verdicts[skill] = ("manual" if skill.front.manual else "ready", "")

    if agents_file:
        risk = (_link(agents_file.path.name, str(agents_file.real)),) if agents_file.is_risky_link else ()
        items.append(ConsentItem(agents_file.path.name, agents_file.digest, risk, text=agents_file.text))
        if not consent.allows(items[-1]):
            agents_file = None

    notices = [
        f"{item.label} is not used yet: it {risks_open[0].words}. To allow it, run `gbs-tui trust`."
        for item in items
        if consent.covers(item)
        and (risks_open := [r for r in consent.open_risks(item) if r.key not in consent.choices.declined])
    ]
    ordered = sorted(skills, key=lambda skill: (SOURCES.index(skill.source), skill.name))
    listing = (_info(skill, *verdicts.get(skill, ("invalid", skill.problem))) for skill in ordered)
    return Resolution(tuple(listing), tuple(ordered), tuple(items), agents_file, notices)


def _link(path: str, target: str) -> Risk:
    return Risk(f"{path} -> {target}", f"links to {target}")


def _item(workspace: str, skill: Skill, users: Skill | None) -> ConsentItem:
    path = skill.path.removeprefix(workspace.rstrip(os.sep) + os.sep)
    risks = []
    if skill.folder and not inside(skill.folder, workspace):
        risks.append(_link(path, skill.folder))
    if not inside(skill.real, workspace) and not (skill.folder and inside(skill.real, skill.folder)):
        risks.append(_link(path, skill.real))
    if users:
        risks.append(Risk(f"{path} shadows {skill.name}", f"would replace your own skill {users.path}"))
    return ConsentItem(path, skill.digest, tuple(risks), skill.name, skill.front.description)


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
    )
