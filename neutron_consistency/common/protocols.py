"""This module knows the IP protocols that security group rules name."""

from __future__ import annotations

TRANSPORT = {6: 'tcp', 17: 'udp', 132: 'sctp'}
ICMP = (1, 58)
# These are IANA's numbers for the names that the API takes.
_NUMBERS = {
    **{name: number for number, name in TRANSPORT.items()},
    'ah': 51,
    'dccp': 33,
    'egp': 8,
    'esp': 50,
    'gre': 47,
    'hopopt': 0,
    'icmp': 1,
    'icmpv6': 58,
    'igmp': 2,
    'ip': 0,
    'ipip': 4,
    'ipv6-encap': 41,
    'ipv6-frag': 44,
    'ipv6-icmp': 58,
    'ipv6-nonxt': 59,
    'ipv6-opts': 60,
    'ipv6-route': 43,
    'ospf': 89,
    'pgm': 113,
    'rsvp': 46,
    'udplite': 136,
    'vrrp': 112,
}


def number(word: str) -> int | None:
    """Return the protocol's number, or None if its name is unknown."""
    return int(word) if word.isdecimal() else _NUMBERS.get(word.lower())
