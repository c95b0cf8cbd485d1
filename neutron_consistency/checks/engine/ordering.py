"""This module sorts findings for people: 10.0.0.9 comes before 10.0.0.10."""

from __future__ import annotations

import itertools
import re
import socket

from neutron_consistency.db.own.finding import Finding

_DIGITS = re.compile(r'\d+')


def packed(address: str | None) -> bytes:
    """Return bytes that sort as addresses do, with IPv4 first."""
    version, family = (
        (b'6', socket.AF_INET6)
        if address and ':' in address
        else (b'4', socket.AF_INET)
    )
    try:
        return version + socket.inet_pton(family, address or '')
    except (OSError, ValueError):
        return b''


def key(finding: Finding) -> tuple[str, str, bytes, str]:
    """Return a key that keeps the findings of each subnet together."""
    resource = finding.resource_id or ''
    if not finding.ip_address:  # The resource's id may be a VLAN id.
        resource = _DIGITS.sub(lambda digits: digits[0].zfill(10), resource)
    return (
        finding.network_id or '',
        finding.subnet_id or '',
        packed(finding.ip_address),
        resource,
    )


def sort(findings: list[Finding]) -> None:
    """By key(), one network at a time: all the keys would take much memory."""
    findings.sort(key=_network)
    start = 0
    for _, group in itertools.groupby(list(findings), _network):
        ordered = sorted(group, key=key)
        findings[start : start + len(ordered)] = ordered
        start += len(ordered)


def _network(finding: Finding) -> str:
    return finding.network_id or ''
