"""A router has its default routes and its extra routes, once.

Old releases give an extra route no external_ids. When Neutron no longer has
the route, nothing tells it from an operator's own, so it is left alone.
"""

from __future__ import annotations

import ipaddress
from typing import Iterator

from neutron_consistency.actions.ovn.built_rows import Pattern
from neutron_consistency.checks.ovn import fault
from neutron_consistency.checks.ovn.fault import Fault
from neutron_consistency.checks.ovn.router_rows import RouterRows
from neutron_consistency.clients.ovn import addresses
from neutron_consistency.clients.ovn import names as ovn
from neutron_consistency.clients.ovn import ovsdb
from neutron_consistency.clients.ovn.ovsdb import Row
from neutron_consistency.db.neutron.routers import RouterPort


def defaults(router: RouterRows) -> list[Row]:
    return [
        r
        for r in router.parts['static_routes']
        if ovn.IS_GATEWAY in r.external_ids
    ]


def _spelled(prefix: str, next_hop: str) -> tuple[str, str]:
    """Return the route in one spelling. Only IPv6 has several."""
    if ':' not in prefix:
        return prefix, next_hop
    hop = addresses.canonical(next_hop) or next_hop
    return str(ipaddress.ip_interface(prefix)), hop


def row_name(prefix: str, next_hop: str) -> str:
    """Return the `row` of the finding that says that this route is missing."""
    return ' via '.join(_spelled(prefix, next_hop))


def _defaults_of(port: RouterPort) -> Iterator[tuple[tuple[str, str], str]]:
    """Yield each default route of the gateway, with its subnet's id."""
    for ip, subnet in port.addresses:
        if subnet.gateway_ip:
            prefix = '::/0' if ':' in ip else '0.0.0.0/0'
            yield _spelled(prefix, subnet.gateway_ip), subnet.id


def pattern(router: RouterRows, with_extra: bool) -> Pattern:
    found = [r for port in router.gateways for r, _ in _defaults_of(port)]
    found += [
        (r.destination, r.nexthop)
        for r in router.in_neutron.routes
        if with_extra
    ]
    return {
        'ip_prefix': [prefix for prefix, _ in found],
        'nexthop': [nexthop for _, nexthop in found],
    }


def faults(router: RouterRows) -> Iterator[Fault]:
    extra = [_spelled(*route) for route in router.in_neutron.routes]
    # Two gateways on one subnet may each have the same route.
    allowed = extra + [r for p in router.gateways for r, _ in _defaults_of(p)]
    present = set()
    seen: list[ovsdb.Json] = []
    for row in router.parts['static_routes']:
        route = _spelled(row.one('ip_prefix'), row.one('nexthop'))
        words = row_name(*route)
        if route not in allowed:
            # Old releases wrote a default route even with no next hop.
            if route[1] and row.external_ids.keys() & {
                ovn.IS_GATEWAY,
                ovn.IS_ROUTE,
            }:
                what = f'has lost its route {words}, which OVN still follows'
                yield router.resource.leftover(row, what)
        elif seen.count(row.columns) >= allowed.count(route):
            what = f'has its route {words} twice in OVN'
            yield router.resource.leftover(row, what)
        present.add(route)
        seen.append(row.columns)

    wanted: dict[tuple[str, str], dict[str, str]] = {r: {} for r in extra}
    # A missing gateway is rebuilt with its routes.
    for port in filter(router.has, router.gateways):
        if router.in_neutron.enable_default_route_ecmp or port.reference:
            for route, subnet_id in _defaults_of(port):
                external_ids = {
                    ovn.IS_GATEWAY: 'true',
                    ovn.SUBNET_ID: subnet_id,
                }
                wanted[route] = external_ids
    for route in sorted(wanted.keys() - present):
        words = row_name(*route)
        # Neutron would add the SNAT rows again with a default route.
        action = router.add(
            'static_routes',
            ip_prefix=route[0],
            nexthop=route[1],
            external_ids=ovsdb.map_of({**wanted[route], ovn.IS_ROUTE: 'true'}),
        )
        what = f'lacks its route {words} in OVN, so that traffic is lost'
        yield router.resource.fault(fault.MISSING, words, what, action)
