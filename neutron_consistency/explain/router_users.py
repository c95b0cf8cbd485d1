"""What relies on a router's ports: floating IPs, NDP proxies and routes."""

from __future__ import annotations

import ipaddress
from typing import Iterable

from neutron_consistency.db.neutron import extension_tables as x
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.explain import floating_ips
from neutron_consistency.explain import records
from neutron_consistency.explain import related
from neutron_consistency.explain import users
from neutron_consistency.explain.steps import Steps
from neutron_consistency.explain.steps import openstack


def ports_in_use(steps: Steps, subnets: Iterable[records.Record]) -> int:
    holders = records.unique(p for s in subnets for p in related.holders_of(s))
    return sum(users.is_used(steps, port) for port in holders)


def clear_subnet_users(
    steps: Steps,
    router: records.Record,
    subnets: list[records.Record],
) -> None:
    """Add what keeps a router on these subnets."""
    for floating_ip in router.all(t.floating_ips.c.router_id):
        if _is_in(floating_ip.fixed_ip_address, subnets):
            floating_ips.disassociate(steps, floating_ip)
        for forwarding in floating_ip.all(t.port_forwardings.c.floatingip_id):
            if _is_in(floating_ips.target(forwarding), subnets):
                floating_ips.delete_forwarding(steps, forwarding)
    for proxy in router.all(x.ndp_proxies.c.router_id):
        if _is_in(proxy.ip_address, subnets):
            _delete_proxy(steps, proxy)
    remove_routes(steps, router, subnets)


def remove_routes(
    steps: Steps,
    router: records.Record,
    subnets: list[records.Record],
) -> None:
    routes = [
        route
        for route in router.all(t.routes.c.router_id)
        if not steps.is_done(
            'route', router.id, route.destination, route.nexthop
        )
    ]
    if not any(_is_in(route.nexthop, subnets) for route in routes):
        return
    # Neutron refuses every change that leaves a route without a next hop.
    reachable = [
        s
        for port in related.ports_of(router)
        for s in related.subnets_of(port)
    ]
    doomed = [
        route
        for route in routes
        if _is_in(route.nexthop, subnets)
        or not _is_in(route.nexthop, reachable)
    ]
    for route in doomed:
        steps.first('route', router.id, route.destination, route.nexthop)
    listed = ', '.join(f'{r.destination} via {r.nexthop}' for r in doomed)
    options = (
        f'--route=destination={r.destination},gateway={r.nexthop}'
        for r in doomed
    )
    steps.block(
        'router',
        router,
        f'Its static routes need the subnet: {listed}.',
        openstack('router remove route', *options, router.id),
        bool(ports_in_use(steps, reachable)),
    )


def clear_gateway_users(
    steps: Steps,
    router: records.Record,
    network_id: str | None = None,
) -> None:
    for floating_ip in router.all(t.floating_ips.c.router_id):
        if network_id in (None, floating_ip.floating_network_id):
            floating_ips.free(steps, floating_ip)
    if not network_id:
        for proxy in router.all(x.ndp_proxies.c.router_id):
            _delete_proxy(steps, proxy)


def _delete_proxy(steps: Steps, proxy: records.Record) -> None:
    if steps.first('gone', proxy.id):
        steps.block(
            'ndp-proxy',
            proxy,
            f'It is in use: router {proxy.router_id} announces '
            f'{proxy.ip_address} of port {proxy.port_id}.',
            openstack('router ndp proxy delete', proxy.id),
            in_use=True,
        )


def _is_in(address: str | None, subnets: Iterable[records.Record]) -> bool:
    return address is not None and any(
        ipaddress.ip_address(address) in ipaddress.ip_network(s.cidr, False)
        for s in subnets
    )
