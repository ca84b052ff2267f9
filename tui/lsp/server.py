"""One language server's life: started confined at its first question, and again after a crash."""

import asyncio
import contextlib
import os
import shlex
import time
from collections.abc import Callable, Mapping
from pathlib import Path

from tui.core.errors import ToolError
from tui.core.events import Changed, Emit, Notice
from tui.core.language_server import LanguageServerInfo
from tui.lsp.client import Client
from tui.lsp.connection import Broken, Refused
from tui.lsp.definitions import Definition
from tui.lsp.dependents import names_module
from tui.lsp.diagnostics import Diagnostic, new_errors
from tui.sandbox.service import Sandbox
from tui.settings.environment import child_environment
from tui.settings.schema import Settings
from tui.system.file_stamps import Stamps, stamp_files
from tui.system.processes import ProcessTree
from tui.text.sanitize import clean, one_line

_MOST_FAILURES = 3
_FORGET_SECONDS = 600  # a failure counts for this long, which leaves room for three hangs
_HUNG_SECONDS = 120
# Servers remember which imports they could not resolve, so they start anew when one of these changes.
_ENVIRONMENT = """.venv/lib/*/site-packages venv/lib/*/site-packages pyproject.toml ty.toml pyrightconfig.json
    node_modules node_modules/@types tsconfig*.json jsconfig.json go.mod Cargo.toml
    compile_commands.json build/compile_commands.json compile_flags.txt"""


class LanguageServer:
    """Tells which errors a change of some files has brought."""

    def __init__(
        self,
        definition: Definition,
        program: str,
        workspace: Path,
        settings: Callable[[], Settings],
        sandbox: Sandbox | None,
        emit: Emit,
    ) -> None:
        """Without a `sandbox` it runs unconfined."""
        self.definition = definition
        self.program = program
        self.seconds = float("inf")
        """How long its last answer took. Infinite while it works on one."""
        self._workspace = workspace
        self._settings = settings
        self._sandbox = sandbox
        self._emit = emit
        self._lock = asyncio.Lock()
        self._life: asyncio.Task[None] | None = None
        self._client: Client | None = None
        self._ready: asyncio.Future[None] = asyncio.Future()
        self._ending = False
        self._problem = ""
        self._failures: list[float] = []
        """When it failed."""
        self._files: Stamps = {}
        self._environment: object = None

    @property
    def info(self) -> LanguageServerInfo:
        return LanguageServerInfo(
            self.definition.name,
            "failed" if self._problem else "ready" if self._ready.done() else "starting",
            shlex.join([self.program, *self.definition.command[1:]]),
            self._problem,
            clean(self._client.connection.log) if self._client else "",
        )

    async def new_errors(
        self, before: Mapping[Path, str], after: Mapping[Path, str], others: Mapping[Path, str]
    ) -> list[Diagnostic]:
        """The errors that the files have with the texts `after`, and did not have with those `before`.

        `others` are unchanged files to check too. A server that fails gives no errors, and the user is told.
        """
        async with self._lock:
            started, self.seconds = time.monotonic(), float("inf")
            try:
                async with asyncio.timeout(_HUNG_SECONDS):
                    if not (client := await self._caught_up()):
                        return []
                    client.show(after, others)
                    found = await client.errors([*after, *others])
                    # Most edits leave no error, and then the old texts need no look.
                    if not (faulty := dict.fromkeys(e.path for e in found if e.path in {**before, **others})):
                        return found
                    client.show(before, others)
                    # Servers look for a module on disk, so they miss a deleted one with the old texts too.
                    gone, old = before.keys() - after.keys(), await client.errors(faulty)
                    old = [e for e in old if not all(names_module(t, gone) for t in (e.message, e.source))]
                    return new_errors(old, found)
            except TimeoutError:
                self._fail(f"It gave no answer in {_HUNG_SECONDS} s.")
                await self.close()
            except (Broken, Refused, ToolError):
                pass  # `_live` reports a server that has ended, and a refusal concerns this question alone
            finally:
                if not ((task := asyncio.current_task()) and task.cancelling()):
                    self.seconds = time.monotonic() - started
            return []

    async def close(self) -> None:
        if life := self._life:
            if not self._ending:  # a cancellation would interrupt the clearing up
                self._ending = True
                life.cancel()
            await asyncio.wait([life])

    async def _caught_up(self) -> Client | None:
        """The running client, once it knows of all changes on disk. None if the server does not start."""
        extensions = tuple(self.definition.languages)
        files = await stamp_files(self._workspace, lambda name: name.lower().endswith(extensions))
        environment = await asyncio.to_thread(self._stamp_environment)
        if environment != self._environment or self._ending:
            await self.close()
        if not self._life or self._life.done():
            if len(self._recent_failures()) >= _MOST_FAILURES:
                return None
            self._files, self._environment = files, environment
            self._ready, self._problem, self._ending = asyncio.Future(), "", False
            self._life = asyncio.create_task(self._live())
        await asyncio.wait([self._ready])
        if self._problem or not self._client:
            return None
        self._client.note_disk(self._files, files)
        self._files = files
        return self._client

    def _stamp_environment(self) -> object:
        paths = [path for pattern in _ENVIRONMENT.split() for path in self._workspace.glob(pattern)]
        with contextlib.suppress(OSError):
            return {path: os.lstat(path).st_mtime_ns for path in paths}
        return None

    async def _live(self) -> None:
        """Runs the server until it ends or this task is cancelled."""
        self._emit(Changed("servers"))
        settings, tree = self._settings(), ProcessTree()
        argv = [self.program, *self.definition.command[1:]]
        environment = child_environment(settings, settings.pass_env)[0]
        environment |= {**self.definition.environment, **tree.marker}
        async with contextlib.AsyncExitStack() as cleanup:
            cleanup.callback(self._settle)
            try:
                if self._sandbox:
                    confined = await self._sandbox.confine(argv, environment, read_only=True, network=False)
                    cleanup.push_async_callback(self._sandbox.finish, confined)
                    argv, environment = confined.argv, confined.environment
                client = Client(self.definition, self._workspace)
                await client.start(argv, environment, tree)
                self._client = client
                cleanup.push_async_callback(client.connection.close)
                await client.initialize()
                self._settle()
                self._fail(await asyncio.shield(client.connection.ended))
            except Refused as refusal:
                self._fail(f"It refused to start: {refusal}")
            except (Broken, ToolError) as error:
                self._fail(str(error))
            self._ending = True
            self._settle()

    def _settle(self) -> None:
        if not self._ready.done():
            self._ready.set_result(None)
        self._emit(Changed("servers"))

    def _recent_failures(self) -> list[float]:
        return [when for when in self._failures if time.monotonic() - when < _FORGET_SECONDS]

    def _fail(self, problem: str) -> None:
        self._problem = one_line(problem, 300)
        self._failures = [*self._recent_failures(), time.monotonic()]
        if len(self._failures) == 1:
            name = one_line(self.definition.name)
            self._emit(
                Notice(f"The language server {name} did not check an edit. {self._problem}", "warning")
            )
