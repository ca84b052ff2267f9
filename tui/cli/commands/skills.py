"""`gbs-tui skills`: list every skill, or start a new one."""

import argparse
import json
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from tui.core.errors import UsageError, UserError
from tui.core.settings import Settings
from tui.skills.front_matter import normalise
from tui.skills.manager import SkillInfo, SkillManager
from tui.skills.scan.scanner import MAX_NAME
from tui.skills.scan.sources import project_folders
from tui.text.sanitize import clean, one_line

_TEMPLATE = """\
---
name: {name}
description: Say what this skill does and when to use it. The model chooses by this line alone.
---

# {name}

Write the steps here. Files in this folder, such as references/api.md, are loaded only when needed.
"""


def run(args: argparse.Namespace, workspace: Path, settings: Settings) -> int:
    if args.action == "new":
        path = _scaffold(workspace, args.name)
        created = f"Created {path.relative_to(workspace)}. Write its description and steps."
        print(json.dumps({"path": str(path)}) if args.json else created)
        return 0
    skills = SkillManager(workspace, settings, trusted=args.trust, enabled=not args.no_skills)
    # A notice of a changed skill is given once, so it must be shown wherever it comes up.
    for notice in skills.refresh(listing=True):
        print(notice, file=sys.stderr)
    if args.json:
        print(json.dumps({"skills": [_fields(info) for info in skills.listing()]}))
    elif skills.listing():
        print(_table(skills.listing()))
    else:
        print("Skills are off." if args.no_skills else "No skills yet. Start one: gbs-tui skills new NAME")
    return 0


def _fields(info: SkillInfo) -> dict[str, str | None]:
    return {
        "name": info.name,
        "description": info.description,
        "path": str(info.path),
        "problem": info.problem or None,
        "source": info.source,
        "status": info.status,
    }


def _table(listing: Sequence[SkillInfo]) -> str:
    names = min(max(len(info.name) for info in listing), 36)
    statuses = max(len(info.status) for info in listing)
    width = shutil.get_terminal_size((120, 24)).columns
    lines = []
    for info in listing:
        start = f"{info.name:{names}}  {info.source:7}  {info.status:{statuses}}  "
        lines.append((start + one_line(info.description, max(width - len(start), 20))).rstrip())
        if info.problem:
            lines.append("  " + " ".join(clean(info.problem).splitlines()))
    return "\n".join(lines)


def _scaffold(workspace: Path, written: str) -> Path:
    name = normalise(written)
    if not 0 < len(name) <= MAX_NAME:
        raise UsageError(
            f"A skill's name needs 1 to {MAX_NAME} Latin letters or digits, as in release-notes."
        )
    folder = project_folders(workspace)[0] / name
    path = folder / "SKILL.md"
    try:
        if (single := folder.with_suffix(".md")).exists():
            raise UserError(f"{single} is a skill already. Edit it, or choose another name.")
        folder.mkdir(parents=True, exist_ok=True)
        if any(entry.name.lower() == "skill.md" for entry in folder.iterdir()):
            raise UserError(f"{folder} is a skill already. Edit it, or choose another name.")
        with path.open("x", encoding="utf-8") as file:
            file.write(_TEMPLATE.format(name=name))
    except OSError as error:
        raise UserError(f"Could not create {path}: {error.strerror}.") from None
    return path
