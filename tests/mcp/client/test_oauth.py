"""Login, refresh and logout, against an authorisation server of our own."""

import asyncio
import shutil
import stat
import time
from dataclasses import replace
from pathlib import Path

import pytest

from tests.support.auth_server import AuthServer, Browser
from tests.support.mcp_http import HttpServer, LoopbackServer
from tests.support.waiting import until
from tui.mcp.client import oauth
from tui.mcp.types import ConnectionCallbacks, Endpoint, NeedsLogin, OAuthClient, ServerError
from tui.system.app_dirs import data_folder


@pytest.fixture
def auth():
    with AuthServer() as server:
        yield server


@pytest.fixture
def server(auth):
    with HttpServer() as server:
        auth.protect(server)
        yield server


@pytest.fixture
def endpoint(server):
    return Endpoint("web", "auto-http", url=server.url)


async def login(endpoint):
    await oauth.login(endpoint, ConnectionCallbacks(), Browser().open)


@pytest.mark.parametrize("sse", [False, True], ids=["http", "sse"])
async def test_login_refresh_and_logout(connect, auth, server, endpoint, heard, capfd, caplog, sse):
    server.sse = sse
    with pytest.raises(NeedsLogin, match="gbs-tui mcp login web"):
        await connect(endpoint)
    assert not auth.requests
    assert not oauth.logout(endpoint)

    await login(endpoint)
    connection = await connect(endpoint)
    auth.expire()
    await asyncio.gather(*(connection.call("echo", {}) for _ in range(3)))
    assert auth.grants == ["authorization_code", "refresh_token"]
    assert len(server.calls) == 3
    assert set(heard.secrets) == set(auth.issued)
    [file] = (data_folder() / "mcp-logins").glob("*.json")
    assert [stat.S_IMODE(path.stat().st_mode) for path in (file, file.parent)] == [0o600, 0o700]

    await oauth.revoke(endpoint)
    assert oauth.logout(endpoint)
    assert not (auth.access or auth.refresh or file.exists())
    with pytest.raises(NeedsLogin):
        await connection.call("echo", {})
    shown = "".join((*heard.log, *capfd.readouterr(), caplog.text))
    assert not any(token in shown for token in auth.issued)


async def test_a_later_run_refreshes_a_token_that_has_run_out(connect, auth, server, endpoint, monkeypatch):
    await login(endpoint)
    tomorrow = time.time() + 86400
    monkeypatch.setattr(time, "time", lambda: tomorrow)
    server.requests.clear()
    await asyncio.gather(connect(endpoint), connect(endpoint))  # two instances, and one refresh token
    assert auth.grants == ["authorization_code", "refresh_token"]
    assert {headers["authorization"] for _, _, headers, _ in server.requests} == {f"Bearer {auth.issued[2]}"}


async def test_a_refused_refresh_needs_a_new_login(connect, auth, endpoint):
    await login(endpoint)
    connection = await connect(endpoint)
    auth.forget()
    with pytest.raises(NeedsLogin):
        await connection.call("echo", {})
    await login(endpoint)
    assert (await connection.call("echo", {"text": "back"})).blocks[0].text == "back"


async def test_the_next_login_asks_for_the_missing_scope(connect, auth, server, endpoint):
    auth.protect(server, call_scope="write")
    await login(endpoint)
    connection = await connect(endpoint)
    with pytest.raises(NeedsLogin, match="more access"):
        await connection.call("echo", {})
    await login(endpoint)
    await connection.call("echo", {})
    assert server.calls == ["echo"]


async def test_a_token_goes_only_to_its_own_server(connect, auth, server, endpoint):
    await login(endpoint)
    connection = await connect(endpoint)
    with HttpServer() as other:
        await connect(replace(endpoint, url=other.url))
        server.intercept = lambda request: request.reply(307, headers={"location": other.url})
        with pytest.raises(ServerError, match="not followed"):
            await connection.call("echo", {})
        assert not other.calls
        assert not any("authorization" in headers for _, _, headers, _ in other.requests)


async def test_a_login_on_this_machine_avoids_the_proxy(endpoint, auth, monkeypatch):
    with LoopbackServer() as proxy:
        monkeypatch.setenv("http_proxy", proxy.origin)
        monkeypatch.setenv("no_proxy", "")
        await login(endpoint)
        assert auth.issued
        assert not proxy.requests


async def test_a_client_registered_beforehand(connect, auth, endpoint):
    auth.registers = False
    with pytest.raises(ServerError, match=r"oauth\.clientId"):
        await login(endpoint)
    client = OAuthClient("ours", "very-secret-1", scopes=("read",))
    with pytest.raises(ServerError, match=f"would go to {auth.origin}"):
        await login(replace(endpoint, oauth=client))
    endpoint = replace(endpoint, oauth=replace(client, issuer=auth.origin))
    await login(endpoint)
    [grant] = auth.access.values()
    assert (grant["client_id"], grant["scope"]) == ("ours", "read")
    auth.expire()
    assert (await connect(endpoint)).tools


async def test_logins_that_fail(auth, endpoint):
    auth.denies = True
    with pytest.raises(ServerError, match=r"login failed.*access_denied"):
        await login(endpoint)
    with pytest.raises(ServerError, match="credentials of its own"):
        await login(replace(endpoint, headers={"authorization": "Bearer x"}))
    with pytest.raises(ServerError, match="Only a server with a url"):
        await login(Endpoint("local", command="x"))
    urls = []
    abandoned = asyncio.create_task(oauth.login(endpoint, ConnectionCallbacks(), urls.append))
    await until(lambda: urls)
    abandoned.cancel()
    with pytest.raises(asyncio.CancelledError):
        await abandoned
    assert not oauth.logout(endpoint)


async def test_a_damaged_token_file_is_named_and_logout_clears_it(connect, endpoint):
    await login(endpoint)
    [file] = (data_folder() / "mcp-logins").glob("*.json")
    file.write_text("{")
    with pytest.raises(ServerError, match=f"{file.name} is damaged"):
        await connect(endpoint)
    assert oauth.logout(endpoint)
    await login(endpoint)
    assert (await connect(endpoint)).tools


async def test_the_sample_login_opens():
    shutil.copytree(Path(__file__).parents[2] / "samples/mcp-login-v1", data_folder() / "mcp-logins")
    auth = oauth.authenticator(
        Endpoint("docs", "http", url="https://docs.example/mcp"), ConnectionCallbacks()
    )
    tokens = await auth.get_tokens()
    assert (tokens.access_token, tokens.refresh_token) == ("sample-access", "sample-refresh")
