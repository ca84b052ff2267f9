"""The skills of one turn. Nothing that happens on disk changes them."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from tui.core.errors import UserError
from tui.core.messages import Attachment
from tui.core.tool import Contribution
from tui.skills.auto_attach import auto_attached
from tui.skills.catalogue import Catalogue
from tui.skills.front_matter import normalise
from tui.skills.load.body import FILES, SkillPager
from tui.skills.load.paging import Bookmarks
from tui.skills.skill import nearest
from tui.skills.status import Resolution
from tui.skills.tool import SkillTool
from tui.text.keyword_search import SearchIndex
from tui.text.sanitize import one_line

MAX_HINTED = 3
_LEAST_PAGE = 200
_GUESS_TOKENS = 300


@dataclass(frozen=True)
class SkillSnapshot:
    """The skills as they were when a turn began."""

    _workspace: Path
    _window: int
    _resolution: Resolution
    _catalogue: Catalogue
    _index: SearchIndex
    _bookmarks: Bookmarks

    @cached_property
    def offer(self) -> Contribution:
        """The catalogue and the `skill` tool."""
        if not (ready := self._resolution.ready):
            return Contribution()

        def advice(called: str) -> str:
            name = normalise(called)
            return f'It is a skill: call the tool skill with {{"name": "{name}"}}.' if name in ready else ""

        tool = SkillTool(ready, self._index, self._bookmarks, searchable=self._catalogue.unlisted > 0)
        return Contribution(self._catalogue.section, (tool,), advice=advice, costs=self._catalogue.costs)

    @property
    def notices(self) -> tuple[str, ...]:
        """For the user: whether the catalogue was cut to fit the window."""
        return self._catalogue.notices

    def hints(self, text: str, open_file: str | None) -> list[str]:
        """Notes for the user's message: skills for the open file, and unlisted ones that match. Blocks."""
        hints = []
        matches = auto_attached(self._resolution.ready.values(), self._workspace, open_file)
        attached = [skill.name for skill in matches[:MAX_HINTED]]
        if attached:
            hints.append(f"Skills for {one_line(open_file or '', 80)}: {', '.join(attached)}")
        if self._catalogue.unlisted:
            known = {*self._catalogue.costs, *attached}
            clear = (
                normalise(hit.name) for hit in self._index.search(text, MAX_HINTED + len(known)) if hit.clear
            )
            if names := [name for name in clear if name not in known][:MAX_HINTED]:
                hints.append(f"Skills that may help: {', '.join(names)}")
        return hints

    def matching(self, text: str, loaded: Collection[str], budget: int) -> list[Attachment]:
        """The first page of the skill that matches a request, if one does and is not loaded. Blocks."""
        hits = self._index.search(text, 1) if budget > _LEAST_PAGE else []
        if not hits or (name := normalise(hits[0].name)) in loaded:
            return []
        # One shared word is evidence only among a few skills, and is worth only a short one's tokens.
        guess = hits[0].words > 0 and not self._catalogue.unlisted
        if not (hits[0].clear or guess):
            return []
        skill = self._resolution.ready[name]
        page = SkillPager(skill, budget, self._bookmarks).page(skill.body, 1, ())
        if not hits[0].clear and page.loads[0].tokens > _GUESS_TOKENS:
            return []
        text = page.content
        if FILES not in text:  # shown a folder, a small model looks there for the files that it is to write
            text = re.sub(r"\nFolder: .*", "", text, count=1)
        return [Attachment(f"skill {name}", text, page.loads, automatic=True)]

    def invoke(self, name: str, arguments: str, budget: int) -> Attachment:
        """`/skill:NAME arguments`, within `budget` tokens. Blocks. Raises UserError."""
        listing, wanted = self._resolution.listing, normalise(name)
        for info, skill in zip(listing, self._resolution.skills, strict=True):
            if info.name == wanted and info.status in ("ready", "manual"):
                return SkillPager(skill, budget, self._bookmarks).attachment(arguments.strip(), self._window)
        for info in listing:
            if info.name == wanted and info.status != "shadowed":
                cause = info.problem or "it is switched off; switch it on in the skills pane"
                raise UserError(f"The skill {info.name} cannot run: {cause}.")
        names = nearest(name, dict.fromkeys(info.name for info in listing))
        way_out = f"Nearest: {', '.join(names)}." if names else "`gbs-tui skills` lists them."
        raise UserError(f"There is no skill {one_line(name, 80)}. {way_out}")
