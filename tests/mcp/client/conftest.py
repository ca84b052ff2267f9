"""Opening connections that are closed after the test, with a record of all that their hooks heard."""

import os
from dataclasses import dataclass, field

import pytest

from tests.support.mcp_server import entry, recorded
from tui.mcp.client.connection import Connection
from tui.mcp.types import ConnectionCallbacks, Endpoint


@dataclass
class Heard:
    log: list = field(default_factory=list)
    exits: list = field(default_factory=list)
    secrets: list = field(default_factory=list)
    changes: list = field(default_factory=list)


@pytest.fixture
def heard():
    return Heard()


@pytest.fixture
def seen(tmp_path):
    """What the scripted server received, by method."""
    return lambda method: recorded(tmp_path / "record", method)


@pytest.fixture
def scripted(tmp_path):
    def endpoint(timeout=60, startup_timeout=60, **options):
        written = entry(record=tmp_path / "record", **options)
        limits = {"timeout": timeout, "startup_timeout": startup_timeout}
        return Endpoint(
            "test", "stdio", written["command"], tuple(written["args"]), dict(os.environ), **limits
        )

    return endpoint


@pytest.fixture
async def prepare(heard):
    connections = []

    def connection(endpoint, **hooks):
        listeners = ConnectionCallbacks(
            log=heard.log.append,
            exited=heard.exits.append,
            secret=heard.secrets.append,
            lists_changed=lambda: heard.changes.append(True),
            **hooks,
        )
        connections.append(Connection(endpoint, listeners))
        return connections[-1]

    yield connection
    for each in connections:
        await each.close()


@pytest.fixture
def connect(prepare):
    async def opened(endpoint, **hooks):
        connection = prepare(endpoint, **hooks)
        await connection.open()
        return connection

    return opened
