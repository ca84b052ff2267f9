"""The app: puts the widgets together, opens the session, and hands its events to them."""

import asyncio
import importlib
import math
import os
import time
from collections.abc import Awaitable, Callable, Iterable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, TypeVar

from textual import events
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.widget import Widget

from tui import core
from tui.app.approvals.controller import ApprovalController
from tui.app.approvals.typing_guard import is_text
from tui.app.base import BaseApp, PaneName
from tui.app.composer.completion import Completion
from tui.app.composer.widget import Composer
from tui.app.keymap import DEFAULTS, KEYS, binding
from tui.app.main_screen import MainScreen
from tui.app.panes.sidebar import Sidebar
from tui.app.status_bars import Header, StatusLine
from tui.app.submit import SubmitController
from tui.app.terminal.attention import Attention
from tui.app.terminal.parser import LONGEST_PASTE, PasteTooLong
from tui.app.themes import DARK, PLAIN, THEMES
from tui.app.transcript.find_bar import FindBar
from tui.app.transcript.view import Transcript
from tui.app.widgets.checklist import PinnedChecklist
from tui.app.widgets.welcome import welcome
from tui.core.errors import UserError
from tui.session.options import Options

if TYPE_CHECKING:
    from tui.app.dialogs.dialog import Dialog
    from tui.core.events import Event
    from tui.session.commands.registry import CommandRegistry

T = TypeVar("T")
AFTER_FIRST_PAINT = (
    "tui.session.session",
    "tui.app.transcript.model",
    "tui.app.panes.servers",
    "tui.app.panes.skills",
)
"""Imported in a thread while the user can already type. The first paint needs not even the events' types."""
SECOND_PRESS = 2.0
"""Seconds within which a second Ctrl+C quits."""
REMEDIES = {
    "busy": "Wait for it, or stop it with {stop}.",
    "no_model": "Pick one with /model.",
    "can_enlarge": "/enlarge gives it a larger one.",
    "can_redo": "/redo reverses this.",
    "can_undo": "/undo reverses this.",
}
"""The app's words for the way out, by the code of a notice or an error."""


def _with_remedy(text: str, code: str) -> str:
    return f"{text} {REMEDIES.get(code, '').format(stop=KEYS.in_prose('stop'))}".rstrip()


def _only_edits(event: events.Key | events.Paste) -> bool:
    """Whether the input merely edits the draft. Completion and all other keys need the session loaded."""
    if not isinstance(event, events.Key):
        return False
    return event.key == "backspace" or (event.is_printable and event.character not in ("/", "@"))


