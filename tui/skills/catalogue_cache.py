"""Making each turn's snapshot. The catalogue changes only if it must, to keep the prompt cache valid."""

import threading
from pathlib import Path

from tui.skills import catalogue
from tui.skills.auto_attach import auto_attached
from tui.skills.load.paging import Bookmarks
from tui.skills.snapshot import SkillSnapshot
from tui.skills.status import Resolution
from tui.text.keyword_search import Meaning, SearchIndex


class CatalogueCache:
    """Makes each turn's snapshot, reusing the catalogue and search index while the skills are the same."""

    def __init__(self, workspace: Path, meaning: Meaning | None) -> None:
        self._meaning = meaning
        self._workspace = workspace
        self._lock = threading.Lock()
        self._listed: list[tuple[str, str, bool]] = []
        self._window = 0
        self._catalogue = catalogue.Catalogue()
        self._index = SearchIndex(())
        self._bookmarks = Bookmarks()

    def snapshot(
        self, resolution: Resolution, window: int, open_file: str | None, rebuild: bool
    ) -> SkillSnapshot:
        ready = resolution.ready.values()
        listed = [(skill.written_name, skill.front.description, skill.foreign) for skill in ready]
        documents = [(name, description) for name, description, _ in listed]
        if self._meaning:
            self._meaning.prepare(documents)
        with self._lock:
            if listed != self._listed:
                self._index = SearchIndex(documents, self._meaning)
            if rebuild or (listed, window) != (self._listed, self._window):
                ordered = dict.fromkeys([*auto_attached(ready, self._workspace, open_file), *ready])
                self._catalogue = catalogue.build(list(ordered), window)
            self._listed, self._window = listed, window
            return SkillSnapshot(
                self._workspace, window, resolution, self._catalogue, self._index, self._bookmarks
            )
