"""What relies on a router's ports: floating IPs, NDP proxies and routes."""

from __future__ import annotations

from typing import Iterable

from neutron_consistency.common import terms
from neutron_consistency.explain import floating_ips
from neutron_consistency.explain import resources as r
from neutron_consistency.explain import users
from neutron_consistency.explain.commands import openstack
from neutron_consistency.explain.steps import Steps


def clear_subnet_users(
    steps: Steps, router: r.Router, subnets: list[r.Subnet]
) -> None:
    """Add what keeps a router on these subnets."""
    for floating_ip in router.floating_ips:
        if _is_in(floating_ip.fixed_ip_address, subnets):
            floating_ips.disassociate(steps, floating_ip)
        for forwarding in floating_ip.forwardings:
            if _is_in(forwarding.target, subnets):
                floating_ips.delete_forwarding(steps, floating_ip, forwarding)
    for proxy in router.proxies:
        if _is_in(proxy.ip_address, subnets):
            _delete_proxy(steps, proxy)
    remove_routes(steps, router, subnets)


def remove_routes(
    steps: Steps, router: r.Router, subnets: list[r.Subnet]
) -> None:
    if not any(_is_in(hop, subnets) for _, hop in router.routes):
        return
    # Neutron refuses every change that leaves a route without a next hop.
    reachable = [subnet for port in router.ports for subnet in port.subnets]
    routes = [
        (to, hop)
        for to, hop in router.routes
        if _is_in(hop, subnets) or not _is_in(hop, reachable)
    ]
    router.routes = [route for route in router.routes if route not in routes]
    listed = ', '.join(f'{to} via {hop}' for to, hop in routes)
    options = (f'--route=destination={to},gateway={hop}' for to, hop in routes)
    inside = [port for port in router.ports if port.role != terms.GATEWAY]
    steps.block(
        router,
        f'Its static routes need the subnet: {listed}.',
        openstack('router remove route', *options, router.id),
        any(users.count_used(steps, port.subnets) for port in inside),
    )


def clear_gateway_users(
    steps: Steps, router: r.Router, network_id: str | None = None
) -> None:
    for floating_ip in router.floating_ips:
        if network_id in (None, floating_ip.floating_network_id):
            floating_ips.free(steps, floating_ip)
    if not network_id:
        for proxy in router.proxies:
            _delete_proxy(steps, proxy)


def _delete_proxy(steps: Steps, proxy: r.NdpProxy) -> None:
    why = f'It announces {proxy.ip_address} of port {proxy.port_id}.'
    steps.delete(proxy, why, in_use=True)


def _is_in(address: str | None, subnets: Iterable[r.Subnet]) -> bool:
    return address is not None and any(s.contains(address) for s in subnets)
