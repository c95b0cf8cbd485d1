"""Floating IPs and their port forwardings."""

from __future__ import annotations

from neutron_consistency.explain import attachments
from neutron_consistency.explain import resources as r
from neutron_consistency.explain.commands import openstack
from neutron_consistency.explain.steps import Steps


def delete(steps: Steps, floating_ip: r.FloatingIp, why: str) -> None:
    if floating_ip.id in steps.gone:
        return
    port = steps.inventory.port(floating_ip.floating_port_id)
    attachments.clear(steps, port)
    forwardings = floating_ip.forwardings
    for forwarding in forwardings:
        delete_forwarding(steps, floating_ip, forwarding)
    if floating_ip.fixed_port_id:
        why += f' It is in use by port {floating_ip.fixed_port_id}.'
    elif forwardings:
        why += f' It is in use by {len(forwardings)} port forwarding(s).'
    steps.delete(
        floating_ip, why, bool(floating_ip.fixed_port_id or forwardings)
    )
    steps.gone.add(port.id)


def free(steps: Steps, floating_ip: r.FloatingIp) -> None:
    """Make a floating IP let go of its router, and keep it if possible."""
    for forwarding in floating_ip.forwardings:
        delete_forwarding(steps, floating_ip, forwarding)
    if floating_ip.fixed_port_id:
        disassociate(steps, floating_ip)
    elif not floating_ip.forwardings:
        why = f'It leads to no port, but names router {floating_ip.router_id}.'
        delete(steps, floating_ip, f'{why} Only its delete ends that.')


def disassociate(steps: Steps, floating_ip: r.FloatingIp) -> None:
    if floating_ip.id not in steps.freed:
        steps.freed.add(floating_ip.id)
        steps.block(
            floating_ip,
            f'It is in use: router {floating_ip.router_id} sends its traffic '
            f'to {floating_ip.fixed_ip_address} of port '
            f'{floating_ip.fixed_port_id}.',
            openstack('floating ip unset --port', floating_ip.id),
            in_use=True,
        )


def delete_forwarding(
    steps: Steps, floating_ip: r.FloatingIp, forwarding: r.Forwarding
) -> None:
    ids = (floating_ip.id, forwarding.id)
    steps.block(
        forwarding,
        f'It is in use: router {floating_ip.router_id} forwards traffic of '
        f'{floating_ip.floating_ip_address} to {forwarding.target} of port '
        f'{forwarding.internal_neutron_port_id}.',
        openstack('floating ip port forwarding delete', *ids),
        in_use=True,
    )
    steps.gone.add(forwarding.id)
