"""These steps remove a router's floating IPs, NDP proxies and routes."""

from __future__ import annotations

from typing import Iterable

from neutron_consistency.common import commands
from neutron_consistency.common import kinds
from neutron_consistency.common import terms
from neutron_consistency.db.neutron.floating_ips import FloatingIp
from neutron_consistency.db.neutron.forwardings import Forwarding
from neutron_consistency.db.neutron.subnets import Subnet
from neutron_consistency.explain import attachments
from neutron_consistency.explain import resources as r
from neutron_consistency.explain import users
from neutron_consistency.explain.steps import Steps


def delete_floating_ip(
    steps: Steps, floating_ip: FloatingIp, why: str
) -> None:
    if floating_ip.id in steps.gone:
        return
    port = steps.inventory.port(floating_ip.floating_port_id)
    attachments.clear(steps, port)
    forwardings = floating_ip.forwardings
    for forwarding in forwardings:
        _delete_forwarding(steps, floating_ip, forwarding)
    if floating_ip.fixed_port_id:
        why += f' It is in use by port {floating_ip.fixed_port_id}.'
    elif forwardings:
        why += f' It is in use by {len(forwardings)} port forwarding(s).'
    steps.delete(
        floating_ip, why, bool(floating_ip.fixed_port_id or forwardings)
    )
    steps.gone.add(port.id)


def _free(steps: Steps, floating_ip: FloatingIp) -> None:
    """Make a floating IP let go of its router, and keep it if possible."""
    for forwarding in floating_ip.forwardings:
        _delete_forwarding(steps, floating_ip, forwarding)
    if floating_ip.fixed_port_id:
        disassociate(steps, floating_ip)
    elif not floating_ip.forwardings:
        why = f'It leads to no port, but names router {floating_ip.router_id}.'
        delete_floating_ip(
            steps, floating_ip, f'{why} Only its delete ends that.'
        )


def disassociate(steps: Steps, floating_ip: FloatingIp) -> None:
    if floating_ip.id not in steps.freed:
        steps.freed.add(floating_ip.id)
        steps.block(
            floating_ip,
            f'It is in use: router {floating_ip.router_id} sends its traffic '
            f'to {floating_ip.fixed_ip_address} of port '
            f'{floating_ip.fixed_port_id}.',
            commands.DISASSOCIATE_FLOATING_IP(floating_ip.id),
            in_use=True,
        )


def _delete_forwarding(
    steps: Steps, floating_ip: FloatingIp, forwarding: Forwarding
) -> None:
    found = steps.inventory.forwardings(floating_ip.id).get(forwarding.id)
    owner, since = floating_ip.project_id, found.created_at if found else None
    steps.block(
        r.Resource(kinds.PORT_FORWARDING, forwarding.id, None, owner, since),
        f'It is in use: router {floating_ip.router_id} forwards traffic of '
        f'{floating_ip.floating_ip_address} to {forwarding.address} of port '
        f'{forwarding.port_id}.',
        commands.DELETE_PORT_FORWARDING(floating_ip.id, forwarding.id),
        in_use=True,
    )
    steps.gone.add(forwarding.id)


def clear_subnet_users(
    steps: Steps, router: r.UsedRouter, subnets: list[Subnet]
) -> None:
    """Add what keeps a router on these subnets."""
    for floating_ip in router.floating_ips:
        if _is_in(floating_ip.fixed_ip_address, subnets):
            disassociate(steps, floating_ip)
        for forwarding in floating_ip.forwardings:
            if _is_in(forwarding.address, subnets):
                _delete_forwarding(steps, floating_ip, forwarding)
    for proxy in router.proxies:
        if _is_in(proxy.ip_address, subnets):
            _delete_proxy(steps, proxy)
    remove_routes(steps, router, subnets)


def remove_routes(
    steps: Steps, router: r.UsedRouter, subnets: list[Subnet]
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
    options = (commands.route_option(*route) for route in routes)
    inside = [port for port in router.ports if port.role != terms.GATEWAY]
    steps.block(
        router,
        f'Its static routes need the subnet: {listed}.',
        commands.REMOVE_ROUTES(router.id, options=options),
        any(users.count_used(steps, port.subnets) for port in inside),
    )


def clear_gateway_users(
    steps: Steps, router: r.UsedRouter, network_id: str | None = None
) -> None:
    for floating_ip in router.floating_ips:
        if network_id in (None, floating_ip.floating_network_id):
            _free(steps, floating_ip)
    if not network_id:
        for proxy in router.proxies:
            _delete_proxy(steps, proxy)


def _delete_proxy(steps: Steps, proxy: r.NdpProxy) -> None:
    why = f'It announces {proxy.ip_address} of port {proxy.port_id}.'
    steps.delete(proxy, why, in_use=True)


def _is_in(address: str | None, subnets: Iterable[Subnet]) -> bool:
    return address is not None and any(s.contains(address) for s in subnets)
