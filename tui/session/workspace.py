"""A project folder with its settings, extensions, permissions and stored history."""

import asyncio
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from tui.agent.checks import checks_in
from tui.code.index import CodeIndex
from tui.conversations.store import ConversationSummary, list_conversations, words_of
from tui.core.approval import ConsentRequest
from tui.core.approval_queue import ApprovalQueue
from tui.core.errors import UsageError
from tui.core.events import Emit, Event, Notice
from tui.hooks.manager import HookManager
from tui.lsp.manager import LanguageServers
from tui.mcp.manager import McpManager
from tui.permissions.checker import PermissionChecker
from tui.permissions.confinement import SandboxPolicy
from tui.permissions.protected_files import protected_by_name, protected_globs
from tui.plugins.store import PluginStore
from tui.sandbox.request import Protection
from tui.sandbox.service import Sandbox
from tui.session.configuration.live_settings import LiveSettings
from tui.session.configuration.models import Models
from tui.session.configuration.semantic_search import SemanticSearch
from tui.session.options import Options
from tui.skills.manager import SkillManager
from tui.system.masks import Masks
from tui.system.project import Folders
from tui.tools.shell.jobs import Jobs
from tui.undo.service import UndoService


class Workspace:
    """Everything that needs no conversation, which is all that subcommands use. Making one starts nothing.

    Its managers (`servers`, `skills`, `undo` and so on) are for the session's own modules. Front ends use
    its methods, `path`, `settings()`, and the classes in `controls`.
    """

    def __init__(self, options: Options) -> None:
        self._listeners: list[Emit] = []
        self.options = options
        self.path = path = options.workspace
        self.folders = folders = Folders(path)
        for given in options.add_dirs:
            folders.add(given)
        self.settings = settings = LiveSettings(options, self.emit)
        self.approvals = ApprovalQueue(self.emit)
        self.masks = Masks(path)
        protection = Protection(
            protected_by_name,
            self._protected_globs,
            lambda: self.permissions.denied.unreadable(),
            self._in_use,
            self.masks.watch,
        )
        self.sandbox = Sandbox(
            path, settings, protection, self.approvals, self.emit, interactive=options.interactive
        )
        self.sandbox.folders = folders.added
        self.models = Models(settings, path, self.emit)
        self.search = SemanticSearch(settings)
        trusted, meaning = options.trust, self.search.embeddings
        self.plugins = plugins = PluginStore(lambda: settings().plugin_options)
        self.skills = SkillManager(
            path,
            settings,
            trusted=trusted,
            enabled=not options.no_skills,
            meaning=meaning,
            plugins=plugins.installed,
        )
        self.servers = McpManager(
            path,
            settings,
            self.emit,
            self.approvals,
            trusted=trusted,
            enabled=not options.no_mcp,
            sandbox=self.sandbox,
            meaning=meaning,
            plugins=plugins.enabled,
        )
        self.hooks = HookManager(
            path,
            settings,
            plugins.enabled,
            trusted=options.trust_hooks,
            front_matter=self.skills.hooks,
            can_confine=lambda: not self.sandbox.problem(),
        )
        self.code = CodeIndex(path, lambda: self.permissions.denied.keeps_from_read_file)
        self.language_servers = LanguageServers(path, settings, plugins.enabled, self.sandbox, self.emit)
        self.undo = UndoService(path, self.emit, self._writable_outside)
        self.jobs = Jobs(self.emit, self.undo.jobs_ended)

    @cached_property
    def permissions(self) -> PermissionChecker:
        """Raises UsageError for an invalid rule, which must not keep `undo` from working."""
        return PermissionChecker(
            self.path,
            self._allowed(),
            self._in_use,
            self.settings().deny,
            SandboxPolicy(
                lambda: not self.sandbox.problem(), self.settings().sandbox.always, self.options.interactive
            ),
            self.folders,
        )

    def _writable_outside(self) -> list[Path]:
        """The folders outside the workspace that commands may write."""
        opened = (path.resolve() for path in self.settings().sandbox.write if path.is_dir())
        return [*self.folders.added, *(path for path in opened if not self.folders.is_open(path))]

    def _in_use(self) -> list[Path]:
        return [
            self.plugins.folder,
            *self.skills.protected(),
            *self.servers.protected(),
            *self.hooks.protected,
        ]

    def _protected_globs(self, found: Sequence[Path]) -> list[str]:
        tops = (self.path, *self.folders.added)
        return [glob for top in tops for glob in protected_globs(top, self._in_use(), found)]

    def reload_rules(self) -> None:
        try:
            self.permissions.configure(self._allowed(), self.settings().deny)
        except UsageError as error:
            self.emit(Notice(f"{error} The last good rules stay in force.", "warning"))
        self.approvals.review()

    def _allowed(self) -> tuple[str, ...]:
        # The user wrote these commands into their own settings, which is consent to just these lines.
        checks = (f"run_command(={command})" for _, command in checks_in(self.path, self.settings().checks))
        return (*self.settings().allow, *checks)

    def subscribe(self, listener: Emit) -> None:
        """Have `listener` called with every event of the workspace and its session."""
        self._listeners.append(listener)

    def emit(self, event: Event) -> None:
        for listener in self._listeners:
            listener(event)

    @property
    def settings_warnings(self) -> list[str]:
        return self.settings.warnings

    @property
    def settings_problem(self) -> str:
        """Why the settings file does not parse just now. Empty if it does."""
        return self.settings.problem

    async def save_setting(self, key: str, value: object) -> None:
        """Write one key of the settings file. Raises UserError."""
        await self.settings.save(key, value)

    def decline_approvals(self) -> None:
        """For a subcommand, which has no way to show a request."""
        self.approvals.clear()

    def conversations(self) -> list[ConversationSummary]:
        """The stored conversations, the last used first. Blocks."""
        return list_conversations(self.path)

    def words_of(self, conversation: str) -> str:
        """What a search of a stored conversation looks through. Blocks."""
        return words_of(self.path, conversation)

    async def load_extensions(self) -> None:
        """Read the servers' configuration and the hooks, and scan the skills."""
        await self.servers.reload()
        await asyncio.to_thread(self.skills.refresh, deep=True)
        await asyncio.to_thread(self.hooks.refresh)  # after the skills, some of which have hooks

    def consent_requests(self, *, review: bool) -> list[ConsentRequest]:
        """What waits for consent. A `review` adds what the user has declined, and redefined tools."""
        requests = [
            *self.skills.consent_requests(),
            *self.servers.consent_requests(),
            *self.hooks.consent_requests(),
        ]
        if review:
            return [*requests, *self.servers.redefinition_requests()]
        return [request for request in requests if not request.declined]

    async def close(self) -> None:
        self.search.embeddings.use(None)
        parts = (self.servers, self.language_servers, self.models, self.jobs, self.hooks, self.code)
        await asyncio.gather(*(part.close() for part in parts))
        self.sandbox.close()
