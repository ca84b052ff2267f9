"""A small app around the conversation and the composer, and ways to read its screen."""

from contextlib import asynccontextmanager

from textual import events
from textual.app import App

from tui.app.composer.completion import Completion
from tui.app.composer.widget import Composer
from tui.app.render.lines import text_of
from tui.app.themes import THEMES
from tui.app.transcript.view import Transcript

COMMANDS = [
    Completion("/model", "[NAME]", "Choose the model"),
    Completion("/mode", "[MODE]", "Choose what needs approval"),
    Completion("/diff", "", "Show the [/last] changes"),
    Completion("/skill:repo-review", "[REF]", "Review a commit"),
]
RESOURCES = [Completion("@docs:file:///guide", "", "The guide")]


class Stage(App):
    AUTO_FOCUS = "Draft"
    ENABLE_COMMAND_PALETTE = False

    def __init__(self, workspace):
        super().__init__()
        for theme in THEMES:
            self.register_theme(theme)
        self.theme = "dark"
        self.transcript = Transcript()
        self.composer = Composer(workspace, {"/": COMMANDS, "@": RESOURCES}.get)
        self.sent, self.keys = [], []

    def compose(self):
        yield self.transcript
        yield self.composer

    def on_composer_submitted(self, message):
        self.sent.append(message.text)

    def on_key(self, event):
        self.keys.append(event.key)

    def feed(self, *happenings):
        for event in happenings:
            self.transcript.handle(event)

    def burst(self, *keys):
        """Keys that arrive in one read, as from a fast typist or a slow link."""
        for key in keys:
            self.post_message(events.Key(key, key if len(key) == 1 else None))

    @property
    def rows(self):
        return shown(self.transcript)

    @property
    def choices(self):
        return [choice.text for choice in self.composer.menu.choices]

    @property
    def warnings(self):
        return [notification.message for notification in self._notifications]


@asynccontextmanager
async def staged(workspace, size=(60, 20)):
    app = Stage(workspace)
    async with app.run_test(size=size) as pilot:
        app.pilot = pilot
        await pilot.pause()
        yield app


def shown(widget):
    """The widget's rows as it would paint them, without the outer margin and the empty end."""
    rows = [strip.text[1:].rstrip() for strip in widget.render_lines(widget.outer_size.region)]
    while rows and not rows[-1]:
        rows.pop()
    return rows


def laid_out(lines, width=60):
    return [text_of(row.lead + row.spans).rstrip() for line in lines for row in line.rows(width)]
