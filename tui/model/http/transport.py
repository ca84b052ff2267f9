"""HTTP clients, and their errors in words. Proxies are honoured, but never for loopback."""

import os
import ssl

import httpx2

from tui.core.model import ModelError
from tui.model.base_url import BaseUrl
from tui.text.urls import is_loopback


def http_client(address: BaseUrl) -> httpx2.AsyncClient:
    """Blocking, as it may read the system's certificates. It follows no redirect unless told to."""
    try:
        if not is_loopback(address.parts.hostname or ""):
            return httpx2.AsyncClient()
        # A transport of our own turns the proxy variables off, and leaves SSL_CERT_FILE in force.
        # Plain HTTP needs no certificates, which are slow to load, so its context trusts none.
        verify = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT) if address.parts.scheme == "http" else True
        return httpx2.AsyncClient(transport=httpx2.AsyncHTTPTransport(verify=verify))
    except (ImportError, ValueError, OSError, httpx2.InvalidURL) as error:
        # Only the type is named: the message would quote a proxy's URL, password and all.
        raise ModelError(
            f"The proxy or certificate settings cannot be used ({type(error).__name__}). Check HTTPS_PROXY, "
            "HTTP_PROXY, ALL_PROXY, NO_PROXY and SSL_CERT_FILE. A SOCKS proxy needs the socksio package."
        ) from None


def cause(error: BaseException) -> str:
    """The system's reason, where the libraries' layers have one at the bottom."""
    inner: BaseException | None = error
    while inner:
        if isinstance(inner, BaseExceptionGroup):
            inner = inner.exceptions[0]
        if isinstance(inner, OSError) and not isinstance(inner, ssl.SSLError) and (inner.errno or 0) > 0:
            return os.strerror(inner.errno or 0).lower()
        inner = inner.__cause__ or inner.__context__
    return "timed out" if isinstance(error, httpx2.TimeoutException) else str(error) or "connection closed"
