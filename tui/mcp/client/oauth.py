"""Logging in to a server through the browser, and out again. The SDK refreshes the tokens as they expire."""

import asyncio
import contextlib
from collections.abc import Callable, Sequence

from mcp.client.oauth import (
    AuthorizationRequiredError,
    Discovery,
    OAuthApp,
    OAuthSteps,
    RegisteredClient,
    ServerSettings,
    StepContext,
    UserAuth,
    authorize_in_browser,
)

from tui.mcp.client.errors import explain, ungroup
from tui.mcp.client.token_store import TokenStore
from tui.mcp.client.transport.http import HttpClient, address, certificates
from tui.mcp.types import ConnectionCallbacks, Endpoint, OAuthClient, ServerError

_REVOKE_SECONDS = 5


async def login(endpoint: Endpoint, callbacks: ConnectionCallbacks, open_url: Callable[[str], None]) -> None:
    """Wait up to five minutes for the user to finish at the URL given to `open_url`. Raises ServerError."""
    store = TokenStore(endpoint.url, callbacks.secret)

    async def show(url: str) -> None:
        open_url(url)

    try:
        if endpoint.transport == "stdio":
            raise ServerError("Only a server with a url has a login. A program takes its credentials in env.")
        if _has_own_credentials(endpoint):
            raise ServerError("Its entry has credentials of its own. Remove them to log in instead.")
        await asyncio.to_thread(certificates)
        await authorize_in_browser(_auth(endpoint, store), store.challenge(), open_url=show)
    except Exception as error:
        raise explain(error, endpoint) from None
    await asyncio.to_thread(store.keep_challenge, None)


def logout(endpoint: Endpoint) -> bool:
    """Delete the tokens, and say whether there were any. Blocking."""
    return TokenStore(endpoint.url).delete()


async def revoke(endpoint: Endpoint) -> None:
    """Before `logout`: ask the authorisation server to void the tokens, if it can be reached."""
    with contextlib.suppress(Exception):  # nothing may keep the user from logging out
        auth = _auth(endpoint, TokenStore(endpoint.url))
        if tokens := await auth.get_tokens():
            context = StepContext(server_url=endpoint.url, http_client_factory=HttpClient)
            await asyncio.wait_for(OAuthSteps().revoke(context, tokens), _REVOKE_SECONDS)


def authenticator(endpoint: Endpoint, callbacks: ConnectionCallbacks) -> UserAuth | None:
    """Sends and refreshes stored tokens. It never opens a browser."""
    if _has_own_credentials(endpoint):
        return None
    return _auth(endpoint, TokenStore(endpoint.url, callbacks.secret))


async def note_challenge(endpoint: Endpoint, error: BaseException) -> None:
    error = ungroup(error)
    if isinstance(error, AuthorizationRequiredError) and error.challenge:
        await asyncio.to_thread(TokenStore(endpoint.url).keep_challenge, error.challenge)


def _has_own_credentials(endpoint: Endpoint) -> bool:
    return bool(address(endpoint).userinfo) or "authorization" in map(str.lower, endpoint.headers)


def _auth(endpoint: Endpoint, store: TokenStore) -> UserAuth:
    client = endpoint.oauth
    # A client that somebody registered has one redirect address, not one for each authorisation server.
    fixed = bool(client.client_id or client.callback_port)
    settings = ServerSettings(
        issuer=client.issuer or None,
        scopes=client.scopes or None,
        redirect_uri=f"http://localhost:{client.callback_port}/callback" if fixed else None,
        allow_fixed_redirect_uri=fixed,
    )
    is_document = client.client_id.startswith("https://")
    app = OAuthApp(
        "gbs-tui",
        store=store,
        client_metadata_url=client.client_id if is_document else None,
        server_settings={endpoint.url: settings},
        steps=_PreRegistered(client) if client.client_id and not is_document else None,
        http_client_factory=HttpClient,
    )
    return app.auth(endpoint.url, user_id="local")


class _PreRegistered(OAuthSteps):
    """The SDK's own setting for this wants an issuer, which the entries that people paste do not have."""

    def __init__(self, client: OAuthClient) -> None:
        self._client = client

    async def get_client(
        self, ctx: StepContext, discovery: Discovery, scopes: Sequence[str], /
    ) -> RegisteredClient:
        issuer, secret = discovery.authorization_server.issuer, self._client.client_secret
        if secret and not self._client.issuer:  # else the server could name anybody as the secret's receiver
            raise ServerError(
                f"Its client secret would go to {issuer}. If that is right, set oauth.issuer to it."
            )
        return RegisteredClient(issuer=issuer, client_id=self._client.client_id, client_secret=secret or None)
