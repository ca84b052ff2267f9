"""A widget that paints rows, and repaints only those that changed."""

from textual.geometry import Region, Size
from textual.strip import Strip
from textual.widget import Widget

from tui.app.render.lines import Row
from tui.app.render.palette import Palette


class RowWidget(Widget):
    """A widget whose subclass draws its rows as strips. Only changed rows are repainted."""

    # A subclass that selects does so by offsets in its text, which outlast scrolling and wrapping.
    ALLOW_SELECT = False

    def __init__(self) -> None:
        super().__init__()
        self.auto_links = False
        self._palette: Palette | None = None
        self._strips: list[Strip] = []
        self._drawn_size: Size | None = None

    @property
    def palette(self) -> Palette:
        self._palette = self._palette or Palette.of(self)
        return self._palette

    def draw(self, width: int, height: int) -> list[Strip]:
        """What is to be seen now, from the top."""
        raise NotImplementedError

    def repaint(self) -> None:
        if self._drawn_size is None or not self.is_attached:
            return  # the next paint draws anyway
        before, size = self._strips, self._drawn_size
        self._draw(size)
        changed = [y for y, strip in enumerate(self._strips) if strip is not before[y]]
        if changed:
            self.refresh(Region(0, changed[0], size.width, changed[-1] - changed[0] + 1))

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self._palette = self._drawn_size = None
        self.refresh()

    def render_line(self, y: int) -> Strip:
        strips = self._current()
        return strips[y] if y < len(strips) else Strip.blank(0)

    def render_lines(self, crop: Region) -> list[Strip]:
        if self.styles.gutter.totals != (0, 0):
            return super().render_lines(crop)
        # With no border or padding to add, the strips go out as they are, and their caches stay good.
        strips = self._current()[crop.y : crop.bottom]
        background = self.background_colors[1]
        for line_filter in self.get_line_filters():
            strips = [strip.apply_filter(line_filter, background) for strip in strips]
        return [strip.crop(crop.x, crop.right) for strip in strips]

    def _current(self) -> list[Strip]:
        if (size := self.size) != self._drawn_size:
            self._draw(size)
        return self._strips

    def _draw(self, size: Size) -> None:
        strips = self.draw(*size)[: size.height] if size else []
        blank = self.palette.strip(Row(), size.width)
        self._strips, self._drawn_size = strips + [blank] * (size.height - len(strips)), size
