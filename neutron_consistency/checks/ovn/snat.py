"""A router with SNAT translates each of its subnets, once.

These rows have no external_ids. One is Neutron's only if it joins the address
of a gateway to the subnet of an interface, or to every address.
"""

from __future__ import annotations

import contextlib
import ipaddress
from typing import Iterable, Iterator

from neutron_consistency.actions.ovn.placing import Part
from neutron_consistency.checks.ovn import fault
from neutron_consistency.checks.ovn import router_rows
from neutron_consistency.checks.ovn.fault import Fault
from neutron_consistency.checks.ovn.router_rows import RouterRows
from neutron_consistency.clients.ovn import names as ovn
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


def _interfaces(
    networks: Iterable[str],
) -> Iterator[ipaddress.IPv4Interface | ipaddress.IPv6Interface]:
    for each in networks:
        with contextlib.suppress(ValueError):  # OVN ignores it too.
            yield ipaddress.ip_interface(each)


def made_for(router: RouterRows, networks: Iterable[str]) -> list[Row]:
    """Return the rows that exist only for these addresses of a router port."""
    old = list(_interfaces(networks))
    held = (n for row in router.parts['ports'] for n in row.all('networks'))
    in_ovn = list(_interfaces(held))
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
    if router.in_neutron.enable_snat:
        yield from _missing(router)


def _missing(router: RouterRows) -> Iterator[Fault]:
    stale = _stale(router)
    rows = [row for row in _rows(router) if row not in stale]
    # A missing gateway is rebuilt with its SNAT.
    gateways = filter(router.row_of, router.gateways)
    outer = [{ip for ip, _ in router_rows.ipv4(port)} for port in gateways]
    # Neutron takes only one subnet of an interface.
    inner = (router_rows.ipv4(p) for p in router.ports if not p.is_gateway)
    cidrs = sorted(each[0][1].cidr for each in inner if len(each) == 1)
    if cidrs and any(outer) and not rows:
        what = f'has no SNAT in OVN for {cidrs[0]}, which has no way out'
        action = router.write(Part(ovn.NAT, {'type': 'snat'}))
        yield router.resource.fault(fault.MISSING, 'snat', what, action)
        return
    for ips in filter(None, outer):
        # One row for every address serves all the subnets.
        for cidr in cidrs[:1] if _has_row_for_all(rows) else cidrs:
            if found := _of_subnet(router, rows, cidr, ips):
                yield found


def _has_row_for_all(rows: list[Row]) -> bool:
    return all(row.one('logical_ip') == _EVERY for row in rows)


def _of_subnet(
    router: RouterRows, rows: list[Row], cidr: str, ips: set[str]
) -> Fault | None:
    """Return a fault unless the subnet leaves by the gateway with these."""
    covering = [row for row in rows if row.one('logical_ip') in (cidr, _EVERY)]
    if not ips.isdisjoint(row.one('external_ip') for row in covering):
        return None
    # Only Neutron knows which of the two forms it is to have.
    parts = [
        Part(ovn.NAT, {'external_ip': ip, 'logical_ip': each})
        for ip in sorted(ips)
        for each in (cidr, _EVERY)
    ]
    key = cidr if len(router.gateways) == 1 else f'{cidr} to {min(ips)}'
    of_gateways, _ = _ends(router)
    for row in covering:
        if (address := row.one('external_ip')) not in of_gateways:
            what = (
                f'translates {cidr} to {address} in OVN, which is not the '
                'address of a gateway'
            )
            action = router.write(
                *(p._replace(existing=row) for p in parts[:2])
            )
            found = router.resource.fault(fault.DIFFERENT, key, what, action)
            return found._replace(
                warning='an operator may have set that address'
            )
    what = f'has no SNAT in OVN for {cidr}, which has no way out by {min(ips)}'
    return router.resource.fault(
        fault.MISSING, key, what, router.write(*parts)
    )


def _stale(router: RouterRows) -> list[Row]:
    """Return the rows that a repair of the router's ports removes."""
    wanted = {n for port in router.ports for n in router_rows.networks(port)}
    has = {n for row in router.parts['ports'] for n in row.all('networks')}
    return made_for(router, has - wanted) if has - wanted else []
