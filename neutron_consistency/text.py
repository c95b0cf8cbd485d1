"""Text on its way in from an operator, and out to one."""

from __future__ import annotations

import datetime
import ipaddress
import re
import uuid

import netaddr

from neutron_consistency import exceptions

FINDING_ID_LENGTH = 16


def printable(text: object) -> str:
    """Escape what could drive a terminal, break a line, or not be stored.

    MySQL's three-byte utf8 cannot store characters beyond U+FFFF.
    """
    text = str(text)
    if text.isascii() and text.isprintable():
        return text
    return ''.join(
        c if c.isprintable() and c <= '\uffff' else ascii(c)[1:-1]
        for c in text
    )


def named(kind: str, id: str, name: str | None) -> str:
    return f'{kind} {id} ({name})' if name else f'{kind} {id}'


def timestamp(moment: datetime.datetime | None) -> str | None:
    return moment.strftime('%Y-%m-%dT%H:%M:%SZ') if moment else None


def parse_uuid(text: str, kind: str) -> str:
    try:
        return str(uuid.UUID(text.strip().lower()))
    except ValueError:
        raise exceptions.UsageError(
            f'{text!r} is not a {kind} id: it must be a UUID.'
        ) from None


def parse_project(text: str) -> str:
    """Keystone's ids are mostly UUIDs without hyphens, but need not be."""
    try:
        return uuid.UUID(text.strip().lower()).hex
    except ValueError:
        return text.strip().lower()


def parse_finding_id(text: str) -> str:
    id = text.strip().lower()
    if not re.fullmatch(f'[0-9a-f]{{{FINDING_ID_LENGTH}}}', id):
        raise exceptions.UsageError(
            f'{text!r} is not a finding id: it must be the '
            f'{FINDING_ID_LENGTH} hexadecimal digits that "check" prints.'
        )
    return id


def parse_check_name(text: str) -> str:
    return text.strip().lower().replace('_', '-')


def parse_address(text: str) -> str:
    """Return the address as Neutron stores it."""
    bare = re.sub(r'(/\d+|%[\w.-]+)$', '', text.strip()).strip('[]')
    if re.fullmatch(r'\d{1,3}(\.\d{1,3}){3}', bare):
        bare = '.'.join(str(int(part)) for part in bare.split('.'))
    try:
        # ipaddress is the stricter judge, but Neutron spells as netaddr does.
        return str(netaddr.IPAddress(str(ipaddress.ip_address(bare))))
    except ValueError:
        raise exceptions.UsageError(
            f'{text!r} is not an IPv4 or IPv6 address.'
        ) from None
