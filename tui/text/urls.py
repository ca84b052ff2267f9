"""Which URLs can be requested, and which hosts are this machine and so never go through a proxy."""

import ipaddress
from urllib.parse import urlsplit


def is_web_url(url: str) -> bool:
    """Whether it is http or https, with a host and a usable port."""
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def is_loopback(host: str) -> bool:
    """Also for `0.0.0.0` and `::`, which many servers print as their address."""
    try:
        number = ipaddress.ip_address(host)
    except ValueError:
        return f".{host.rstrip('.')}".endswith(".localhost")
    return number.is_loopback or number.is_unspecified
