"""These functions answer simple questions about addresses and prefixes."""

from __future__ import annotations

import ipaddress


def version(address: str) -> int:
    return 6 if ':' in address else 4


def number(address: str) -> int:
    return int(ipaddress.ip_address(address))


def contains(prefix: str, inner: str | None) -> bool:
    """Return whether the prefix has that address, or that whole prefix.

    OVN and Neutron may store text that Python cannot parse. For such text, the
    answer is False.
    """
    try:
        outer = ipaddress.ip_network(prefix, False)
        part = ipaddress.ip_network(inner or '', False)
    except ValueError:
        return False
    return part.prefixlen >= outer.prefixlen and part[0] in outer


def length(prefix: str) -> int:
    return ipaddress.ip_network(prefix, False).prefixlen


def host_prefix(address: str) -> str:
    """Return the /32 or /128 prefix that has only this address."""
    return str(ipaddress.ip_network(address))


def default_prefix(version: int) -> str:
    """Return the prefix that has every address of that IP version."""
    return '::/0' if version == 6 else '0.0.0.0/0'
