"""A diagnosis follows one packet. Any part of it may be left open."""

from __future__ import annotations

import contextlib
import re
from typing import NamedTuple

from neutron_consistency.common import exceptions
from neutron_consistency.common import ips
from neutron_consistency.common import protocols
from neutron_consistency.common import text

_ICMP6 = 58


class Packet(NamedTuple):
    # This is IANA's number. ICMP stands for a ping.
    protocol: int | None = None
    port: int | None = None
    # This is the address of the other end: the source of an inbound packet,
    # or the destination of an outbound one.
    remote: str | None = None
    # The path's port sends the packet.
    is_outbound: bool = False

    @property
    def other_end(self) -> str:
        return 'destination' if self.is_outbound else 'source'

    @property
    def version(self) -> int | None:
        """Return the IP version, or None if the packet leaves it open."""
        if self.remote:
            return ips.version(self.remote)
        return 6 if self.protocol == _ICMP6 else None

    @property
    def protocol_name(self) -> str:
        """Return the protocol as the `openstack` client spells it."""
        if self.protocol in protocols.ICMP:
            return 'icmp'
        return protocols.TRANSPORT.get(self.protocol or 0, str(self.protocol))

    def __str__(self) -> str:
        what = 'anything' if self.protocol is None else self.protocol_name
        return text.sentences(
            f'protocol {what}' if what.isdecimal() else what,
            f'port {self.port}' if self.port else None,
            self.remote
            and f'{"to" if self.is_outbound else "from"} {self.remote}',
        )


def is_address(word: str) -> bool:
    """Return whether the word is meant as an address, and not as a name."""
    with contextlib.suppress(exceptions.UsageError):
        return bool(text.parse_address(word))
    return bool(
        re.fullmatch(
            r'[\d./]*|[\da-f]*:[\da-f]*:[\da-f:./]*', word.strip().lower()
        )
    )


def parse(
    protocol: str | None, port: str | None, source: str | None
) -> Packet:
    number = None if protocol is None else _parse_protocol(protocol)
    has_ports = number in protocols.TRANSPORT
    if has_ports and port is None:
        raise exceptions.UsageError(f'Give the port of {protocol} too.')
    if port is not None and not has_ports:
        raise exceptions.UsageError(
            'A port needs the protocol tcp, udp or sctp.'
        )
    if source is not None and _is_range(source):
        raise exceptions.UsageError(
            f'{source!r} is a range. Give one address.'
        )
    return Packet(
        number,
        None if port is None else _parse_port(port),
        None if source is None else text.parse_address(source),
    )


def _parse_protocol(word: str) -> int:
    number = protocols.number(word.strip()[:20])
    if not number or number > 255:
        raise exceptions.UsageError(
            f'{word!r} is not a protocol. Give tcp, udp, icmp, another name '
            'that Neutron takes, or a number from 1 to 255.'
        )
    return number


def _parse_port(word: str) -> int:
    digits = word.strip()
    if not (
        digits.isdecimal() and len(digits) < 6 and 0 < int(digits) < 2**16
    ):
        raise exceptions.UsageError(
            f'{word!r} is not a port: it must be a number from 1 to 65535.'
        )
    return int(digits)


def _is_range(source: str) -> bool:
    address, slash, length = source.strip().partition('/')
    return bool(slash) and length != ('128' if ':' in address else '32')
