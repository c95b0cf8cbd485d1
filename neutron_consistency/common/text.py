"""This module parses what an operator types, and formats what they read."""

from __future__ import annotations

import contextlib
import datetime
import ipaddress
import re
from typing import Sequence
import uuid

import netaddr
from oslo_utils import timeutils

from neutron_consistency.common import exceptions

FINDING_ID_LENGTH = 16
MAX_REASON_LENGTH = 1024

_CUT = ' [the rest is left out]'
_UNITS = (('day', 86400), ('hour', 3600), ('minute', 60), ('second', 1))
_SECONDS = {'w': 604800, **{unit[0]: size for unit, size in _UNITS}}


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


def shareable(text: object) -> str:
    """Return printable text without the password of any URL in it."""
    return printable(re.sub(r'(?<=://)[^/\s]*@', '***@', str(text)))


def cell(value: object, formatter: str | None) -> object:
    """Escape a value for one of cliff's formats. JSON and YAML need none."""
    if not isinstance(value, str):
        return value
    if formatter in ('json', 'yaml'):
        return str(value)  # YAML refuses a subclass of str.
    shown = printable(value)
    # A spreadsheet would run such a cell as a formula.
    is_formula = shown.lstrip().startswith(('=', '+', '-', '@'))
    return f"'{shown}" if is_formula and formatter == 'csv' else shown


def is_storable(text: str) -> bool:
    """Return whether every database can store the text, or search for it."""
    return not re.search('[\0\ud800-\udfff\U00010000-\U0010ffff]', text)


def sentences(*parts: str | None) -> str:
    return ' '.join(filter(None, parts))


def listed(names: Sequence[str], most: int) -> str:
    rest = f' and {len(names) - most} more' if len(names) > most else ''
    return ', '.join(names[:most]) + rest


def shortened(words: str, most: int = 4000) -> str:
    """Cut a long text after a whole word, and say that it was cut."""
    if len(words) <= most:
        return words
    return f'{words[: most - len(_CUT)].rsplit(" ", 1)[0]}{_CUT}'


def counted(number: int, noun: str) -> str:
    return f'{number:,} {noun}{"s" * (number != 1)}'


def span(age: datetime.timedelta) -> str:
    """Return words such as "3 hours"."""
    seconds = max(int(age.total_seconds()), 1)
    unit, size = next(pair for pair in _UNITS if seconds >= pair[1])
    return counted(seconds // size, unit)


def is_uuid(text: str) -> bool:
    """Return whether it is a UUID as OpenStack spells one, safe in a URL."""
    return bool(re.fullmatch(r'[0-9a-f]{8}(-[0-9a-f]{4}){4}[0-9a-f]{8}', text))


def named(kind: str, id: str, name: str | None) -> str:
    return f'{kind} {id} ({name})' if name else f'{kind} {id}'


def timestamp(moment: datetime.datetime | None) -> str | None:
    return f'{moment.isoformat(timespec="seconds")[:19]}Z' if moment else None


def parse_uuid(text: str, kind: str) -> str:
    try:
        return str(uuid.UUID(text.strip().lower()))
    except ValueError:
        raise exceptions.UsageError(
            f'{text!r} is not a {kind} id: it must be a UUID.'
        ) from None


def parse_project(text: str) -> str:
    """Return the id in one spelling. A project's id need not be a UUID."""
    try:
        return uuid.UUID(text.strip().lower()).hex
    except ValueError:
        return text.strip().lower()


def project_spellings(text: str) -> list[str]:
    """Return each spelling of the id that a request may have stored."""
    found = [parse_project(text), text.strip()]
    with contextlib.suppress(exceptions.UsageError):
        found.append(parse_uuid(text, 'project'))
    return list(dict.fromkeys(map(printable, found)))


def is_project_id(text: str) -> bool:
    """Return whether it looks like Keystone's own ids, or its LDAP ids."""
    return bool(re.fullmatch(r'([0-9a-f]{32}){1,2}', parse_project(text)))


def parse_finding_id(text: str) -> str:
    id = text.strip().lower()
    if not re.fullmatch(f'[0-9a-f]{{{FINDING_ID_LENGTH}}}', id):
        raise exceptions.UsageError(
            f'{text!r} is not a finding id: it must be the '
            f'{FINDING_ID_LENGTH} hexadecimal digits that "check" prints.'
        )
    return id


def parse_reason(text: str) -> str:
    if not 0 < len(text.strip()) <= MAX_REASON_LENGTH:
        raise exceptions.UsageError(
            f'A reason of 1 to {MAX_REASON_LENGTH} characters is required.'
        )
    return printable(text.strip())


def parse_time(
    text: str, now: datetime.datetime, *, future: bool
) -> datetime.datetime:
    """Parse a time, by default in UTC, or a span such as 12h from now."""
    found = re.fullmatch(r'(\d{1,5}) ?([smhdw])', text.strip().lower())
    try:
        if found:
            seconds = int(found[1]) * _SECONDS[found[2]]
            return now + datetime.timedelta(0, seconds if future else -seconds)
        moment = timeutils.parse_isotime(text.strip().upper())
        return timeutils.normalize_time(moment)
    except (ValueError, OverflowError):
        raise exceptions.UsageError(
            f'{text!r} is not a time. Write it as 2030-01-31, '
            '2030-01-31T08:00Z, 12h or 7d.'
        ) from None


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
