"""A router with SNAT translates each of its subnets, once.

These rows have no external_ids. One is Neutron's only if it joins the address
of a gateway to the subnet of an interface, or to every address.
"""

from __future__ import annotations

import ipaddress
from typing import Iterable, Iterator

from neutron_consistency.actions.ovn.built_rows import Pattern
from neutron_consistency.checks.ovn import fault
from neutron_consistency.checks.ovn import router_rows
from neutron_consistency.checks.ovn.fault import Fault
from neutron_consistency.checks.ovn.router_rows import RouterRows
from neutron_consistency.clients.ovn.ovsdb import Row

# With ovn_router_indirect_snat, one row translates every address.
_EVERY = '0.0.0.0/0'


def _rows(router: RouterRows) -> list[Row]:
    return [row for row in router.parts['nat'] if row.one('type') == 'snat']


def _joining(router: RouterRows, ips: set[str], cidrs: set[str]) -> list[Row]:
    return [
        row
        for row in _rows(router)
        if row.one('external_ip') in ips
        and row.one('logical_ip') in cidrs
        and not row.external_ids
    ]


def _ends(router: RouterRows) -> tuple[set[str], set[str]]:
    """Return the gateways' addresses, and the interfaces' subnets."""
    inner = (port for port in router.ports if not port.is_gateway)
    return (
        {ip for port in router.gateways for ip, _ in router_rows.ipv4(port)},
        {
            subnet.cidr
            for port in inner
            for _, subnet in router_rows.ipv4(port)
        },
    )


def neutrons(router: RouterRows) -> list[Row]:
    ips, cidrs = _ends(router)
    return _joining(router, ips, {_EVERY, *cidrs})


def pattern(router: RouterRows) -> Pattern:
    ips, cidrs = _ends(router)
    return {
        'type': ['snat'],
        'external_ip': sorted(ips),
        'logical_ip': sorted({_EVERY, *cidrs}),
    }


def made_for(router: RouterRows, networks: Iterable[str]) -> list[Row]:
    """Return the rows that exist only for these addresses of a router port."""
    old = list(map(ipaddress.ip_interface, networks))
    in_ovn = [
        ipaddress.ip_interface(network)
        for row in router.parts['ports']
        for network in row.all('networks')
    ]
    ips = {str(each.ip) for each in in_ovn}
    cidrs = {_EVERY, *(str(each.network) for each in in_ovn)}
    needed = neutrons(router)
    return [
        row
        for row in _joining(router, ips, cidrs)
        if row not in needed
        and any(
            str(each.ip) == row.one('external_ip')
            or str(each.network) == row.one('logical_ip')
            for each in old
        )
    ]


def faults(router: RouterRows) -> Iterator[Fault]:
    seen = []
    for row in neutrons(router):
        cidr = row.one('logical_ip')
        if not router.in_neutron.enable_snat:
            what = f'has SNAT off, but OVN still translates {cidr}'
            yield router.resource.leftover(row, what)
        elif row.columns in seen:
            what = f'has its SNAT for {cidr} twice in OVN'
            yield router.resource.leftover(row, what)
        seen.append(row.columns)
    gateway = next((port for port in router.gateways if port.reference), None)
    # A missing gateway is rebuilt with its SNAT.
    if gateway and router.has(gateway) and router.in_neutron.enable_snat:
        ips = [ip for ip, _ in router_rows.ipv4(gateway)]
        yield from _missing(router, ips) if ips else ()


def _missing(router: RouterRows, ips: list[str]) -> Iterator[Fault]:
    # Any owner's row will do. Neutron takes only one subnet of an interface.
    stale = _stale(router)
    covered = {
        row.one('logical_ip') for row in _rows(router) if row not in stale
    }
    inner = (router_rows.ipv4(p) for p in router.ports if not p.is_gateway)
    lacking = sorted(each[0][1].cidr for each in inner if len(each) == 1)
    for cidr in lacking:
        if covered.isdisjoint([cidr, _EVERY]):
            what = f'has no SNAT in OVN for {cidr}, which has no way out'
            if len(stale) == len(_rows(router)):
                # Only Neutron knows which of the two forms it is to have.
                yield router.rebuild(
                    'snat', what, router.built(nat=pattern(router))
                )
                return
            action = router.add(
                'nat', type='snat', external_ip=min(ips), logical_ip=cidr
            )
            yield router.resource.fault(fault.MISSING, cidr, what, action)


def _stale(router: RouterRows) -> list[Row]:
    """Return the rows that a repair of the router's ports removes."""
    wanted = {n for port in router.ports for n in router_rows.networks(port)}
    has = {n for row in router.parts['ports'] for n in row.all('networks')}
    return made_for(router, has - wanted) if has - wanted else []
