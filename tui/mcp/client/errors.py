"""Whatever the SDK and the network raise, as a `ServerError` that the user can act on."""

import re
import ssl

import httpx2
from mcp.client.oauth import AuthorizationRequiredError, OAuthError, PreRegistrationRequiredError
from mcp.shared._httpx_utils import redirect_location
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError
from mcp_types import URL_ELICITATION_REQUIRED
from pydantic import ValidationError

from tui.core.errors import UserError
from tui.mcp.client import parse
from tui.mcp.client.raw_responses import RawResponses
from tui.mcp.types import Endpoint, NeedsLogin, ServerError
from tui.text.json_values import mapping

_STAND_INS = ("Server returned an error response", "Not Found")  # the SDK's, for a body that is no JSON-RPC
_NO_SESSION = re.compile("session|not initialized", re.IGNORECASE)


class HttpRefused(ServerError):
    """The server answered, with an error. `status` is HTTP's, or 0."""

    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


class SessionExpired(ServerError):
    """The server turned the request away unread, so it is safe to send in a new session."""


def ungroup(error: BaseException) -> BaseException:
    return ungroup(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error


def explain(error: BaseException, endpoint: Endpoint, responses: RawResponses | None = None) -> ServerError:
    error = ungroup(error)
    if isinstance(error, ConnectionClosedError) and error.__cause__:
        error = error.__cause__
    match error:
        case ServerError():
            return error
        case OAuthError():
            return _login_fault(error, endpoint)
        case ConnectionClosedError():
            return ServerError("The connection broke before the answer came.")
        case MCPError():
            return _refusal(error, responses or RawResponses())
        case httpx2.HTTPStatusError(response=response) if target := redirect_location(response):
            message = (
                f"It redirects to {target}, which is not followed. If that is the server, make it the url."
            )
            return HttpRefused(message, response.status_code)
        case httpx2.HTTPStatusError():
            return HttpRefused(_http_status(error.response.status_code), error.response.status_code)
        case httpx2.RequestError() | ssl.SSLError():
            host = endpoint.shown or httpx2.URL(endpoint.url).netloc.decode()
            return ServerError(_network_fault(error, host))
        case ValidationError():
            return ServerError("Its answer does not follow the protocol.")
    return ServerError(str(error) or type(error).__name__)


def _refusal(error: MCPError, responses: RawResponses) -> ServerError:
    status = responses.status
    # A lost session should be a 404, but the TypeScript SDK's examples, and so many servers, make it a 400.
    # Outside a session, a 400 that speaks of one comes from a tool, which has then run.
    lost = responses.in_session and status == 400 and _NO_SESSION.search(error.message)
    if lost or isinstance(error, SessionNotFoundError):
        return SessionExpired(f"It does not know our session: {error.message}")
    message = error.message or f"It answered with error {error.code}."
    if error.code == URL_ELICITATION_REQUIRED:
        for page in parse.items(mapping(error.data), "elicitations"):
            message += f" The user must first visit {mapping(page).get('url')}"
    if status >= 400 and error.message in _STAND_INS:
        message = _http_status(status)
    elif status in (401, 403):
        message = f"{_http_status(status)} It said: {message}"
    elif error.message.startswith("Unexpected content type"):
        message += ". Check its url."
    return HttpRefused(message, status)


def _http_status(status: int) -> str:
    answer = f"It answered HTTP {status} {httpx2.codes.get_reason_phrase(status)}".rstrip()
    if status in (401, 403):
        return f"{answer}. Check the credentials in its headers."
    return f"{answer}. Check its url and type." if status < 500 and status != 429 else f"{answer}."


def _network_fault(error: Exception, host: str) -> str:
    """Only a failure to connect is quoted: other messages can hold a header's value."""
    if isinstance(error, httpx2.ProxyError):
        return f"The proxy would not connect to {host}. Check HTTPS_PROXY and NO_PROXY."
    if isinstance(error, httpx2.ConnectError):
        if "certificate" in str(error).lower():
            return f"The certificate of {host} is not trusted ({error}). Name its authority in SSL_CERT_FILE."
        return f"Could not connect to {host} ({error}). Check that the server runs, and its url."
    if isinstance(error, httpx2.SSEError):
        return f"{host} did not send an MCP event stream. Check its url and type."
    return f"The connection to {host} broke before the answer came ({type(error).__name__})."


def _login_fault(error: OAuthError, endpoint: Endpoint) -> ServerError:
    if isinstance(error, AuthorizationRequiredError):
        need = "a login with more access" if error.reason == "insufficient_scope" else "a login"
        other = ", or check its headers" if endpoint.headers else ""
        return NeedsLogin(f"It needs {need}. Run `gbs-tui mcp login {endpoint.name}`{other}.")
    if isinstance(error, PreRegistrationRequiredError):
        return ServerError(
            f"{error.issuer} does not register clients by itself. Register one there, "
            "and give it as oauth.clientId in the server's entry, or give a token in headers."
        )
    if isinstance(error.__cause__, UserError):  # ours, wrapped by the SDK
        return ServerError(str(error.__cause__))
    # What follows the first sentence is advice for programmers, on the SDK's own settings.
    return ServerError(f"The login failed: {str(error).partition('. ')[0]}.")
