"""Making each turn's skills, with a catalogue that stays byte for byte the same for as long as it can."""

import threading
from pathlib import Path

from tui.core.tool import Contribution
from tui.skills import catalogue
from tui.skills.auto_attach import AutoAttach
from tui.skills.front_matter import normalise
from tui.skills.load.body import SkillPager
from tui.skills.load.paging import Bookmarks
from tui.skills.snapshot import SkillSnapshot
from tui.skills.status import Resolution
from tui.skills.tool import SkillTool
from tui.text.keyword_search import Meaning, SearchIndex


class CatalogueCache:
    def __init__(self, workspace: Path, meaning: Meaning | None) -> None:
        self._meaning = meaning
        self._workspace = workspace
        self._lock = threading.Lock()
        self._offered: list[tuple[str, str, bool]] = []
        self._window = 0
        self._catalogue = catalogue.Catalogue()
        self._index = SearchIndex(())
        self._bookmarks = Bookmarks()

    def freeze(
        self, resolution: Resolution, window: int, open_file: str | None, rebuild: bool
    ) -> SkillSnapshot:
        pairs = zip(resolution.listing, resolution.skills, strict=True)
        ready = {skill.name: skill for info, skill in pairs if info.status == "ready"}
        offered = [(skill.written_name, skill.front.description, skill.foreign) for skill in ready.values()]
        attach = AutoAttach(self._workspace, list(ready.values()))
        documents = [(name, description) for name, description, _ in offered]
        if self._meaning:
            self._meaning.prepare(documents)
        with self._lock:
            if offered != self._offered:
                self._index = SearchIndex(documents, self._meaning)
            if rebuild or (offered, window) != (self._offered, self._window):
                ordered = dict.fromkeys([*attach.matching(open_file), *ready.values()])
                self._catalogue = catalogue.build(list(ordered), window)
            self._offered, self._window = offered, window
            listed, index = self._catalogue, self._index
        tool = SkillTool(ready, index, self._bookmarks, searchable=listed.unlisted > 0)

        def advice(called: str) -> str:
            name = normalise(called)
            return f'It is a skill: call the tool skill with {{"name": "{name}"}}.' if name in ready else ""

        return SkillSnapshot(
            Contribution(listed.section, (tool,), advice=advice, costs=listed.costs)
            if ready
            else Contribution(),
            listed.notices,
            resolution,
            attach.matching,
            index.search,
            listed.unlisted > 0,
            lambda skill, words, budget: SkillPager(skill, budget, self._bookmarks).attachment(words, window),
            lambda name, budget: SkillPager(ready[name], budget, self._bookmarks).page(
                ready[name].body, 1, ()
            ),
        )
