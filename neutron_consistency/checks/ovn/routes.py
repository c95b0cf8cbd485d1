"""A router has its default routes and its extra routes, once.

Old releases give an extra route no external_ids. When Neutron no longer has
the route, nothing tells it from an operator's own, so it is left alone.
"""

from __future__ import annotations

import collections
import ipaddress
from typing import Iterator

from neutron_consistency.actions.ovn.placing import Part
from neutron_consistency.checks.ovn import fault
from neutron_consistency.checks.ovn import router_rows
from neutron_consistency.checks.ovn.fault import Fault
from neutron_consistency.checks.ovn.router_rows import RouterRows
from neutron_consistency.checks.ovn.snapshot import Snapshot
from neutron_consistency.clients.ovn import addresses
from neutron_consistency.clients.ovn import names as ovn
from neutron_consistency.clients.ovn import ovsdb
from neutron_consistency.clients.ovn.ovsdb import Row
from neutron_consistency.common import ips
from neutron_consistency.db import paging
from neutron_consistency.db.neutron.routers import RouterPort


def _spelled(prefix: str, next_hop: str) -> tuple[str, str]:
    """Return the route in one spelling. Only IPv6 has several."""
    if ':' not in prefix:
        return prefix, next_hop
    hop = addresses.canonical(next_hop) or next_hop
    return str(ipaddress.ip_interface(prefix)), hop


def row_name(prefix: str, next_hop: str) -> str:
    """Return the `row` of the finding that says that this route is missing."""
    return ' via '.join(_spelled(prefix, next_hop))


def _defaults_of(port: RouterPort) -> Iterator[tuple[str, str]]:
    for ip, subnet in port.addresses:
        if subnet.gateway_ip:
            yield _spelled(
                ips.default_prefix(ips.version(ip)), subnet.gateway_ip
            )


def faults(snapshot: Snapshot, router: RouterRows) -> Iterator[Fault]:
    extra = [_spelled(*route) for route in router.in_neutron.routes]
    # Two gateways on one subnet may each have the same route.
    allowed = extra + [r for p in router.gateways for r in _defaults_of(p)]
    present = collections.defaultdict(list)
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
        present[route].append(row)
        seen.append(row.columns)

    # A missing gateway is rebuilt with its routes.
    defaults = paging.grouped(
        (route, port)
        for port in filter(router.row_of, router.gateways)
        if router.in_neutron.enable_default_route_ecmp or port.reference
        for route in _defaults_of(port)
    )
    for route in sorted({*extra, *defaults}):
        words, rows = row_name(*route), present[route]
        part = Part(ovn.ROUTE, _as_neutron_spells(router, route))
        if not rows:
            what = f'lacks its route {words} in OVN, so that traffic is lost'
            yield router.resource.fault(
                fault.MISSING, words, what, router.write(part)
            )
        elif len(rows) == len(defaults[route]) == 1 and route not in extra:
            fields = _of_default(snapshot, router, defaults[route][0], rows[0])
            if wrong := fault.differences(*fields):
                what = f'has a wrong route {words}: in OVN {wrong}'
                action = router.write(part._replace(existing=rows[0]))
                key = f'{fault.OPTIONS} {words}'
                yield router.resource.fault(fault.DIFFERENT, key, what, action)


def _as_neutron_spells(
    router: RouterRows, route: tuple[str, str]
) -> dict[str, str]:
    own = (r for r in router.in_neutron.routes if _spelled(*r) == route)
    return dict(zip(('ip_prefix', 'nexthop'), next(own, route)))


def _of_default(
    snapshot: Snapshot, router: RouterRows, gateway: RouterPort, row: Row
) -> Iterator[fault.Field]:
    # Without this label, Neutron leaves the route when the gateway goes.
    yield ovn.IS_GATEWAY, ovn.IS_GATEWAY in row.external_ids, True
    if router.in_neutron.enable_default_route_bfd:
        name = router_rows.row_name(gateway)
        yield 'its port', row.one('output_port'), name
        found = snapshot.north.get(
            ovn.BFD, 'logical_port dst_ip', row.all('bfd')
        )
        session = {
            f'{r.one("logical_port")} to {r.one("dst_ip")}' for r in found
        }
        yield 'its BFD session', session, {f'{name} to {row.one("nexthop")}'}
