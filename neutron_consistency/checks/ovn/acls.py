"""This module spells the ACL that Neutron writes for a rule."""

from __future__ import annotations

import netaddr

from neutron_consistency.clients.ovn import names as ovn
from neutron_consistency.common import protocols
from neutron_consistency.db.neutron.security_groups import Rule


def direction(rule: Rule) -> str:
    return 'to-lport' if rule.is_ingress else 'from-lport'


def matches(rule: Rule) -> list[str]:
    """Return each spelling of the rule's match, with today's first.

    The list is empty if we cannot tell the match.
    """
    return _matches(rule, rule.remote_address_group_id)


def matches_without_group(rule: Rule) -> list[str]:
    """Return the matches of a release that ignores the address group."""
    return _matches(rule, None) if rule.remote_address_group_id else []


def _matches(rule: Rule, address_group: str | None) -> list[str]:
    protocol = rule.protocol or ''
    number = protocols.number(protocol)
    ip = {'IPv4': 'ip4', 'IPv6': 'ip6'}.get(rule.ethertype)
    if not ip or (protocol and number is None):
        return []
    port, end = ('outport', 'src') if rule.is_ingress else ('inport', 'dst')
    head = [f'{port} == @{ovn.group_name(rule.security_group_id)}', ip]
    tail = _protocol(rule, number, ip)
    for kind, id in (('ag', address_group), ('pg', rule.remote_group_id)):
        if id:
            tail.insert(
                0, f'{ip}.{end} == ${kind}_{id.replace("-", "_")}_{ip}'
            )
    if not (prefix := rule.remote_ip_prefix):
        return [' && '.join(head + tail)]
    # Neutron 16 kept a prefix's host bits.
    spellings = [str(netaddr.IPNetwork(prefix).cidr), prefix]
    return [
        ' && '.join([*head, f'{ip}.{end} == {each}', *tail])
        for each in spellings
    ]


def _protocol(rule: Rule, number: int | None, ip: str) -> list[str]:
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
