"""These steps remove each kind of port."""

from __future__ import annotations

from typing import Iterable

from neutron_consistency.common import commands
from neutron_consistency.common import terms
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.db.neutron.subnets import Subnet
from neutron_consistency.explain import attachments
from neutron_consistency.explain import resources as r
from neutron_consistency.explain import router_users
from neutron_consistency.explain import routers
from neutron_consistency.explain import users
from neutron_consistency.explain.steps import Steps

_ROUTER_OWNERS = (*terms.ROUTER_OWNERS, terms.AGENT_GATEWAY)
# Agents' gateway ports go with a network's last router, so they come first.
# Routers come before the ports whose floating IPs and routes they carry.
_ORDER = (terms.AGENT_GATEWAY, terms.FLOATING_IP, *_ROUTER_OWNERS)
_FALSE_LABEL = 'The router or floating IP that it names does not have it.'


def in_order(ports: Iterable[r.UsedPort]) -> list[r.UsedPort]:
    def rank(port: r.UsedPort) -> tuple[int, bool]:
        owner = port.device_owner
        place = _ORDER.index(owner) if owner in _ORDER else len(_ORDER)
        return place, port.is_first_gateway  # It follows the other gateways.

    return sorted(ports, key=rank)


def clear(steps: Steps, resource: r.Resource) -> None:
    """Add what blocks one port's delete. That may delete the port."""
    port = steps.inventory.port(resource.id)
    steps.watch(port)
    if not _is_protected(steps, port):
        attachments.clear(steps, port)
        if ip := port.floating_ip:
            steps.goes_with(port, ip, in_use=bool(ip.router_id))
    elif not _remove_with_device(steps, port):
        routers.clear_owner(steps, port, _FALSE_LABEL)


def remove(steps: Steps, port: r.UsedPort) -> None:
    if port.id in steps.gone or _remove_with_device(steps, port):
        return
    if _is_protected(steps, port):
        routers.delete_relabelled(steps, port, _FALSE_LABEL)
        return
    attachments.clear(steps, port)
    steps.block(
        port,
        users.advice(steps, port),
        users.delete_command(steps, port),
        users.is_used(steps, port),
        users.leftover(steps, port),
    )
    attachments.forget(steps, port)


def remove_addresses(steps: Steps, port: r.UsedPort, subnet: Subnet) -> None:
    """Take a port out of one subnet, and keep it if it has another use."""
    here = [address for each, address in port.addresses if each == subnet]
    others = {each.id for each in port.subnets} - {subnet.id}
    # No request takes a stateless address from a port.
    stays = others - steps.gone or (port.trunk and not subnet.is_stateless)
    user, floating_ip = users.of(steps, port), port.floating_ip
    if (
        not stays
        or users.leftover(steps, port)
        # Of the services, only Nova follows a change of its port's addresses.
        or (user and not user.is_server)
        or (floating_ip and floating_ip.floating_ip_address in here)
    ):
        remove(steps, port)
        return
    if port.router_id:
        router = steps.inventory.router(port.router_id)
        if port.role == routers.interface_type(steps, router):
            routers.remove_interface(steps, router, port, only=subnet)
            return
        router_users.remove_routes(steps, router, [subnet])
    for floating_ip in port.floating_ips:
        if floating_ip.fixed_ip_address in here:
            router_users.disassociate(steps, floating_ip)
    options = (
        commands.fixed_ip_option(subnet.id, address) for address in here
    )
    steps.block(
        port,
        f'It has {", ".join(here)} in the subnet, and loses only that. '
        + users.sentence(steps, port),
        commands.REMOVE_FIXED_IPS(port.id, options=options),
        bool(port.router_id) or users.is_used(steps, port),
    )


def _remove_with_device(steps: Steps, port: r.UsedPort) -> bool:
    """Go by Neutron's own rows, never by what the port says of itself."""
    if port.floating_ip:
        router_users.delete_floating_ip(
            steps, port.floating_ip, f'It has port {port.id}.'
        )
    elif port.router_id:
        _remove_from_router(
            steps, steps.inventory.router(port.router_id), port
        )
    return bool(port.floating_ip or port.router_id)


def _remove_from_router(
    steps: Steps, router: r.UsedRouter, port: r.UsedPort
) -> None:
    interface_type = routers.interface_type(steps, router)
    if port.role == terms.GATEWAY:
        routers.remove_gateway(steps, router, port)
    elif port.role == interface_type:
        routers.remove_interface(steps, router, port)
    elif port.role == terms.HA_PORT:
        routers.clear(steps, router)
        why = f'It is in use, and needs port {port.id} to stay available.'
        steps.delete(router, why, in_use=True)
    elif port.role == terms.SNAT:
        for interface in router.ports_as(interface_type):
            if any(subnet in port.subnets for subnet in interface.subnets):
                routers.remove_interface(steps, router, interface)
    if port.id not in steps.gone:
        why = f'Router {router.id} has it, but as no interface or gateway.'
        routers.delete_relabelled(steps, port, why)


def _is_protected(steps: Steps, port: r.UsedPort) -> bool:
    """Return whether Neutron refuses to delete this port directly."""
    if port.is_first_gateway:
        return True  # A foreign key protects it.
    if steps.rules.frees_addressless_ports and not port.addresses:
        return False
    is_floating = port.device_owner == terms.FLOATING_IP
    key = t.floating_ips.c.id if is_floating else t.routers.c.id
    return (is_floating or port.device_owner in _ROUTER_OWNERS) and bool(
        steps.inventory.values(key, key, port.device_id)
    )
