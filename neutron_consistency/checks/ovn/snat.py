"""A router with SNAT translates each of its subnets, once.

These rows have no label. One is Neutron's only if it joins the address of a
gateway to the subnet of an interface, or to every address.
"""

from __future__ import annotations

import ipaddress
from typing import Iterable, Iterator

from neutron_consistency.actions.ovn.built_rows import Pattern
from neutron_consistency.checks.ovn import fault
from neutron_consistency.checks.ovn.fault import Fault
from neutron_consistency.checks.ovn.router_pairs import Pair
from neutron_consistency.clients.ovn.ovsdb import Row

# One row for all, with ovn_router_indirect_snat.
_EVERY = '0.0.0.0/0'


def _rows(pair: Pair) -> list[Row]:
    return [row for row in pair.parts['nat'] if row.one('type') == 'snat']


def _joining(pair: Pair, ips: set[str], cidrs: set[str]) -> list[Row]:
    return [
        row
        for row in _rows(pair)
        if row.one('external_ip') in ips
        and row.one('logical_ip') in cidrs
        and not row.external_ids
    ]


def _ends(pair: Pair) -> tuple[set[str], set[str]]:
    outer = {a.ip for port in pair.gateways for a in port.ipv4}
    inner = (a for p in pair.ports if not p.is_gateway for a in p.ipv4)
    return outer, {address.subnet.cidr for address in inner}


def neutrons(pair: Pair) -> list[Row]:
    ips, cidrs = _ends(pair)
    return _joining(pair, ips, {_EVERY, *cidrs})


def pattern(pair: Pair) -> Pattern:
    ips, cidrs = _ends(pair)
    return {
        'type': ['snat'],
        'external_ip': sorted(ips),
        'logical_ip': sorted({_EVERY, *cidrs}),
    }


def made_for(pair: Pair, networks: Iterable[str]) -> list[Row]:
    """The rows that only these addresses of a router port account for."""
    old = list(map(ipaddress.ip_interface, networks))
    in_ovn = [
        ipaddress.ip_interface(network)
        for row in pair.parts['ports']
        for network in row.all('networks')
    ]
    ips = {str(each.ip) for each in in_ovn}
    cidrs = {_EVERY, *(str(each.network) for each in in_ovn)}
    needed = neutrons(pair)
    return [
        row
        for row in _joining(pair, ips, cidrs)
        if row not in needed
        and any(
            str(each.ip) == row.one('external_ip')
            or str(each.network) == row.one('logical_ip')
            for each in old
        )
    ]


def faults(pair: Pair) -> Iterator[Fault]:
    seen = []
    for row in neutrons(pair):
        cidr = row.one('logical_ip')
        if not pair.router.enable_snat:
            what = f'has SNAT off, but OVN still translates {cidr}'
            yield pair.resource.leftover(row, what)
        elif row.columns in seen:
            what = f'has its SNAT for {cidr} twice in OVN'
            yield pair.resource.leftover(row, what)
        seen.append(row.columns)
    gateway = next(
        (p for p in pair.gateways if p.id == pair.router.gw_port_id), None
    )
    # A missing gateway brings its SNAT with it.
    if (
        gateway
        and gateway.ipv4
        and pair.has(gateway)
        and pair.router.enable_snat
    ):
        yield from _missing(pair, [address.ip for address in gateway.ipv4])


def _missing(pair: Pair, ips: list[str]) -> Iterator[Fault]:
    # Any owner's row will do. Neutron takes only one subnet of an interface.
    stale = _stale(pair)
    covered = {
        row.one('logical_ip') for row in _rows(pair) if row not in stale
    }
    lacking = sorted(
        port.ipv4[0].subnet.cidr
        for port in pair.ports
        if not port.is_gateway and len(port.ipv4) == 1
    )
    for cidr in lacking:
        if covered.isdisjoint([cidr, _EVERY]):
            what = f'has no SNAT in OVN for {cidr}, which has no way out'
            if len(stale) == len(_rows(pair)):
                # Only Neutron knows which of the two forms it is to have.
                yield pair.rebuild('snat', what, pair.built(nat=pattern(pair)))
                return
            action = pair.add(
                'nat', type='snat', external_ip=min(ips), logical_ip=cidr
            )
            yield pair.resource.fault(fault.MISSING, cidr, what, action)


def _stale(pair: Pair) -> list[Row]:
    """Those that go when the router's ports are repaired."""
    wanted = {a.with_prefix for port in pair.ports for a in port.addresses}
    has = {n for row in pair.parts['ports'] for n in row.all('networks')}
    return made_for(pair, has - wanted) if has - wanted else []
