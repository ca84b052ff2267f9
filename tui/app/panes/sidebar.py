"""The column that holds both panes. On a narrow screen it is folded away until one of them is opened."""

from typing import TYPE_CHECKING

from textual.widget import Widget

from tui.app.panes.servers import ServersPane
from tui.app.panes.skills import SkillsPane

if TYPE_CHECKING:
    from tui.app.app import GbsApp


class Sidebar(Widget):
    """The skills pane above the servers pane."""

    def __init__(self, gbs: "GbsApp") -> None:
        self.skills = SkillsPane(gbs)
        self.servers = ServersPane(gbs)
        super().__init__(self.skills, self.servers)
        self._gbs = gbs
        self._stale: set[SkillsPane | ServersPane] = set()

    @property
    def opened(self) -> SkillsPane | ServersPane | None:
        return next((pane for pane in (self.skills, self.servers) if self.screen.focused is pane), None)

    def open(self, pane: SkillsPane | ServersPane) -> None:
        self.screen.set_focus(pane, scroll_visible=False)
        self.follow_focus()

    def follow_focus(self) -> None:
        """Give the room to the pane that is in use."""
        opened = self.opened
        self.set_class(opened is not None, "-open")
        for pane in (self.skills, self.servers):
            pane.set_class(pane is opened, "-open")

    def on_mount(self) -> None:
        self.watch(self.screen, "focused", self.follow_focus, init=False)

    def mark_stale(self, *panes: SkillsPane | ServersPane) -> None:
        """Have panes read their state again, once for any burst of changes."""
        if not self._stale:
            self.call_later(self._reread)
        self._stale.update(panes)

    def _reread(self) -> None:
        while self._stale:
            pane = self._stale.pop()
            pane.was_read = self._gbs.session.started.is_set()
            pane.reread()