class GbsApp(BaseApp, inherit_bindings=False):
    """The full-screen front end."""

    TITLE = "gbs-tui"
    CSS_PATH = Path(__file__).with_name("app.tcss")
    ENABLE_COMMAND_PALETTE = False  # ours lists the slash commands, in the picker that they use
    BINDINGS: ClassVar[list[BindingType]] = [
        binding("quit", "quit"),
        binding("interrupt", "interrupt"),
        binding("cards", "cards"),
    ]

    def __init__(self, options: Options, on_loaded: Callable[[], None] | None = None) -> None:
        # With the terminal's own colours Textual sends no colour codes at all; otherwise it sends greys.
        super().__init__(ansi_color=True if "NO_COLOR" in os.environ else None)
        self.animation_level = "none"
        self.loaded = False
        self.folder = options.workspace
        self._options = options
        self._on_loaded = on_loaded
        self._loading: asyncio.Task[None] | None = None
        self._interrupted_at = -math.inf
        for theme in THEMES:
            self.register_theme(theme)
        self._settings = options.read_settings()[0]
        self.attention = Attention(self, self.folder.name, notify=self._settings.notify)
        self._use_theme()
        KEYS.configure(self._settings.keys, ())  # for the first paint; its warnings come once loaded

    def _use_theme(self) -> None:
        wanted = self._settings.theme or ""
        self.theme = PLAIN.name if self.no_color else wanted if wanted in self.available_themes else DARK.name

    def _follow_settings(self, *, at_launch: bool = False) -> None:
        """Apply the settings that are the app's own."""
        from tui.core.events import Notice
        from tui.session.commands.table import BUILT_IN

        old, new = self._settings, self.workspace.settings()
        self._settings, self.attention.notify = new, new.notify
        if at_launch or new.theme != old.theme:
            self._use_theme()
            if new.theme and new.theme not in self.available_themes:
                self.emit(Notice(f"There is no theme named {new.theme}. /theme lists them.", "warning"))
        if new.panes != old.panes:
            self.sidebar.want(new.panes)
        if new.keys != old.keys or (at_launch and new.keys):
            for problem in KEYS.configure(new.keys, BUILT_IN):
                self.emit(Notice(problem, "warning"))
            self.set_keymap(KEYS.for_textual())
            self.transcript.rebuild()

    def get_default_screen(self) -> MainScreen:
        self.sidebar = Sidebar(self, shown=self._settings.panes, on_reread=lambda: self.status.refresh())
        self.header, self.status = Header(self), StatusLine(self, self.sidebar)
        self.submitter = SubmitController(self)
        self.approvals = ApprovalController(self, self.sidebar, self.submitter)
        self.transcript, self.checklist = Transcript(), PinnedChecklist()
        self.find_bar = FindBar(self.transcript)
        self.composer = Composer(
            self.folder,
            self._completions,
            self.submitter.take_back,
            lambda start, limit: self.session.symbols(start, limit),
        )
        self.main = MainScreen(self, self.sidebar, self.submitter)
        return self.main

    def compose(self) -> ComposeResult:
        yield self.header
        main = Widget(self.transcript, self.find_bar, self.checklist, self.composer, id="main")
        yield Widget(main, self.sidebar, id="columns")
        yield self.status

    def on_mount(self) -> None:
        self.focus_draft()
        self.restore_draft(self._options.draft)
        self.transcript.set_welcome(welcome(has_model=True))
        self.call_after_refresh(lambda: self.run_worker(self._load(), group="commands"))

    async def _load(self) -> None:
        async def load() -> None:
            await asyncio.to_thread(lambda: [importlib.import_module(name) for name in AFTER_FIRST_PAINT])
            from tui.session.session import Session
            from tui.session.workspace import Workspace

            await self.sidebar.add_panes()
            self.workspace = Workspace(self._options)
            self.workspace.subscribe(self.emit)
            self.session, self.loaded = Session(self.workspace), True
            if self._on_loaded:
                self._on_loaded()
            self._follow_settings(at_launch=True)
            self._show_status()
            self.on_composer_edited()
            self.attempt(self._start())

        self._loading = self._loading or asyncio.create_task(load())
        await self._loading

    async def _start(self) -> None:
        try:
            await self._open_conversation()
        except UserError:
            self.restore_draft(self._options.first_message)  # it was meant for another conversation
            raise
        if self._options.first_message:
            self.submitter.submit(self._options.first_message)

    async def _open_conversation(self) -> None:
        try:
            await self.session.start()
        finally:
            self.sidebar.mark_stale(*self.sidebar.panes)
        if self.session.models.info is None or self.workspace.settings().local is not None:
            from tui.app.commands.model import first_run  # not needed for the first paint

            await first_run(self)
        if self._options.resume == "":
            from tui.app.commands.conversation import resume_at_launch

            await resume_at_launch(self, fork=self._options.fork)

    async def on_unmount(self) -> None:
        self.attention.restore_title()
        if self.loaded:
            await self.session.close()

    def emit(self, event: "Event") -> None:
        # The first paint does not import `core.events`, but whoever made the event has.
        if not self.is_running:
            return
        if isinstance(event, core.events.Notice) and event.code in REMEDIES:
            event = core.events.Notice(_with_remedy(event.text, event.code), event.level)
        self.transcript.handle(event)
        match event:
            case core.events.Activity(text):
                self.status.set_activity(text)
            case core.events.Progress(text):
                self.status.set_progress(text)
            case core.events.ApprovalRequested() | core.events.ApprovalResolved():
                self.header.follow_session()
                self.status.refresh()
                self.approvals.review()
            case core.events.Changed("servers" | "jobs"):
                self.sidebar.mark_stale(self.sidebar.servers)
            case core.events.Changed("conversation"):
                self.transcript.load(self.session.entries)
            case core.events.Changed("settings"):
                self._follow_settings()
            case core.events.Idle():
                self.submitter.on_idle(event)
        if isinstance(
            event, core.events.Changed | core.events.Recorded | core.events.Idle
        ) and event != core.events.Changed("servers"):
            self._show_status()
            self.sidebar.mark_stale(self.sidebar.skills)

    def _show_status(self) -> None:
        self.header.follow_session()
        self.checklist.show(self.session.todos)
        self.status.follow_session()
        self.submitter.show_queue()
        self.transcript.set_welcome(welcome(has_model=self.session.models.info is not None))

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key | events.Paste) and not event.is_forwarded:
            if not self.loaded and not _only_edits(event):
                await self._load()
            if self.approvals.is_open and await self.approvals.intercept(event):
                return
            if self.screen is self.main:
                if isinstance(event, events.Key) and self._run_unbound(event.key):
                    return
                if is_text(event) and not (self.sidebar.opened or self.find_bar.is_open):
                    self.focus_draft()
        await super().on_event(event)

    def _run_unbound(self, key: str) -> bool:
        """Act on a key of the user's for which Textual has no binding to move: a command's, or `stop`."""
        if not (action := KEYS.action(key)):
            return False
        if action not in DEFAULTS:
            self.run_command(action)
        elif action == "stop" and key != "escape":
            self.submitter.stop()
        else:
            return False
        return True

    def on_paste_too_long(self, _: PasteTooLong) -> None:
        problem = f"The paste is over {LONGEST_PASTE:,} characters. Save it to a file, and name that with @."
        self.notify(problem, severity="warning")

    def on_composer_submitted(self, message: Composer.Submitted) -> None:
        self.submitter.submit(message.text)
        self.approvals.review()

    def on_composer_edited(self) -> None:
        if not self.loaded:
            return
        # Servers and the model's client get ready while a message is typed, but not for a mere command.
        if (text := self.composer.text) and (text[0] != "/" or text.startswith(("/mcp:", "/skill:"))):
            self.session.read_ahead()
        self.approvals.review()

    def on_completion_list_toggled(self) -> None:
        self.status.refresh()

    async def action_cards(self) -> None:
        await self.approvals.toggle()

    def action_interrupt(self) -> None:
        """Ctrl+C copies a selection. With none, it stops the turn or clears the draft; twice quits."""
        if text := self.screen.get_selected_text() or getattr(self.focused, "selected_text", ""):
            self.copy(text)
            self.screen.clear_selection()
            self.composer.input.move_cursor(self.composer.input.cursor_location)
            return
        stopped = self.submitter.stop()
        if self._draft_is_active:
            if not stopped:
                self.composer.clear()
        elif time.monotonic() - self._interrupted_at < SECOND_PRESS:
            self.exit()
        self._interrupted_at = time.monotonic()
        effect = "clears the draft" if self._draft_is_active else "quits"
        self.status.flash(f"{KEYS.in_prose('interrupt')} again {effect}", SECOND_PRESS)

    @property
    def _draft_is_active(self) -> bool:
        """The draft holds text, and nothing covers it but the cards, which close when the turn stops."""
        return bool(self.composer.text) and (self.screen is self.main or self.approvals.is_open)

    def flash(self, text: str) -> None:
        self.status.flash(text)

    def retry(self) -> None:
        self.submitter.retry()

    def review_cards(self) -> None:
        self.approvals.review()

    @property
    def pane_is_open(self) -> bool:
        return self.sidebar.opened is not None

    def open_pane(self, name: PaneName) -> None:
        self.sidebar.open(self.sidebar.named(name))

    def attempt(self, work: Awaitable[object]) -> None:
        from tui.core.events import Notice

        async def run() -> None:
            try:
                await work
            except UserError as problem:
                self.emit(Notice(str(problem), "error", problem.code))
                if self.sidebar.opened:  # it may be covering the conversation
                    self.status.flash(_with_remedy(str(problem), problem.code), 6)

        self.run_worker(run(), group="commands")

    @cached_property
    def commands(self) -> "CommandRegistry":
        """The handlers and their dialogs are imported at first use, which keeps them out of the launch."""
        from tui.app.commands.table import actions

        self.session.commands.add(*actions(self))
        return self.session.commands

    def run_command(self, name: str, arguments: str = "", draft: str = "") -> None:
        async def run() -> None:
            await self.session.started.wait()
            try:
                action = self.commands.accept(name, arguments)
            except UserError as refusal:
                self.restore_draft(draft)
                self.status.flash(_with_remedy(str(refusal), refusal.code), 8, warning=True)
            else:
                await action

        self.attempt(run())

    async def show(self, dialog: "Dialog[T]") -> None:
        await self.approvals.close()
        await self.push_screen(dialog)
        dialog.take_focus()
        dialog.outcome.add_done_callback(lambda _: self.approvals.review())

    def _completions(self, trigger: str) -> Iterable[Completion]:
        if trigger == "/":
            return (Completion(f"/{c.name}", c.hint, c.description) for c in self.commands)
        resources = self.session.servers.resources()
        return (Completion(f"@{server}:{r.uri}", "", r.description or r.name) for server, r in resources)
