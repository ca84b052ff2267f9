"""What the user has decided about a workspace's servers, and the card that asks."""

import os
import shlex
from collections.abc import Callable
from pathlib import Path

from tui.core.approval import ApprovalRequest, ConsentRequest, TextBlock
from tui.core.errors import UserError
from tui.core.messages import Json
from tui.mcp.config.entry import ServerConfig
from tui.mcp.config.expand import variables_used
from tui.mcp.trust.definition_diff import difference, spell
from tui.system.app_dirs import workspace_folder
from tui.system.credentials import is_credential_name
from tui.system.state_file import StateFile


class ServerConsent:
    """Consent and the off switch, by server name. With `trusted`, all have consent for this run."""

    def __init__(self, workspace: Path, trusted: bool, warn: Callable[[str], None]) -> None:
        self._file = StateFile(workspace_folder(workspace) / "mcp.json")
        self._trusted = trusted
        self._warn = warn
        self._servers: dict[str, Json] = {}
        self._unsaved = False

    def load(self) -> list[str]:
        """Catch up with other instances. Returns the file's fault, which leaves no server with consent."""
        if not self._unsaved:
            try:
                self._servers = _servers(self._file.read())
            except UserError as problem:
                self._servers = {}
                return [str(problem)]
        return []

    def consented(self, entry: ServerConfig) -> bool:
        approved = self._of(entry.name).get("approved") == entry.fingerprint
        return approved or self._trusted or not entry.from_repository

    def declined(self, entry: ServerConfig) -> bool:
        return self._of(entry.name).get("declined") == entry.fingerprint

    def switched_off(self, name: str) -> bool:
        return bool(self._of(name).get("off"))

    def switch(self, name: str, on: bool) -> None:
        self._change({name: {"off": None if on else True}})

    def request(self, entry: ServerConfig, recorded: Callable[[], None]) -> ConsentRequest:
        def record(yes: bool) -> None:
            approval = {"approved": entry.fingerprint, "definition": entry.definition, "declined": None}
            self._change({entry.name: approval if yes else {"declined": entry.fingerprint}})
            recorded()

        return ConsentRequest(
            _card(entry, self._of(entry.name).get("definition")), record, self.declined(entry)
        )

    def revoke(self) -> None:
        self._trusted = False
        self.load()
        if self._servers:
            self._change(
                {name: dict.fromkeys(("approved", "definition", "declined")) for name in self._servers}
            )

    def _of(self, name: str) -> Json:
        return self._servers.get(name, {})

    def _change(self, changes: dict[str, Json]) -> None:
        """A field that is None is removed."""

        def changed(servers: dict[str, Json]) -> dict[str, Json]:
            merged = {name: servers.get(name, {}) | changes.get(name, {}) for name in servers | changes}
            kept = {
                name: {k: v for k, v in fields.items() if v is not None} for name, fields in merged.items()
            }
            return {name: fields for name, fields in kept.items() if fields}

        self._servers = changed(self._servers)
        try:
            with self._file.edit() as stored:
                stored["servers"] = changed(_servers(stored))
        except UserError as problem:
            self._unsaved = True
            self._warn(f"{problem} Your choice holds for this run only.")


def _servers(stored: Json) -> dict[str, Json]:
    servers = stored.get("servers")
    return {k: v for k, v in servers.items() if isinstance(v, dict)} if isinstance(servers, dict) else {}


def _card(entry: ServerConfig, approved: Json | None) -> ApprovalRequest:
    local = entry.transport == "stdio"
    body = []
    if approved:
        body.append(
            TextBlock(difference(approved, entry.definition), "diff", "Changed since you approved it")
        )
    if local:
        body.append(TextBlock(shlex.join([entry.command, *entry.args]), "shell", "Runs, with your rights"))
    else:
        body.append(TextBlock(entry.url, heading="Connects to"))
    variables = variables_used(entry)
    target = Path(os.path.realpath(entry.file))
    details = {
        "In the folder": entry.cwd,
        "Sets": "\n".join(f"{name}={shlex.quote(value)}" for name, value in entry.env.items()),
        "Sends the headers": "\n".join(f"{name}: {value}" for name, value in entry.headers.items()),
        "Logs in with": spell(entry.definition["oauth"]) if "oauth" in entry.definition else "",
        "Receives your variables": ", ".join(variables),
        "Inherits": "your environment, without the variables named like credentials" if local else "",
        "From": entry.source if target == entry.file else f"{entry.source}, a link to {target}",
    }
    body += [TextBlock(text, heading=heading) for heading, text in details.items() if text]
    return ApprovalRequest(
        "consent",
        f"{'Start' if local else 'Connect to'} the MCP server {entry.name}?",
        asker="workspace",
        body=tuple(body),
        flags=("receives your credentials",) if any(map(is_credential_name, variables)) else (),
        remedy="gbs-tui trust, or --trust for one run",
    )
