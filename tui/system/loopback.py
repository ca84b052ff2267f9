"""Which hosts are this machine, and so are never reached through a proxy."""

import ipaddress


def is_loopback(host: str) -> bool:
    """Also for `0.0.0.0` and `::`, which many servers print as their address."""
    try:
        number = ipaddress.ip_address(host)
    except ValueError:
        return f".{host.rstrip('.')}".endswith(".localhost")
    return number.is_loopback or number.is_unspecified
