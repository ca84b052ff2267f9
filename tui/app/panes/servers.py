"""The servers pane: MCP servers with their state, tools and cost, then language servers and jobs."""

from textual.content import Content

from tui.app.panes import language_rows
from tui.app.panes.jobs import job_row, job_state, show_log
from tui.app.panes.pane import Pane
from tui.app.widgets.filter_list import wrapped
from tui.app.widgets.line_layout import MUTED, Hints, fit, plain, spread
from tui.core.approval import TextBlock
from tui.core.events import Notice
from tui.core.language_server import LanguageServerInfo
from tui.session.types import Job, ServerInfo
from tui.system.browser import open_in_browser
from tui.text.sanitize import plural
from tui.text.tokens import short

Row = ServerInfo | LanguageServerInfo | Job

# Each state has a sign and words of its own, so it can be told apart without colour.
STATES = {
    "idle": ("○", MUTED, "starts when you type"),
    "starting": ("◐", "$primary", "starting"),
    "restarting": ("↻", "$primary", "restarting"),
    "ready": ("●", "$success", "ready"),
    "needs-consent": ("?", "$warning", "needs consent"),
    "needs-login": ("!", "$warning", "needs login"),
    "disabled": ("–", MUTED, "off"),
    "failed": ("✕", "$error", "failed"),
}
PROBLEM_LINES = 4


class ServersPane(Pane[Row]):
    """The sidebar's list of MCP servers, language servers and jobs."""

    TITLE = "Servers"
    _name_width = 0
    _import_hint = ""
    _problems: tuple[str, ...] = ()

    def reread(self) -> None:
        controls = self.gbs.session.servers
        self._problems = tuple(filter(None, [self.gbs.workspace.settings_problem, *controls.problems]))
        servers, self._import_hint = controls.listing(), controls.import_hint
        ready = sum(server.state == "ready" for server in servers)
        self.summary = f"{ready} of {len(servers):,} ready" if servers else ""
        if jobs := controls.jobs:
            self.summary = " · ".join(filter(None, [self.summary, plural(len(jobs), "job")]))
        checkers = controls.language_servers()
        names = [*(server.name for server in servers), *(server.name for server in checkers)]
        self._name_width = max(map(len, names), default=0)
        self.set_items([*servers, *checkers, *jobs])

    @property
    def is_empty(self) -> bool:
        return not (self.items or self._problems or self._import_hint)

    def label(self, item: Row) -> str:
        if isinstance(item, LanguageServerInfo):
            return f"{item.name} language server"
        return item.name if isinstance(item, ServerInfo) else f"job {item.id}"

    def description(self, item: Row) -> str:
        if isinstance(item, LanguageServerInfo):
            return item.state
        return item.state if isinstance(item, ServerInfo) else item.command.line

    def above(self, width: int) -> list[Content]:
        problems = (plain(f"✕ {fault}", "$error") for fault in self._problems)
        lines = [line for problem in problems for line in wrapped(problem, width)]
        if self._import_hint:
            lines += wrapped(plain(self._import_hint, MUTED), width)
        return [*super().above(width), *lines[: None if self.has_focus else PROBLEM_LINES]]

    def row(self, item: Row, width: int) -> Content:
        if isinstance(item, LanguageServerInfo):
            return language_rows.row(item, *STATES[item.state], min(self._name_width, width // 3), width)
        if isinstance(item, Job):
            return job_row(item, width)
        sign, style, words = STATES[item.state]
        name_width = min(self._name_width, width // 3)
        cost = ""
        if item.pending:
            sign, style, state = "↻", "$warning", plain(f"pending: {item.pending}", "$warning")
        elif item.state == "ready":
            state = Content(plural(len(item.tools), "tool"))
            cost = "on demand" if item.on_demand else f"{short(item.cost)} tok" if item.cost else ""
        else:
            state = plain(item.problem if item.state == "failed" and item.problem else words, style)
        left = Content.assemble((sign, style), " ", fit(plain(item.name), name_width), "  ", state)
        return spread(left, Content.styled(cost, MUTED), width)

    def empty_hint(self) -> Content:
        return Content.assemble(
            ("A server gives the model more tools. Paste its config into .mcp.json, or run:\n", MUTED),
            "gbs-tui mcp add NAME -- COMMAND",
        )

    def details(self, item: Row) -> list[Content]:
        if isinstance(item, LanguageServerInfo):
            return language_rows.details(item, STATES[item.state][1])
        if isinstance(item, Job):
            return [plain(job_state(item), MUTED), plain(item.command.line)]
        return [
            plain(item.problem, STATES[item.state][1]),
            plain(item.pending and f"After this turn: {item.pending}", "$warning"),
            plain(f"{item.transport} · {item.source}", MUTED),
            plain(item.written),
        ]

    def hints(self, item: Row) -> Hints:
        if isinstance(item, LanguageServerInfo):
            yield "l", "log"
            return
        if isinstance(item, Job):
            yield "l", "log"
            if not item.outcome:
                yield "x", "stop"
            return
        if item.tools:
            yield "enter", "tools"
        yield "l", "log"
        if item.state == "disabled":
            yield "space", "switch on"
            return
        yield "r", {"idle": "start", "needs-consent": "review and start"}.get(item.state, "restart")
        if item.state == "needs-login":
            yield "i", "log in"
        yield "space", "switch off"

    def act(self, key: str, item: Row) -> bool:
        servers, gbs = self.gbs.session.servers, self.gbs
        if isinstance(item, LanguageServerInfo):
            if known := key in ("l", "enter"):
                now = (s for s in servers.language_servers() if s.name == item.name)
                gbs.attempt(gbs.page(f"{item.name}: log", language_rows.log(next(now, item))))
            return known
        if isinstance(item, Job):
            if known := key in ("l", "enter", "x"):
                gbs.attempt(servers.stop_job(item) if key == "x" else show_log(gbs, item))
            return known
        if key == "enter" and item.tools:
            tools = [TextBlock(tool.description, heading=tool.name) for tool in item.tools]
            gbs.attempt(gbs.page(f"{item.name}: {plural(len(tools), 'tool')}", tools))
        elif key in ("l", "enter"):
            problem = [TextBlock(item.problem)] if item.problem else []
            log = TextBlock(servers.log(item.name) or "The server has logged nothing.")
            gbs.attempt(gbs.page(f"{item.name}: log", [*problem, log]))
        elif key == "r" and item.state != "disabled":
            gbs.attempt(self._start(item))
        elif key == "space":
            gbs.attempt(servers.set_enabled(item.name, item.state == "disabled"))
        elif key == "i" and item.transport != "stdio":
            gbs.attempt(servers.login(item.name, self._open_browser))
        else:
            return False
        return True

    async def _start(self, server: ServerInfo) -> None:
        if server.state == "needs-consent":
            await self.gbs.session.trust()
            if (server.name, "idle") not in ((s.name, s.state) for s in self.gbs.session.servers.listing()):
                return
        await self.gbs.session.servers.restart(server.name)

    def _open_browser(self, url: str) -> None:
        self.gbs.emit(Notice(f"Log in with your browser. If it does not open, go to {url}"))
        if self.screen.has_class("-narrow"):
            self.gbs.focus_draft()  # the pane would cover the address
        open_in_browser(url)
