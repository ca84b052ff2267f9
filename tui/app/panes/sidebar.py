"""The column that holds the panes. It folds away when they are empty, hidden or without room."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from textual.widget import Widget

from tui.app.base import BaseApp, PaneName
from tui.app.keymap import KEYS

if TYPE_CHECKING:
    from tui.app.panes.pane import Pane

_LEAST_WIDTH = 43
"""Of a pane beside the conversation, as `app.tcss` has it."""


class Sidebar(Widget):
    """The panes, one above the other. An opened one shows even while the others are folded away."""

    def __init__(self, gbs: BaseApp, *, shown: bool, on_reread: Callable[[], object]) -> None:
        super().__init__(classes="-folded")
        self.panes: tuple[Pane[Any], ...] = ()
        self._gbs = gbs
        self._on_reread = on_reread
        self._wanted = shown
        self._stale: set[Pane[Any]] = set()

    async def add_panes(self) -> None:
        """Called after the first paint, since they have nothing to show before the session is loaded."""
        from tui.app.panes.servers import ServersPane
        from tui.app.panes.skills import SkillsPane

        self.skills, self.servers = SkillsPane(self._gbs), ServersPane(self._gbs)
        self.panes = (self.skills, self.servers)
        await self.mount(*self.panes)

    @property
    def opened(self) -> "Pane[Any] | None":
        return next((pane for pane in self.panes if self.screen.focused is pane), None)

    @property
    def can_toggle(self) -> bool:
        return not (self.screen.has_class("-narrow") or all(pane.is_empty for pane in self.panes))

    def named(self, name: PaneName) -> "Pane[Any]":
        return self.skills if name == "skills" else self.servers

    def open(self, pane: "Pane[Any]") -> None:
        self.screen.set_focus(pane, scroll_visible=False)
        self._share_room()

    def want(self, shown: bool) -> None:
        self._wanted = shown
        self._share_room()

    def toggle(self) -> None:
        """Hide or show the panes, also at later launches."""
        gbs = self._gbs
        gbs.focus_draft()
        self.want(not self._wanted)
        if not self._wanted:
            gbs.flash(f"The panes are hidden. {KEYS.in_prose('panes')} shows them again")
        elif not self.can_toggle:
            keys = f"{KEYS.in_prose('skills')} and {KEYS.in_prose('servers')}"
            gbs.flash(f"The panes will show when they have room and content. {keys} open them")
        gbs.attempt(gbs.workspace.save_setting("panes", self._wanted))

    def _share_room(self) -> None:
        """Give the room to the pane that is in use, and to the others no more than they fill."""
        opened = self.opened
        self.set_class(opened is not None, "-open")
        self.set_class(not self._wanted or all(pane.is_empty for pane in self.panes), "-folded")
        for pane in self.panes:
            pane.set_class(pane is opened, "-open")
            pane.styles.max_height = None if pane is opened else pane.wanted_height(_LEAST_WIDTH)

    def on_mount(self) -> None:
        self.watch(self.screen, "focused", self._share_room, init=False)

    def mark_stale(self, *panes: "Pane[Any]") -> None:
        """Have panes read their state again, once for any burst of changes."""
        if not self._stale:
            self.call_later(self._reread)
        self._stale.update(panes)

    def _reread(self) -> None:
        while self._stale:
            pane = self._stale.pop()
            pane.was_read = self._gbs.session.started.is_set()
            pane.reread()
        self._share_room()
        self._on_reread()
