"""A server's desired and actual state, for the manager and the front ends."""

from dataclasses import dataclass, replace
from typing import Literal

from tui.mcp.config.entry import ServerConfig

State = Literal[
    "idle", "starting", "restarting", "ready", "needs-consent", "needs-login", "disabled", "failed"
]
BlockedReason = Literal["needs-consent", "disabled"]


@dataclass(frozen=True)
class DesiredState:
    """What an MCP server should run with: its entry, its tools' prefix, and whether it may run."""

    entry: ServerConfig
    prefix: str
    blocked: BlockedReason | None
    """Why the server may not run; None if it may."""

    def runs_like(self, other: "DesiredState") -> bool:
        """Whether the process can stay. An entry that only moved between a repository's files is the same."""
        moved = replace(self.entry, file=other.entry.file, source=other.entry.source)
        return (
            self.entry.from_repository == other.entry.from_repository and replace(self, entry=moved) == other
        )


@dataclass(frozen=True)
class ToolInfo:
    """An MCP tool's row in the servers pane and in `gbs-tui mcp`."""

    name: str
    description: str


@dataclass(frozen=True)
class ServerInfo:
    """An MCP server's row in the servers pane and in `gbs-tui mcp`."""

    name: str
    source: str
    transport: str
    state: State
    problem: str = ""
    pending: str = ""
    """What will happen to it once the turn is over."""
    tools: tuple[ToolInfo, ...] = ()
    cost: int = 0
    """The tokens of its schemas, which are not sent while it is on demand."""
    on_demand: bool = False
    pid: int | None = None
    written: str = ""
