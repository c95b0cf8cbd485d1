"""Floating IPs and their port forwardings."""

from __future__ import annotations

from neutron_consistency.db.neutron import tables as t
from neutron_consistency.explain import attachments
from neutron_consistency.explain import records
from neutron_consistency.explain.steps import Steps
from neutron_consistency.explain.steps import openstack


def is_idle(floating_ip: records.Record) -> bool:
    return not (floating_ip.router_id or floating_ip.fixed_port_id)


def delete(steps: Steps, floating_ip: records.Record, why: str) -> None:
    if not steps.first('gone', floating_ip.id):
        return
    steps.first('freed', floating_ip.id)
    port = floating_ip.parent(t.ports, 'floating_port_id')
    attachments.clear(steps, port)
    forwardings = floating_ip.all(t.port_forwardings.c.floatingip_id)
    for forwarding in forwardings:
        delete_forwarding(steps, forwarding)
    if floating_ip.fixed_port_id:
        why += f' It is in use by port {floating_ip.fixed_port_id}.'
    elif forwardings:
        why += f' It is in use by {len(forwardings)} port forwarding(s).'
    steps.block(
        'floating-ip',
        floating_ip,
        why,
        openstack('floating ip delete', floating_ip.id),
        in_use=bool(floating_ip.fixed_port_id or forwardings),
    )
    steps.first('gone', port.id)


def free(steps: Steps, floating_ip: records.Record) -> None:
    """Make a floating IP let go of its router, and keep it if possible."""
    forwardings = floating_ip.all(t.port_forwardings.c.floatingip_id)
    for forwarding in forwardings:
        delete_forwarding(steps, forwarding)
    if floating_ip.fixed_port_id:
        disassociate(steps, floating_ip)
    elif not forwardings:
        delete(
            steps,
            floating_ip,
            f'It leads to no port, but still names router '
            f'{floating_ip.router_id}. Only its delete ends that.',
        )


def disassociate(steps: Steps, floating_ip: records.Record) -> None:
    if steps.first('freed', floating_ip.id):
        steps.block(
            'floating-ip',
            floating_ip,
            f'It is in use: router {floating_ip.router_id} sends its traffic '
            f'to {floating_ip.fixed_ip_address} of port '
            f'{floating_ip.fixed_port_id}.',
            openstack('floating ip unset --port', floating_ip.id),
            in_use=True,
        )


def delete_forwarding(steps: Steps, forwarding: records.Record) -> None:
    if not steps.first('gone', forwarding.id):
        return
    floating_ip = forwarding.parent(t.floating_ips, 'floatingip_id')
    steps.block(
        'port-forwarding',
        forwarding,
        f'It is in use: router {floating_ip.router_id} forwards traffic of '
        f'{floating_ip.floating_ip_address} to {target(forwarding)} of port '
        f'{forwarding.internal_neutron_port_id}.',
        openstack(
            'floating ip port forwarding delete', floating_ip.id, forwarding.id
        ),
        in_use=True,
    )
    steps.items[-1] = steps.items[-1]._replace(
        project_id=floating_ip.project_id
    )


def target(forwarding: records.Record) -> str:
    """Old releases store ADDRESS:PORT."""
    address = getattr(forwarding, 'internal_ip_address', None)
    return address or forwarding.socket.rpartition(':')[0]
