"""The ACL that Neutron writes for a security group rule."""

from __future__ import annotations

import contextlib
import ipaddress
from typing import Any

from neutron_consistency.checks.ovn import look as looking
from neutron_consistency.clients.ovn import names as ovn
from neutron_consistency.common import protocols


def direction(rule: Any) -> str:
    return 'to-lport' if rule.direction == 'ingress' else 'from-lport'


def matches(look: looking.Look, rule: Any) -> list[str]:
    """Today's spelling first. None at all, if we cannot tell."""
    address_group = getattr(rule, 'remote_address_group_id', None)
    found = _matches(rule, address_group)
    if address_group and not look.writes_sets(address_group):
        found += _matches(rule, None)  # old releases ignore the group
    return found


def _matches(rule: Any, address_group: str | None) -> list[str]:
    protocol = rule.protocol or ''
    number = protocols.number(protocol)
    ip = {'IPv4': 'ip4', 'IPv6': 'ip6'}.get(rule.ethertype)
    if not ip or (protocol and number is None):
        return []
    is_ingress = rule.direction == 'ingress'
    port, end = ('outport', 'src') if is_ingress else ('inport', 'dst')
    head = [f'{port} == @{ovn.group_name(rule.security_group_id)}', ip]
    tail = _protocol(rule, number, ip)
    for kind, id in (('ag', address_group), ('pg', rule.remote_group_id)):
        if id:
            tail.insert(
                0, f'{ip}.{end} == ${kind}_{id.replace("-", "_")}_{ip}'
            )
    if not (prefix := rule.remote_ip_prefix):
        return [' && '.join(head + tail)]
    spellings = [prefix]  # Neutron 16 kept a prefix's host bits
    with contextlib.suppress(ValueError):
        spellings.insert(0, str(ipaddress.ip_network(prefix, strict=False)))
    return [
        ' && '.join([*head, f'{ip}.{end} == {each}', *tail])
        for each in spellings
    ]


def _protocol(rule: Any, number: int | None, ip: str) -> list[str]:
    low, high = rule.port_range_min, rule.port_range_max
    if number is None:
        return []
    if number in protocols.ICMP:
        name = f'icmp{ip[-1]}'
        tests = [('type ==', low), ('code ==', high)]
    elif number in protocols.TRANSPORT:
        name = protocols.TRANSPORT[number]
        tests = [('dst >=', low), ('dst <=', high)]
        if low == high:
            tests = [('dst ==', low)]
    else:
        return [f'ip.proto == {number}']
    return [name, *(f'{name}.{t} {n}' for t, n in tests if n is not None)]
