"""The skills of one turn. Nothing that happens on disk changes them."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING

from tui.core.errors import UserError
from tui.core.messages import Attachment, Result
from tui.core.tool import Contribution
from tui.skills.front_matter import normalise
from tui.skills.load.body import FILES
from tui.skills.skill import Skill, nearest
from tui.skills.status import Resolution
from tui.text.sanitize import one_line

if TYPE_CHECKING:
    from tui.text.keyword_search import Hit

MAX_HINTED = 3
_LEAST_PAGE = 200
_GUESS_TOKENS = 300


@dataclass(frozen=True)
class SkillSnapshot:
    offer: Contribution
    notices: tuple[str, ...]
    """For the user, of how the catalogue was cut. The same for as long as that holds."""
    _resolution: Resolution
    _attached: Callable[[str | None], list[Skill]]
    _search: "Callable[[str, int], list[Hit]]"
    _some_unlisted: bool
    _attachment: Callable[[Skill, str, int], Attachment]
    _first_page: Callable[[str, int], Result]

    def hints(self, text: str, open_file: str | None) -> list[str]:
        """Notes for the user's message: skills for the open file, and unlisted ones that match. Blocks."""
        hints = []
        attached = [skill.name for skill in self._attached(open_file)][:MAX_HINTED]
        if attached:
            hints.append(f"Skills for {one_line(open_file or '', 80)}: {', '.join(attached)}")
        if self._some_unlisted:
            known = {*self.offer.costs, *attached}
            clear = (normalise(hit.name) for hit in self._search(text, MAX_HINTED + len(known)) if hit.clear)
            if names := [name for name in clear if name not in known][:MAX_HINTED]:
                hints.append(f"Skills that may help: {', '.join(names)}")
        return hints

    def matching(self, text: str, loaded: Collection[str], budget: int) -> list[Attachment]:
        """The first page of the skill that matches a request, if one does and is not loaded. Blocks."""
        hits = self._search(text, 1) if budget > _LEAST_PAGE else []
        if not hits or (name := normalise(hits[0].name)) in loaded:
            return []
        # One shared word is evidence only among a few skills, and is worth only a short one's tokens.
        guess = hits[0].words > 0 and not self._some_unlisted
        if not (hits[0].clear or guess):
            return []
        page = self._first_page(name, budget)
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
                return self._attachment(skill, arguments.strip(), budget)
        for info in listing:
            if info.name == wanted and info.status != "shadowed":
                cause = info.problem or "it is switched off; switch it on in the skills pane"
                raise UserError(f"The skill {info.name} cannot run: {cause}.")
        names = nearest(name, dict.fromkeys(info.name for info in listing))
        way_out = f"Nearest: {', '.join(names)}." if names else "`gbs-tui skills` lists them."
        raise UserError(f"There is no skill {one_line(name, 80)}. {way_out}")
