"""The conversation's widget: it paces the frames, and takes the keys and the mouse.

The first paint shows only the welcome, so whatever makes and draws blocks is imported where it is used.
"""

import asyncio
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar

from textual import events as ui
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.selection import SELECT_ALL, Selection
from textual.strip import Strip
from textual.visual import Visual

from tui import core
from tui.app.composer.draft import Draft
from tui.app.render.lines import Row
from tui.app.render.row_widget import RowWidget
from tui.app.transcript.search import Search
from tui.app.transcript.selection import SelectedRange, position_at
from tui.app.transcript.viewport import PositionedRow, ScrollPosition, Viewport

if TYPE_CHECKING:
    from tui.app.transcript.blocks import Block
    from tui.app.transcript.model import TranscriptModel
    from tui.core.approval import TextBlock
    from tui.core.events import Event
    from tui.core.messages import Entry

FRAME_SECONDS = 1 / 15
_MARGIN = 1
_WHEEL_ROWS = 3
_MORE = " ↓ more "


def _load(languages: Iterable[str]) -> None:
    from tui.app.render.code import lexer
    from tui.app.render.inline import parser

    parser()
    for language in languages:
        lexer(language)


def _load_lexer_for(path: str) -> None:
    from tui.app.render.code import lexer, lexer_name

    lexer(lexer_name(path))


