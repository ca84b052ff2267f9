"""How much of each skill is in a context, from the pieces that its messages carry."""

from collections.abc import Iterable
from dataclasses import dataclass

from tui.core.messages import SkillLoad
from tui.skills.load.paging import loaded_version


@dataclass(frozen=True)
class Levels:
    """How much of one skill is loaded into a conversation's context."""

    pages_loaded: int = 0
    pages: int = 0
    """Of the body; 0 while none of it is loaded."""
    resources: int = 0
    tokens: int = 0
    """Of levels 2 and 3 together."""


def levels(loads: Iterable[SkillLoad]) -> dict[str, Levels]:
    """Pages count for the version that was loaded last; tokens count for all, since all take room."""
    by_skill: dict[str, list[SkillLoad]] = {}
    for load in loads:
        by_skill.setdefault(load.skill, []).append(load)
    result = {}
    for name, pieces in by_skill.items():
        body = [piece for piece in pieces if not piece.resource]
        current = [piece for piece in body if loaded_version(piece) == loaded_version(body[-1])]
        result[name] = Levels(
            pages_loaded=len({piece.page for piece in current if piece.page <= body[-1].pages}),
            pages=body[-1].pages if body else 0,
            resources=len({piece.resource for piece in pieces if piece.resource}),
            tokens=sum(piece.tokens for piece in pieces),
        )
    return result
