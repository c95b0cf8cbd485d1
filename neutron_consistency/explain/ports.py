"""How each kind of port is removed."""

from __future__ import annotations

from typing import Iterable

from neutron_consistency.common import terms
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.explain import attachments
from neutron_consistency.explain import floating_ips
from neutron_consistency.explain import records
from neutron_consistency.explain import related
from neutron_consistency.explain import router_users
from neutron_consistency.explain import routers
from neutron_consistency.explain import users
from neutron_consistency.explain.steps import Steps
from neutron_consistency.explain.steps import openstack

_ROUTER_OWNERS = (*terms.ROUTER_OWNERS, terms.AGENT_GATEWAY)
# Agents' gateway ports go with a network's last router, so they come first.
# Routers come before the ports whose floating IPs and routes they carry.
_ORDER = (terms.AGENT_GATEWAY, terms.FLOATING_IP, *_ROUTER_OWNERS)


def in_order(ports: Iterable[records.Record]) -> list[records.Record]:
    def rank(port: records.Record) -> int:
        owner = port.device_owner
        return _ORDER.index(owner) if owner in _ORDER else len(_ORDER)

    return sorted(ports, key=rank)


def explain(steps: Steps, port: records.Record) -> str | None:
    """Add what blocks one port's delete; return the delete's command."""
    steps.watch('port', port)
    if _is_protected(steps, port):
        if not _remove_with_device(steps, port):
            attachments.clear(steps, port)
            routers.clear_owner(steps, port, _false_label(port))
    else:
        attachments.clear(steps, port)
    if steps.is_done('gone', port.id):
        return None
    attachments.forget(steps, port)
    for floating_ip in port.all(t.floating_ips.c.floating_port_id):
        what = 'Neutron deletes it with its port.'
        steps.automatic('floating-ip', floating_ip, what)
    user = users.of(steps, port)
    delete = _delete_command(steps, port)
    if not user or steps.is_done('detached', port.id):
        return delete
    return f'{user.command} && {delete}' if user.leaves_port else user.command


def remove(steps: Steps, port: records.Record) -> None:
    if steps.is_done('gone', port.id) or _remove_with_device(steps, port):
        return
    if _is_protected(steps, port):
        routers.delete_relabelled(steps, port, _false_label(port))
        return
    attachments.clear(steps, port)
    if steps.is_done('gone', port.id):
        return  # with its local IP
    user = users.of(steps, port)
    attachments.detach(steps, port)
    if not user or user.leaves_port:
        steps.block(
            'port',
            port,
            'If that service did not create the port, it is still there. '
            'Otherwise this command finds no port, which is no problem.'
            if user
            else users.sentence(steps, port),
            _delete_command(steps, port),
            users.is_used(steps, port),
            users.leftover(steps, port),
        )
    attachments.forget(steps, port)


def remove_addresses(
    steps: Steps, port: records.Record, subnet: records.Record
) -> None:
    """Take a port out of one subnet, and keep it if it is also in another."""
    if steps.is_done('gone', port.id):
        return
    held = port.all(t.addresses.c.port_id)
    here = [address for address in held if address.subnet_id == subnet.id]
    stays = any(
        address.subnet_id != subnet.id
        and not steps.is_done('gone', address.subnet_id)
        for address in held
    )
    link = port.one(t.router_ports.c.port_id)
    if not stays or users.of(steps, port) or users.leftover(steps, port):
        remove(steps, port)
        return
    if link:
        router = link.parent(t.routers, 'router_id')
        if link.port_type == routers.interface_type(steps, router):
            routers.remove_interface(steps, router, port, only=subnet)
            return
        router_users.remove_routes(steps, router, [subnet])
    for floating_ip in port.all(t.floating_ips.c.floating_port_id):
        if floating_ip.floating_ip_address in (a.ip_address for a in here):
            remove(steps, port)
            return
    for floating_ip in port.all(t.floating_ips.c.fixed_port_id):
        if floating_ip.fixed_ip_address in (a.ip_address for a in here):
            floating_ips.disassociate(steps, floating_ip)
    options = (
        f'--fixed-ip=subnet={subnet.id},ip-address={address.ip_address}'
        for address in here
    )
    steps.block(
        'port',
        port,
        f'It has {", ".join(address.ip_address for address in here)} in the '
        f'subnet, and keeps the others. {users.sentence(steps, port)}',
        openstack('port unset', *options, port.id),
        bool(link) or users.is_used(steps, port),
    )


def _delete_command(steps: Steps, port: records.Record) -> str:
    found = users.leftover(steps, port)
    # An earlier step would change the port, and with it the finding.
    is_untouched = not (
        port.all(t.trunks.c.port_id) or port.all(t.subports.c.port_id)
    )
    can_repair = steps.context.has_tables and is_untouched
    if found and 'delete' in found.verbs and can_repair:
        return steps.context.command_line(*found.repair('delete'))
    return openstack('port delete', port.id)


def _remove_with_device(steps: Steps, port: records.Record) -> bool:
    """Go by Neutron's own records, never by what the port says of itself."""
    floating_ip = port.one(t.floating_ips.c.floating_port_id)
    link = port.one(t.router_ports.c.port_id)
    gateway_of = port.one(t.routers.c.gw_port_id)
    if floating_ip:
        floating_ips.delete(steps, floating_ip, f'It has port {port.id}.')
    elif gateway_of:
        routers.remove_gateway(steps, gateway_of, port)
    elif link:
        router = link.parent(t.routers, 'router_id')
        _remove_from_router(steps, router, port, link.port_type)
    return bool(floating_ip or gateway_of or link)


def _remove_from_router(
    steps: Steps,
    router: records.Record,
    port: records.Record,
    port_type: str,
) -> None:
    interface_type = routers.interface_type(steps, router)
    if port_type == terms.GATEWAY:
        routers.remove_gateway(steps, router, port)
    elif port_type == interface_type:
        routers.remove_interface(steps, router, port)
    elif port_type == terms.HA_PORT:
        why = f'It is in use, and needs port {port.id} to stay available.'
        routers.delete(steps, router, why, in_use=True)
    elif port_type == terms.SNAT:
        its_subnets = {subnet.id for subnet in related.subnets_of(port)}
        for interface in related.ports_of(router, interface_type):
            if any(s.id in its_subnets for s in related.subnets_of(interface)):
                routers.remove_interface(steps, router, interface)
    if not steps.is_done('gone', port.id):
        why = f'Router {router.id} has it, but as no interface or gateway.'
        routers.delete_relabelled(steps, port, why)


def _is_protected(steps: Steps, port: records.Record) -> bool:
    """Whether Neutron refuses to delete this port directly."""
    if port.one(t.routers.c.gw_port_id):
        return True  # by a foreign key
    if steps.rules.frees_addressless_ports and not related.subnets_of(port):
        return False
    if port.device_owner == terms.FLOATING_IP:
        return bool(port.one(t.floating_ips.c.id, 'device_id'))
    return port.device_owner in _ROUTER_OWNERS and bool(
        port.one(t.routers.c.id, 'device_id')
    )


def _false_label(port: records.Record) -> str:
    device = (
        'floating IP' if port.device_owner == terms.FLOATING_IP else 'router'
    )
    return f'It names {device} {port.device_id}, which has no record of it.'