class Transcript(RowWidget, can_focus=True):
    """The widget that shows the conversation, with scrolling, folding and selection."""

    DEFAULT_CSS = "Transcript { width: 1fr; height: 1fr; }"
    FOCUS_ON_CLICK = False
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "pick(-1)"),
        Binding("down", "pick(1)"),
        Binding("enter", "fold"),
        Binding("right", "fold(True)"),
        Binding("left", "fold(False)"),
        Binding("pageup", "page(-1)"),
        Binding("pagedown", "page(1)"),
        Binding("home", "scroll_home"),
        Binding("end", "scroll_end"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._welcome: Sequence[Content] = ()
        self._frame: asyncio.Task[None] | None = None
        self._stale = False
        self._loaded: set[str] | None = None
        self._shown: list[PositionedRow] = []
        self._welcome_rows = 0
        """How many rows stand above those of `_shown`."""
        self._pressed: ScrollPosition | None = None
        self._dragged = False
        self._covered = 0
        self._begin()

    def _begin(self) -> None:
        self._blocks: list[Block] = []
        self._viewport = Viewport(self._blocks)
        self._search = Search(self._blocks)
        self._picked: int | None = None
        self._selected: SelectedRange | None = None

    def _new_model(self) -> "TranscriptModel":
        from tui.app.transcript.model import TranscriptModel

        return TranscriptModel(self._blocks)

    _model = cached_property(_new_model)

    def handle(self, event: "Event") -> None:
        # The first paint does not import `core.events` or `core.messages`, but whoever made the event has.
        if not self._model.handle(event):
            return
        match event:
            case (
                core.events.TextDelta()
                | core.events.ReasoningDelta()
                | core.events.CallOutput()
                | core.events.CallProgress()
            ):
                self._stale = True
                if self._frame is None:
                    self._frame = asyncio.create_task(self._run_frames())
                return
            case core.events.CallUpdated(call) if isinstance(path := call.arguments.get("path"), str):
                # Loading a lexer for the file's diff would hold up the keys.
                asyncio.get_running_loop().run_in_executor(None, _load_lexer_for, path)
            case core.events.Recorded(core.messages.UserMessage(steering=False)):
                self._viewport.top = None
        self._redraw()

    def load(self, entries: Iterable["Entry"]) -> None:
        self._select(None)
        self._begin()
        self._model = self._new_model()
        for entry in entries:
            self._model.record(entry)
        self._redraw()

    def add_panel(self, title: str, text_blocks: Sequence["TextBlock"]) -> None:
        """Show a command's output. One that is taller than the screen is shown from its start."""
        from tui.app.transcript.blocks import panel_block

        self._model.add(panel_block(title, text_blocks))
        self._viewport.top = ScrollPosition(len(self._blocks) - 1, 0)
        self._viewport.visible()  # follows again if it fits
        self._redraw()

    def set_welcome(self, lines: Sequence[Content]) -> None:
        self._welcome = lines
        self._redraw()

    def cover(self, rows: int) -> None:
        """So many of the screen's bottom rows are under a card. The end stays in sight above them."""
        covered = max(self.region.bottom - (self.screen.size.height - rows), 0)
        if covered != self._covered or self._model.plan:
            self._covered = covered
            self._model.show_plan(on_card=rows > 0)
            self._redraw()

    def last_answer(self) -> str:
        return self._model.last_answer

    def find(self, text: str, step: int = 0) -> bool:
        """Go to a match, as `Search.go` does, and mark it. Whether there is one."""
        if match := self._search.go(text, step):
            self._viewport.show(match.start)
        self._redraw()
        return match is not None

    def end_search(self) -> None:
        self._search = Search(self._blocks)
        self._redraw()

    def rebuild(self) -> None:
        """Make every line anew, since some name a key."""
        for block in self._blocks:
            block.changed()
        self._redraw()

    def toggle_all(self) -> None:
        model = self._model
        model.unfolded = not model.unfolded
        for block in model.blocks:
            block.unfold(model.unfolded)
        self._select(None)

    @property
    def following(self) -> bool:
        return self._viewport.top is None

    def scroll_lines(self, rows: int) -> None:
        """Down, or up if negative. Reaching the end starts the follow again."""
        self._viewport.scroll(rows)
        self.repaint()

    def action_page(self, direction: int) -> None:
        self.scroll_lines(direction * max(self._viewport.height - 2, 1))

    def action_line(self, direction: int) -> None:
        self.scroll_lines(direction)

    def action_scroll_home(self) -> None:
        self._viewport.top = ScrollPosition(0, 0)
        self.repaint()

    def action_scroll_end(self) -> None:
        self._viewport.top, self._search.match = None, None
        self.repaint()

    def _redraw(self) -> None:
        """At the next paint, so that a burst of events is drawn once."""
        self._drawn_size = None
        self.refresh()

    async def _run_frames(self) -> None:
        """Runs only while deltas come in. Slow imports hold up a frame, and never the keys."""
        try:
            while self._stale:
                if self._model.answer:
                    wanted = set(self._model.answer.document.languages)
                    if self._loaded is None or not wanted <= self._loaded:
                        await asyncio.to_thread(_load, wanted)
                        self._loaded = wanted | (self._loaded or set())
                        continue
                self._stale = False
                self.repaint()
                await asyncio.sleep(FRAME_SECONDS)
        finally:
            self._frame = None

    def on_unmount(self) -> None:
        if self._frame:
            self._frame.cancel()

    def draw(self, width: int, height: int) -> list[Strip]:
        viewport, palette = self._viewport, self.palette
        viewport.width, viewport.height = max(width - 2 * _MARGIN, 1), max(height - self._covered, 1)
        self._shown = viewport.visible()
        if self.following and len(self._shown) > 2:
            self._keep_headline()
        strips = [palette.strip(self._highlight(*placed), width, _MARGIN) for placed in self._shown]
        if not self.following and width > 2 * len(_MORE):
            more = palette.strip(Row(((_MORE, "accent cursor"),)), len(_MORE) + 2 * _MARGIN, _MARGIN)
            strips[-1] = Strip.join([strips[-1].crop(0, width - more.cell_length), more])
        # A notice at launch does not take the welcome's place while there is room for both.
        welcome = (
            [] if not self._welcome or (self._blocks and self._model.begun) else self._draw_welcome(width)
        )
        if strips and welcome:
            fits = len(welcome) + len(strips) < viewport.height
            welcome = [*welcome, palette.strip(Row(), width)] if fits else []
        self._welcome_rows = len(welcome)
        return [*welcome, *strips]

    def _keep_headline(self) -> None:
        """Output whose call has scrolled off the top still says what it is the output of."""
        from tui.app.transcript.calls import CallBlock

        top = self._shown[0][0]
        if top.line > 0 and isinstance(block := self._blocks[top.block], CallBlock):
            headline = block.lines[0].rows(self._viewport.width)[0]
            self._shown[0] = (ScrollPosition(top.block, 0), headline)

    def _highlight(self, position: ScrollPosition, row: Row) -> Row:
        if position == (self._picked, 0, 0):
            sign = "▾" if self._blocks[position.block].unfolded else "▸"
            row = row._replace(lead=((sign, "bold"), *row.lead[1:]), fill="selected")
        marked = self._selected or self._search.match
        return marked.paint(position, row) if marked else row

    def _draw_welcome(self, width: int) -> list[Strip]:
        base = self.palette.style("")
        content = Content("\n").join(self._welcome)
        strips = Visual.to_strips(self, content, self._viewport.width, None, self.visual_style)
        edge = Strip.blank(_MARGIN, base)
        return [Strip.join([edge, strip]).adjust_cell_length(width, base) for strip in strips]

    def on_focus(self) -> None:
        blocks = self._blocks
        heads = [
            position.block
            for position, _ in self._shown
            if position.line == 0 and position.block < len(blocks)
        ]
        self._picked = next((index for index in reversed(heads) if blocks[index].foldable), None)
        self.repaint()

    def on_blur(self) -> None:
        self._picked = None
        self.repaint()

    def on_key(self, event: ui.Key) -> None:
        if event.is_printable and event.character:
            event.stop()
            self._pass_to_draft(event.character)

    def on_paste(self, event: ui.Paste) -> None:
        event.stop()
        self._pass_to_draft(event.text)

    def _pass_to_draft(self, text: str) -> None:
        """Whoever types here has forgotten where the focus is, and should lose nothing by it."""
        for draft in self.screen.query(Draft):
            draft.put(text)
            self.screen.set_focus(draft, scroll_visible=False)

    def action_pick(self, step: int) -> None:
        """Go to the next thing that folds; with none left that way, scroll."""
        blocks = self._blocks
        if not self._shown:
            return
        first, last = self._shown[0][0].block, self._shown[-1][0].block
        if self._picked is not None and first <= self._picked <= last:
            start = self._picked + step
        else:
            start = first if step > 0 else last
        ahead = range(start, len(blocks)) if step > 0 else range(min(start, len(blocks) - 1), -1, -1)
        found = next((index for index in ahead if blocks[index].foldable), None)
        if found is None:
            self.scroll_lines(step)
        else:
            self._picked = found
            self._viewport.bring_in(found)
            self.repaint()

    def action_fold(self, unfolded: bool | None = None) -> None:
        if self._picked is not None and self._picked < len(self._blocks):
            self._fold(self._picked, unfolded)

    def _fold(self, index: int, unfolded: bool | None = None) -> None:
        block, viewport = self._blocks[index], self._viewport
        following = self.following
        viewport.hold()
        held = viewport.top
        block.unfold(not block.unfolded if unfolded is None else unfolded)
        if following:  # go on following, unless that would push the block's first row out of sight
            viewport.top = None
            if viewport.visible()[0][0] > (index, 0, 0):
                viewport.top = held
        viewport.bring_in(index)
        self._select(None)

    def on_mouse_scroll_up(self, event: ui.MouseScrollUp) -> None:
        event.stop()
        self.scroll_lines(-_WHEEL_ROWS)

    def on_mouse_scroll_down(self, event: ui.MouseScrollDown) -> None:
        event.stop()
        self.scroll_lines(_WHEEL_ROWS)

    def _position(self, event: ui.MouseEvent) -> tuple[int, int]:
        """The column, and the index in `_shown`."""
        x, y = event.screen_offset - self.content_region.offset
        return x, y - self._welcome_rows

    def _pointed_at(self, event: ui.MouseEvent) -> ScrollPosition | None:
        if not self._shown:
            return None
        x, y = self._position(event)
        if y >= len(self._shown):
            x, y = self.size.width, len(self._shown) - 1
        return position_at(*self._shown[max(y, 0)], x - _MARGIN)

    def on_mouse_down(self, event: ui.MouseDown) -> None:
        if event.button == 1:
            self._pressed, self._dragged = self._pointed_at(event), False
            self.capture_mouse()

    def on_mouse_move(self, event: ui.MouseMove) -> None:
        if self._pressed is None:
            return
        y = event.screen_y - self.content_region.y
        if y <= 0 or y >= self.size.height:
            self.scroll_lines(-1 if y <= 0 else 1)
        if (position := self._pointed_at(event)) and (position != self._pressed or self._dragged):
            self._dragged = True
            start, end = sorted((self._pressed, position))
            self._select(SelectedRange(start, end._replace(offset=end.offset + 1)))

    def on_mouse_up(self) -> None:
        self._pressed = None
        self.release_mouse()

    def on_click(self, event: ui.Click) -> None:
        x, y = self._position(event)
        position, blocks = self._pointed_at(event), self._blocks
        if (
            self._dragged
            or position is None
            or not 0 <= y < len(self._shown)
            or position.block >= len(blocks)
        ):
            return
        if not self.following and y == self.size.height - 1 and x >= self.size.width - len(_MORE) - _MARGIN:
            self.action_scroll_end()
        elif position.line == 0 and blocks[position.block].foldable:
            self._fold(position.block)
        elif event.chain > 1:
            self._select(
                SelectedRange.word(position, blocks) if event.chain == 2 else SelectedRange.line(position)
            )

    def _select(self, selected: SelectedRange | None) -> None:
        # The screen is told that there is a selection, so that its own copying and clearing cover it.
        self._selected = selected
        if self.is_attached and (selected or self.text_selection):
            self.screen.selections = {self: SELECT_ALL} if selected else {}
        self.repaint()

    def selection_updated(self, selection: Selection | None) -> None:
        if self.text_selection is None and self._selected:
            self._select(None)

    def get_selection(self, selection: Selection) -> tuple[str, str] | None:
        return (self._selected.text(self._blocks), "\n") if self._selected else None
