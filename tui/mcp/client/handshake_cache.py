"""Which transport and handshake worked for each server, so that the next start need not try others."""

import contextlib
import hashlib
import json
from typing import Literal, NamedTuple, get_args

from tui.core.errors import UserError
from tui.mcp.types import Endpoint
from tui.system.app_dirs import cache_folder
from tui.system.state_file import StateFile

Route = Literal["stdio", "http", "sse"]
# probe: ask for the stateless revision, and soon go on without an answer. stateless: wait for the answer.
Greeting = Literal["probe", "stateless", "initialize"]

_KEPT = 500


class HandshakeChoice(NamedTuple):
    """A transport, and the first message to send over it."""

    route: Route
    greeting: Greeting


def recall(endpoint: Endpoint) -> HandshakeChoice | None:
    """Blocking."""
    with contextlib.suppress(UserError):
        match _file().read().get(_key(endpoint)):
            case [route, greeting] if route in get_args(Route) and greeting in get_args(Greeting):
                return HandshakeChoice(route, greeting)
    return None


def remember(endpoint: Endpoint, handshake: HandshakeChoice | None) -> None:
    """Store the handshake, or forget it if None. Blocking. This is a cache, so errors are ignored."""
    with contextlib.suppress(UserError), _file().edit() as choices:
        choices.pop(_key(endpoint), None)
        if handshake:
            choices[_key(endpoint)] = handshake
        for oldest in list(choices)[:-_KEPT]:
            del choices[oldest]


def _file() -> StateFile:
    return StateFile(cache_folder() / "mcp-handshakes.json")


def _key(endpoint: Endpoint) -> str:
    """A hash, since arguments and URLs can hold secrets."""
    identity = [endpoint.transport, endpoint.command, endpoint.args, endpoint.url]
    return hashlib.sha256(json.dumps(identity).encode()).hexdigest()
