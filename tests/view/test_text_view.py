"""The scrolling view of text blocks, and the clipboard."""

import base64
import os
from types import SimpleNamespace

from textual.app import App

from tests.support.waiting import until, wait_until
from tui.app import clipboard
from tui.app.widgets.text_view import TextView, block_lines
from tui.core.approval import TextBlock


class Frame(App):
    CSS = "TextView { height: auto; max-height: 6; }"

    def __init__(self, *text_blocks):
        super().__init__()
        self.view = TextView(text_blocks, reveal=True)

    def compose(self):
        yield self.view

    @property
    def rows(self):
        return [self.view.render_line(y).text.rstrip() for y in range(self.view.size.height)]


async def test_it_fits_its_text():
    app = Frame(TextBlock("x" * 40, heading="[/h]"))
    async with app.run_test(size=(21, 20)) as pilot:
        await pilot.pause()
        assert app.rows == ["[/h]", "x" * 20, "x" * 20]
        assert app.view.max_scroll_y == 0


async def test_it_scrolls_to_the_very_end():
    app = Frame(TextBlock("".join(f"echo {n} {'y' * 20}\n" for n in range(99)) + "rm -rf z", "shell"))
    async with app.run_test(size=(21, 20)) as pilot:
        await until(lambda: app.view.max_scroll_y and app.view.size.height == 6)
        app.view.scroll_end(animate=False)
        await until(lambda: app.rows[-1] == "rm -rf z")
        await pilot.resize_terminal(12, 20)
        await pilot.pause()
        app.view.scroll_end(animate=False)
        await until(lambda: app.rows[-1] == "rm -rf z")


def test_a_diffs_heights_are_those_of_its_rows_at_any_width():
    diff = f"--- a/x\n+++ b/x\n@@ -9,2 +9,2 @@\n\n-old\tline 漢字\n+{'word ' * 2000}\n+outside the hunk"
    for width in range(1, 30):
        heights = [line.height(width) for line in block_lines([TextBlock(diff, "diff")])]
        assert heights == [len(line.rows(width)) for line in block_lines([TextBlock(diff, "diff")])]


async def test_its_text_can_be_selected_across_a_wrap():
    app = Frame(TextBlock("echo one two three four five\nls", "shell"))
    async with app.run_test(size=(21, 20)) as pilot:
        await pilot.mouse_down(app.view, (5, 0))
        await pilot.hover(app.view, (1, 2))
        await pilot.mouse_up(app.view, (1, 2))
        assert app.screen.get_selected_text() == "one two three four five\nls"


def test_a_copy_goes_to_the_terminal_and_to_the_first_tool_that_works(tmp_path, monkeypatch):
    copied = tmp_path / "copied"
    keep = f"/bin/cat > '{copied}.part' && /bin/mv '{copied}.part' '{copied}'"
    for name, body in {"wl-copy": "exit 1", "xclip": keep}.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setattr(os, "environ", {"PATH": str(tmp_path), "WAYLAND_DISPLAY": "none", "DISPLAY": "none"})
    written = []
    app = App()
    app._driver = SimpleNamespace(write=written.append, is_headless=False)
    clipboard.copy(app, "漢 $(x)")
    assert written == [f"\x1b]52;c;{base64.b64encode('漢 $(x)'.encode()).decode()}\x07"]
    wait_until(copied.exists)
    assert copied.read_text() == "漢 $(x)"
