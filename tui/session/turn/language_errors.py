"""After a step's edits, telling the model and the user the errors that language servers find to be new."""

import asyncio
import contextlib
import os
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from tui.agent.history import History
from tui.agent.hooks import Hook
from tui.core.events import Notice
from tui.core.language_server import ERRORS_LABEL
from tui.core.messages import Attachment, Message, ToolMessage, UserMessage
from tui.core.tool import Action, CallContext
from tui.session.workspace import Workspace
from tui.system.credentials import is_credential_file
from tui.system.files import Unreadable, read_bytes
from tui.text.sanitize import one_line, plural
from tui.tools.files.paths import label
from tui.tools.files.text_file import TextFile

if TYPE_CHECKING:
    from tui.lsp.diagnostics import Diagnostic
    from tui.lsp.server import LanguageServer

_QUICK_SECONDS = 0.5  # a wait this short does not count against `Patience`
_MOST_READ_FILES = 12
_MOST_CANDIDATES = 300
_MOST_SHOWN = 10


class Patience:
    """How long a turn, with its subagents, will still wait for slow servers."""

    SECONDS = 1.9

    def __init__(self) -> None:
        self.seconds = self.SECONDS


@dataclass
class _Check:
    """The edits for one server that have not been reported on."""

    before: dict[Path, str | None] = field(default_factory=dict)
    """The files' texts before the first of those edits. None for a file that did not exist."""
    task: "asyncio.Task[list[Diagnostic]] | None" = None
    unchecked: int = 0
    """How many files that were read name an edited module, and were too many to check."""


class NewErrors(Hook):
    """Checks the edited files, and the likeliest of those read. A late answer joins a later step."""

    def __init__(
        self,
        workspace: Workspace,
        messages: Sequence[Message],
        *,
        may_send_back: bool = True,
        patience: Patience | None = None,
    ) -> None:
        """`messages` is the agent's own list, which grows.

        With `may_send_back`, errors that arrive after the model's answer make it go on. Without, only the
        user is told of them.
        """
        self._workspace = workspace
        self._messages = messages
        self._may_send_back = may_send_back
        self._patience = patience or Patience()
        self._before: dict[Path, str | None] = {}
        self._checks: dict[LanguageServer, _Check] = {}

    def in_subagent(self, agent_id: str, kind: str, history: History) -> Sequence[Hook]:
        return (NewErrors(self._workspace, history.messages, patience=self._patience),)

    async def before_tool(self, action: Action, context: CallContext) -> None:
        if action.kind == "edit":
            paths = (Path(os.path.realpath(path)) for path in action.paths)
            self._before = await asyncio.to_thread(self._texts, paths) | self._before

    async def before_reply(self, results: Sequence[ToolMessage]) -> Sequence[Attachment]:
        before, self._before = self._before, {}
        edited = [self._workspace.path / name for m in results if m.result.diff for name in m.result.files]
        started, touched = time.monotonic(), set()
        for extension in dict.fromkeys(path.suffix.lower() for path in edited if path in before):
            if server := await self._workspace.language_servers.for_extension(extension):
                touched.add(server)
                check = self._checks.setdefault(server, _Check())
                texts = {p: before[p] for p in edited if p in before and p.suffix.lower() == extension}
                check.before = texts | check.before
        quick = any(server.seconds < _QUICK_SECONDS for server in touched)
        for server in touched:
            if (check := self._checks[server]).task:
                check.task.cancel()  # its answer would be about texts that are gone
            check.task = self._workspace.language_servers.spawn(self._ask(server, check))
        if touched:
            await self._wait(started, _QUICK_SECONDS if quick else 0)
        return [report] if (report := self._take_report()) else []

    async def on_stop(self) -> Attachment | None:
        if self._may_send_back:
            await self._wait(time.monotonic(), 0)
            if report := self._take_report():
                return report
        for check in self._checks.values():
            if check.task:
                check.task.add_done_callback(self._tell_user)
        self._checks = {}
        return None

    async def _ask(self, server: "LanguageServer", check: _Check) -> "list[Diagnostic]":
        from tui.lsp.dependents import likeliest_first, names_module

        languages, before = server.definition.languages, check.before
        names = dict.fromkeys(reversed(_files_in(self._messages)))
        read = [self._workspace.path / name for name in names if Path(name).suffix.lower() in languages]
        candidates = [path for path in read if path not in before][:_MOST_CANDIDATES]
        others = _existing(await asyncio.to_thread(self._texts, [*before, *candidates]))
        old, new = _existing(before), {path: others.pop(path) for path in before if path in others}
        ranked = await asyncio.to_thread(likeliest_first, others, old, new)
        check.unchecked = sum(names_module(others[path], before) for path in ranked[_MOST_READ_FILES:])
        return await server.new_errors(old, new, {path: others[path] for path in ranked[:_MOST_READ_FILES]})

    async def _wait(self, started: float, at_least: float) -> None:
        if tasks := [check.task for check in self._checks.values() if check.task]:
            limit = max(self._patience.seconds, at_least)
            await asyncio.wait(tasks, timeout=max(started + limit - time.monotonic(), 0))
            if (waited := time.monotonic() - started) >= min(_QUICK_SECONDS, limit):
                self._patience.seconds -= waited

    def _take_report(self) -> Attachment | None:
        """The report on the checks that have finished."""
        errors: list[Diagnostic] = []
        unchecked = 0
        for server, check in [*self._checks.items()]:
            if check.task and check.task.done():
                errors += [] if check.task.cancelled() else check.task.result()
                unchecked += check.unchecked
                del self._checks[server]
        return _report(errors, self._workspace.path, unchecked) if errors else None

    def _tell_user(self, task: "asyncio.Task[list[Diagnostic]]") -> None:
        if not task.cancelled() and (errors := task.result()):
            self._workspace.emit(Notice(_report(errors, self._workspace.path).text, "warning"))

    def _texts(self, paths: Iterable[Path]) -> dict[Path, str | None]:
        """An error may quote its file, so those that the model may not read are left out. Blocks."""
        texts: dict[Path, str | None] = {}
        for path in paths:
            if not (is_credential_file(path) or self._workspace.permissions.denied.hides(path)):
                with contextlib.suppress(Unreadable):
                    try:
                        texts[path] = TextFile(read_bytes(path)).text
                    except FileNotFoundError:
                        texts[path] = None
        return texts


def _existing(texts: dict[Path, str | None]) -> dict[Path, str]:
    return {path: text for path, text in texts.items() if text is not None}


def _files_in(messages: Iterable[Message]) -> list[str]:
    """The files that were read, attached or edited, in order."""
    files: list[str] = []
    for message in messages:
        if isinstance(message, ToolMessage):
            files += message.result.files
        elif isinstance(message, UserMessage):
            files += (seen.path for attachment in message.attachments for seen in attachment.seen)
    return files


def _report(errors: "Sequence[Diagnostic]", workspace: Path, unchecked: int = 0) -> Attachment:
    lines = [one_line(f"{label(e.path, workspace)}:{e.line}: {e.message}", 500) for e in errors[:_MOST_SHOWN]]
    if more := len(errors) - len(lines):
        lines.append(f"… and {more:,} more.")
    if unchecked:
        lines.append(f"Not checked: {plural(unchecked, 'more file')} that may use the edited code.")
    heading = f"The edits brought {plural(len(errors), 'new error')}:"
    others = f" (and {len(errors) - 1:,} more)" if len(errors) > 1 else ""
    return Attachment(f"{ERRORS_LABEL}{lines[0]}{others}", "\n".join([heading, *lines]), automatic=True)
