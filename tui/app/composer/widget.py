"""The composer: the draft, with sending, history and completion around it."""

import asyncio
import contextlib
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from textual.app import ComposeResult
from textual.containers import HorizontalGroup, VerticalGroup
from textual.message import Message
from textual.widgets import Static
from textual.worker import Worker

from tui.app.composer import external_editor
from tui.app.composer.completion import Completion, CompletionList
from tui.app.composer.draft import Draft
from tui.app.composer.file_completion import FileCompleter
from tui.app.composer.fuzzy import FuzzyMatcher
from tui.app.composer.input_history import InputHistory
from tui.app.composer.symbol_completion import FindDefinitions, SymbolCompleter
from tui.app.keymap import KEYS
from tui.core.errors import UserError
from tui.core.warn_once import WarnOnce
from tui.text.sanitize import clean

_COMMAND = re.compile(r"/[^\s/]*")
_MENTION = re.compile(r'(?<![^\s(])@(?:"[^"]*|[^\s"]*)$')
_LONGEST_WORD = 300
_MOST_CHOICES = 50


class Composer(VerticalGroup):
    """The widget in which the user writes: the text box and its list of completions."""

    DEFAULT_CSS = """
    Composer .prompt { width: 3; padding: 0 1; color: $text-muted; }
    Composer:focus-within .prompt { color: $primary; text-style: bold; }
    """

    @dataclass
    class Submitted(Message):
        """The user has sent the draft."""

        text: str

    class Edited(Message):
        """The draft's text has changed."""

    def __init__(
        self,
        workspace: Path,
        completions: Callable[[str], Iterable[Completion]],
        take_back: Callable[[], bool] = bool,
        definitions: FindDefinitions | None = None,
    ) -> None:
        """`take_back` returns a queued message to the draft, and says whether there was one."""
        super().__init__()
        self.input = Draft(self._take_key, self._paste)
        self.menu = CompletionList()
        self._completions, self._take_back = completions, take_back
        self._workspace = workspace
        self._history = InputHistory(workspace)
        self._files = FileCompleter(workspace)
        self._symbols = SymbolCompleter(definitions)
        self._word = ""
        """What is being completed: the command or mention that ends at the cursor."""
        self._closed_on: str | None = None
        """The list stays closed while the draft is this text: the user closed it, or did not type that."""
        self._search: Worker[None] | None = None
        self._symbol_search: Worker[None] | None = None
        self._saving = asyncio.Lock()
        self._warn_once = WarnOnce(self._warn)

    def compose(self) -> ComposeResult:
        yield self.menu
        yield HorizontalGroup(Static("›", classes="prompt"), self.input)

    @property
    def text(self) -> str:
        return self.input.whole_text

    @text.setter
    def text(self, text: str) -> None:
        self._history.leave()
        self._show(text)

    def clear(self) -> None:
        self.text = ""

    def focus_input(self) -> None:
        self.screen.set_focus(self.input, scroll_visible=False)

    def close_completion(self) -> bool:
        """Whether it was open."""
        was_open = bool(self.menu.choices)
        self._closed_on, self._word = self.input.text, ""
        self.menu.offer(())
        return was_open

    def edit_externally(self) -> None:
        try:
            self._show(external_editor.edit_draft(self.app, self.text))
        except UserError as problem:
            self._warn(problem)

    def _show(self, text: str) -> None:
        self.input.put_all(text)
        self.close_completion()

    def _warn(self, problem: UserError | str) -> None:
        self.notify(clean(str(problem)), severity="warning", markup=False)

    @contextlib.contextmanager
    def _warning_once(self) -> Iterator[None]:
        """Show a UserError as a warning, unless the same one has been shown before."""
        try:
            yield
        except UserError as problem:
            self._warn_once(str(problem))

    async def _take_key(self, key: str) -> bool:
        action = KEYS.action(key)
        if action == "editor":
            self.edit_externally()
            return True
        if action == "paste":
            self.run_worker(self._paste_clipboard(), group="clipboard")
            return True
        if action != "send" and key not in ("enter", "tab", "up", "down"):
            return False
        self._complete()  # in a burst of keys, the list has not yet heard of the last ones
        if self._word.startswith("@") and self._search and key == "tab":
            await self._offer_mentions(self._word)
        if key == "enter" and self.menu.choices and not self._fully_typed():
            self._accept()
        elif action == "send":
            self._submit()
        elif key == "enter":
            return False
        elif key == "tab":
            if not self.menu.choices:
                return bool(self._word)  # Tab was meant to complete, so it must not move the focus
            self._accept()
        elif self.menu.choices:
            self.menu.move(-1 if key == "up" else 1)
        else:
            return self._recall(-1 if key == "up" else 1)
        return True

    def _paste(self, text: str) -> None:
        from tui.app.composer import pasted_images  # not needed for the first paint

        if not text:  # what some terminals paste when the clipboard holds an image
            self.run_worker(self._paste_clipboard(asked=False), group="clipboard")
        elif paths := pasted_images.dropped_paths(text, self._workspace):
            self._mention(pasted_images.mentions(paths))
        else:
            self.input.put(text)

    async def _paste_clipboard(self, asked: bool = True) -> None:
        """With no image there, Ctrl+V pastes what was last copied in the app."""
        from tui.app.composer import pasted_images
        from tui.system.images import BadImage

        try:
            if not (paths := await asyncio.to_thread(pasted_images.from_clipboard)):
                raise UserError("The clipboard holds no image. For text, use the terminal's own paste key.")
        except UserError as problem:
            if asked and self.app.clipboard and not isinstance(problem, BadImage):
                self.input.put(self.app.clipboard)
            elif asked or isinstance(problem, BadImage):
                self._warn(problem)
        else:
            self._mention(pasted_images.mentions(paths))

    def _mention(self, text: str) -> None:
        row, column = min(self.input.selection)
        before = self.input.document[row][:column]
        if before.endswith("@"):
            self.input.put(text.removeprefix("@"))
        else:
            self.input.put(f" {text}" if before[-1:].strip() else text)

    def _submit(self) -> None:
        if text := self.text.strip("\n").rstrip():
            self._load_history()
            self._history.remember(text)
            self.clear()
            self.post_message(self.Submitted(text))
            self.run_worker(self._save(text), group="history")

    async def _save(self, text: str) -> None:
        with self._warning_once():
            async with self._saving:
                await asyncio.to_thread(self._history.save, text)

    def _load_history(self) -> None:
        with self._warning_once():
            self._history.load()

    def _recall(self, direction: int) -> bool:
        """From the draft's first or last row, or straight on from an entry that was just recalled."""
        draft, cursor = self.input, self.input.cursor_location
        navigator = draft.navigator
        at_edge = navigator.is_first_wrapped_line if direction < 0 else navigator.is_last_wrapped_line
        edge = (0, 0) if direction < 0 else draft.document.end
        if not (cursor == edge or (cursor[0] == edge[0] and at_edge(cursor))):
            return False
        if direction < 0 and self._take_back():
            return True
        self._load_history()
        if (entry := self._history.step(direction, self.text)) is None:
            return False
        self._show(entry)
        if direction < 0 and draft.wrapped_document.height > 1:
            draft.move_cursor((0, 0))
        return True

    def on_text_area_changed(self, event: Draft.Changed) -> None:
        event.stop()
        self._complete()
        self.post_message(self.Edited())

    def on_text_area_selection_changed(self, event: Draft.SelectionChanged) -> None:
        event.stop()
        if self._word:
            self._complete()

    def on_completion_list_clicked(self, event: CompletionList.Clicked) -> None:
        event.stop()
        if self.menu.choices:
            self._accept()

    def _word_at_cursor(self) -> str:
        if self._closed_on is not None:
            if self._closed_on == self.input.text:
                return ""
            self._closed_on = None
        row, column = self.input.cursor_location
        line = self.input.document[row]
        if line[column : column + 1].strip():
            return ""
        found = _COMMAND.fullmatch(line, 0, column) if row == 0 else None
        found = found or _MENTION.search(line, max(column - _LONGEST_WORD, 0), column)
        return found[0] if found else ""

    def _complete(self) -> None:
        word = self._word_at_cursor()
        if word == self._word:
            return
        before, self._word = self._word, word
        if not word.startswith("@"):
            self.menu.offer(self._offered(word) if word else ())
            return
        if not before.startswith("@"):
            self.menu.offer(())
            self._symbols.forget()
        if self._search is None:
            self._search = self.run_worker(self._search_files(), group="files")
        if self._symbol_search is None:
            self._symbol_search = self.run_worker(self._search_symbols(), group="symbols")

    def _offered(self, word: str) -> list[Completion]:
        """The app's own completions that fit the word."""
        trigger = word[0]
        known = {choice.text.removeprefix(trigger): choice for choice in self._completions(trigger)}
        names = FuzzyMatcher(known).best(word[1:], _MOST_CHOICES) if word[1:] else list(known)
        return [replace(known[name], text=trigger + name) for name in names]

    async def _search_files(self) -> None:
        """One search at a time, until it has caught up with the typing."""
        try:
            with self._warning_once():
                await self._offer_mentions(self._word)
                searched = ""
                await self._files.refresh()
                while self._word.startswith("@") and self._word != searched:
                    searched = self._word
                    await self._offer_mentions(searched)
        finally:
            self._search = None

    async def _search_symbols(self) -> None:
        """Apart from the files, which must not wait while the index catches up with the disk."""
        try:
            with self._warning_once():
                searched = ""
                while self._word.startswith("@") and self._word != searched:
                    searched = self._word
                    await self._symbols.look_up(searched[1:])
                    if self._symbols.best(self._word[1:]):
                        await self._offer_mentions(self._word, keep_choice=True)
        finally:
            self._symbol_search = None

    async def _offer_mentions(self, word: str, *, keep_choice: bool = False) -> None:
        if not word.startswith("@"):
            return
        query = word[1:].removeprefix('"')
        paths = await self._files.best(query, _MOST_CHOICES)
        if word == self._word:
            files = [Completion(f'@"{path}"' if " " in path else f"@{path}") for path in paths]
            resources = self._offered(word)
            named = [choice for choice in resources if query and choice.text.startswith(word)]
            # Definitions come before the files that hold the letters only here and there.
            close = [choice for choice in files if query.lower() in choice.text.lower()]
            choices = [*named, *close, *self._symbols.best(query), *files, *resources]
            self.menu.offer(list(dict.fromkeys(choices)), keep_choice=keep_choice)

    def _fully_typed(self) -> bool:
        """Also true while the list is behind the typing, when Enter must not take a stale choice."""
        word, chosen = self._word, self.menu.chosen.text
        stale = word.startswith("@") and not FuzzyMatcher([chosen]).best(word.replace('"', ""), 1)
        return stale or (chosen == word and not self.menu.chosen.inserts)

    def _accept(self) -> None:
        text = self.menu.chosen.inserts or self.menu.chosen.text
        row, column = self.input.cursor_location
        # A folder stays open, to go on into it.
        entering = text.endswith(("/", '/"')) and text.removesuffix('"') != self._word
        text = text.removesuffix('"') if entering else f"{text} "
        edit = self.input.replace(clean(text), (row, column - len(self._word)), (row, column))
        self.input.move_cursor(edit.end_location)
        self._complete()
