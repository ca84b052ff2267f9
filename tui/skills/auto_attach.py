"""Matching the open file against skills' `autoAttach` globs."""

import os
from collections.abc import Callable, Iterable
from functools import lru_cache
from pathlib import Path

from tui.skills.skill import Skill

_MAX_WILDCARDS = 8


@lru_cache(maxsize=20_000)
def _matcher(globs: tuple[str, ...]) -> Callable[[str], bool]:
    from wcmatch import glob  # slow to import, and most skills have no globs

    # Each further wildcard multiplies the time that a near miss can take.
    tame = [text for text in globs if text.replace("**", "*").count("*") <= _MAX_WILDCARDS]
    flags = glob.GLOBSTAR | glob.BRACE | glob.DOTGLOB | glob.NEGATE | glob.FORCEUNIX
    try:
        return glob.compile([text + "**" * text.endswith("/") for text in tame], flags=flags).match
    except Exception:  # the library's "too many expansions" has no public class
        return lambda _: False


def auto_attached(skills: Iterable[Skill], workspace: Path, open_file: str | None) -> list[Skill]:
    if not open_file:
        return []
    path = Path(os.path.normpath(workspace / open_file))
    if not path.is_relative_to(workspace):
        return []
    name = path.relative_to(workspace).as_posix()
    return [skill for skill in skills if skill.front.globs and _matcher(skill.front.globs)(name)]
