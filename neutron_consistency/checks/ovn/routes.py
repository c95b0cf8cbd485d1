"""A router has its default routes and its extra routes, once.

Old releases put no label on an extra route. When Neutron no longer has such a
route, nothing tells it from an operator's own, so it is left alone.
"""

from __future__ import annotations

from typing import Iterator

from neutron_consistency.actions.ovn.built_rows import Pattern
from neutron_consistency.checks.ovn import fault
from neutron_consistency.checks.ovn.fault import Fault
from neutron_consistency.checks.ovn.router_pairs import Pair
from neutron_consistency.checks.ovn.router_pairs import Port
from neutron_consistency.clients.ovn import names as ovn
from neutron_consistency.clients.ovn import ovsdb
from neutron_consistency.clients.ovn.ovsdb import Row


def defaults(pair: Pair) -> list[Row]:
    return [
        r
        for r in pair.parts['static_routes']
        if ovn.IS_GATEWAY in r.external_ids
    ]


def _defaults_of(port: Port) -> Iterator[tuple[tuple[str, str], str]]:
    """Each route, with its subnet's id."""
    for ip, subnet in port.addresses:
        if subnet.gateway_ip:
            prefix = '::/0' if ':' in ip else '0.0.0.0/0'
            yield (prefix, subnet.gateway_ip), subnet.id


def pattern(pair: Pair, with_extra: bool) -> Pattern:
    found = [r for port in pair.gateways for r, _ in _defaults_of(port)]
    found += [(r.destination, r.nexthop) for r in pair.routes if with_extra]
    return {
        'ip_prefix': [prefix for prefix, _ in found],
        'nexthop': [nexthop for _, nexthop in found],
    }


def faults(pair: Pair) -> Iterator[Fault]:
    extra = [(route.destination, route.nexthop) for route in pair.routes]
    # Two gateways on one subnet may each have the same route.
    allowed = extra + [r for p in pair.gateways for r, _ in _defaults_of(p)]
    present = set()
    seen: list[ovsdb.Json] = []
    for row in pair.parts['static_routes']:
        route = (row.one('ip_prefix'), row.one('nexthop'))
        words = ' via '.join(route)
        if route not in allowed:
            # Old releases wrote a default route even with no next hop.
            if route[1] and row.external_ids.keys() & {
                ovn.IS_GATEWAY,
                ovn.IS_ROUTE,
            }:
                what = f'has lost its route {words}, which OVN still follows'
                yield pair.resource.leftover(row, what)
        elif seen.count(row.columns) >= allowed.count(route):
            what = f'has its route {words} twice in OVN'
            yield pair.resource.leftover(row, what)
        present.add(route)
        seen.append(row.columns)

    wanted: dict[tuple[str, str], dict[str, str]] = {r: {} for r in extra}
    for port in filter(pair.has, pair.gateways):  # else they come with it
        if pair.has_ecmp or port.id == pair.router.gw_port_id:
            for route, subnet_id in _defaults_of(port):
                labels = {ovn.IS_GATEWAY: 'true', ovn.SUBNET_ID: subnet_id}
                wanted[route] = labels
    for route in sorted(wanted.keys() - present):
        words = ' via '.join(route)
        # Neutron would add the SNAT rows again with a default route.
        action = pair.add(
            'static_routes',
            ip_prefix=route[0],
            nexthop=route[1],
            external_ids=ovsdb.map_of({**wanted[route], ovn.IS_ROUTE: 'true'}),
        )
        what = f'lacks its route {words} in OVN, so that traffic is lost'
        yield pair.resource.fault(fault.MISSING, words, what, action)
