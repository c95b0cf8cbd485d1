"""These steps remove what keeps any port from being deleted."""

from __future__ import annotations

from neutron_consistency.common import commands
from neutron_consistency.common import shell
from neutron_consistency.common import terms
from neutron_consistency.db.neutron import extension_tables as x
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.explain import answer
from neutron_consistency.explain import resources as r
from neutron_consistency.explain import users
from neutron_consistency.explain.steps import Steps

# Only these drivers let Neutron delete a trunk whose parent port is bound.
_DELETE_BOUND_TRUNKS = {'ovn', 'linuxbridge'}


def clear(steps: Steps, port: r.UsedPort) -> None:
    _reserve_addresses(steps, port)
    if port.trunk and port.trunk.port_id == port.id:
        delete_trunk(steps, port.trunk)
    elif trunk := port.trunk:
        _enable(steps, trunk)
        steps.block(
            trunk,
            f'Port {port.id} is a subport of it.',
            commands.REMOVE_SUBPORT(port.id, trunk.id),
            users.is_used(steps, port),
        )
    for local_ip in port.local_ips:
        clear_local_ip(steps, local_ip)
        steps.delete(local_ip, f'It has its address from port {port.id}.')


def forget(steps: Steps, port: r.UsedPort) -> None:
    """Note that a port is deleted, and what Neutron removes with it."""
    steps.gone.add(port.id)
    for floating_ip in port.floating_ips:
        if floating_ip.id not in steps.freed:
            steps.freed.add(floating_ip.id)
            what = f'Neutron disassociates it from port {port.id}.'
            steps.automatic(floating_ip, what, in_use=True)
    if port.dependents:
        steps.goes_with(port, *port.dependents, in_use=True)


def goes_with(steps: Steps, whole: r.AnyResource, port: r.UsedPort) -> None:
    """Add the steps for a port that Neutron deletes with the whole."""
    if port.id not in steps.gone:
        clear(steps, port)
        steps.goes_with(whole, port, in_use=users.is_used(steps, port))
        forget(steps, port)


def delete_trunk(steps: Steps, trunk: r.Trunk) -> None:
    """Add the steps with which the operator can delete the trunk."""
    if trunk.id in steps.gone:
        return
    values = steps.inventory.values
    parent = steps.inventory.port(trunk.port_id)
    in_use = users.is_used(steps, parent)
    hosts = values(t.bindings.c.host, t.bindings.c.port_id, parent.id)
    drivers = values(t.levels.c.driver, t.levels.c.port_id, parent.id)
    if hosts and _DELETE_BOUND_TRUNKS.isdisjoint(drivers):
        # If this step fails, Neutron refuses to delete the trunk and the port.
        why = f'It is bound to a host, which keeps trunk {trunk.id} in use.'
        command: shell.Command | None = commands.UNBIND_PORT(parent.id)
        user = users.of(steps, parent)
        if user and user.is_server:
            why += f' Wait until Nova has detached it from {user.description}.'
            command = user.command
            steps.freed.add(parent.id)  # No server has the port afterwards.
        steps.block(parent, why, command, in_use)
    _enable(steps, trunk)
    steps.delete(trunk, f'Port {parent.id} is its parent port.', in_use)


def clear_local_ip(steps: Steps, local_ip: r.Resource) -> None:
    values, link = steps.inventory.values, x.local_ip_users.c
    for id in values(link.fixed_port_id, link.local_ip_id, local_ip.id):
        if id not in steps.gone:
            command = commands.DISASSOCIATE_LOCAL_IP(local_ip.id, id)
            why = f'It is associated with port {id}.'
            steps.block(local_ip, why, command, in_use=True)
    ids = values(x.local_ips.c.local_port_id, x.local_ips.c.id, local_ip.id)
    for port in steps.inventory.ports(ids):
        if port.device_owner == terms.LOCAL_IP:
            steps.goes_with(local_ip, port)


def _enable(steps: Steps, trunk: r.Trunk) -> None:
    if not trunk.admin_state_up:
        why = 'It is disabled, and Neutron changes no disabled trunk.'
        command = commands.ENABLE_TRUNK(trunk.id)
        steps.block(trunk, why, command)


def _reserve_addresses(steps: Steps, port: r.UsedPort) -> None:
    if not (steps.has_internal_ipam and steps.rules.needs_reservation):
        return
    for subnet, address in port.addresses:
        if steps.inventory.lacks_reservation(subnet.id, address):
            why = f'This Neutron cannot delete it until IPAM has {address}.'
            found = steps.finding(
                answer.UNRESERVED, subnet.id, address, port.id
            )
            steps.repair(port, why, found, cause=address)
