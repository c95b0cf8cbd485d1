"""This module compares addresses as values, however they are spelled."""

from __future__ import annotations

import ipaddress
import re

from neutron_consistency.clients.ovn.ovsdb import Row

_MAY_BE_ADDRESS = re.compile(
    r'(?<![\w.:])[0-9a-fA-F]*[.:][0-9a-fA-F.:]+(/\d+)?'
)


def canonical(word: str) -> str | None:
    """Return the address in one spelling, or None if the word is none."""
    try:
        return str(ipaddress.ip_address(word))
    except ValueError:
        return None


def respelled(words: str) -> str:
    """Return the text with each address and prefix in one spelling."""
    return _MAY_BE_ADDRESS.sub(lambda found: _respelled(found[0]), words)


def _respelled(word: str) -> str:
    try:
        parsed = ipaddress.ip_interface(word)
    except ValueError:
        return word.lower()  # This may be a MAC address.
    is_host = parsed.network.prefixlen == parsed.max_prefixlen
    return str(parsed.ip if is_host else parsed)


def of_row(row: Row) -> set[str]:
    """Return the IP addresses that the row answers for."""
    columns = row.columns.keys() & {'addresses', 'networks', 'external_ip'}
    entries = [entry for column in columns for entry in row.all(column)]
    words = [word.split('/')[0] for e in entries for word in e.split()]
    if 'vips' in row.columns:
        words += [
            vip.rpartition(':')[0].strip('[]') for vip in row.map('vips')
        ]
    return set(filter(None, map(canonical, words)))
