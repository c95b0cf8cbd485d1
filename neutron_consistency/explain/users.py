"""This module finds the service that uses a port, and how it gives it up.

A member can write a port's name, device_owner and device_id. So a command
here deletes the port only after the service has agreed that it is its own.
"""

from __future__ import annotations

from typing import Iterable

from neutron_consistency.actions import port_gate
from neutron_consistency.common import commands
from neutron_consistency.common import constants
from neutron_consistency.common import terms
from neutron_consistency.common import text
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.db.neutron.subnets import Subnet
from neutron_consistency.db.own.finding import Finding
from neutron_consistency.explain import answer
from neutron_consistency.explain import resources as r
from neutron_consistency.explain.steps import Steps

_AMPHORA = 'octavia-lb-vrrp-'
_BALANCER_PARTS = (_AMPHORA, 'octavia-lb-member-', 'ovn-lb-hm')


def leftover(steps: Steps, port: r.UsedPort) -> Finding | None:
    """Return the finding that the port's device no longer uses it, if any."""
    for found in steps.findings_of(port):
        if answer.freeing_verb(found):
            return found
    return None


def of(steps: Steps, port: r.UsedPort) -> r.User | None:
    """Return the service that uses the port. Each step asks several times."""
    if port.id not in steps.users:
        steps.users[port.id] = (
            None if leftover(steps, port) else _by_labels(steps, port)
        )
    return steps.users[port.id]


def _by_labels(steps: Steps, port: r.UsedPort) -> r.User | None:
    owner, device, name = port.device_owner, port.device_id, port.name or ''
    # An amphora's port that has lost its owner has outlived the amphora.
    is_part = owner and name.startswith(_BALANCER_PARTS)
    if is_part or name.startswith('ovn-lb-vip-additional-'):
        how = 'Octavia deletes it with the load balancer or its member.'
        return r.User('a load balancer', how)
    is_octavias = owner == 'Octavia' or name.startswith('ovn-lb-vip-')
    # Octavia leaves no mark on a port that its user supplied as the VIP.
    is_shared = any(name.startswith(_AMPHORA) for name in port.sharers)
    if is_octavias or is_shared or steps.vips.get(port.id):
        # If the look-up fails or finds nothing, the delete lacks its argument.
        look_up = commands.FIND_LOAD_BALANCER(port.id)
        how = 'The command deletes the whole load balancer that Octavia names.'
        command = commands.DELETE_LOAD_BALANCER(look_up)
        return r.User('a load balancer', how, command, not is_octavias)
    if not text.is_uuid(device):
        return None
    if owner.startswith(terms.OF_NOVA):
        how = 'Nova itself deletes a port that it created.'
        command = commands.DETACH_FROM_SERVER(device, port.id)
        return r.User(f'server {device}', how, command, True, is_server=True)
    if owner == 'manila:share':
        # Manila refuses this while the share server has shares.
        how = 'A member can write that id: make sure that it has this port.'
        command = commands.DELETE_SHARE_SERVER(device)
        return r.User(f'share server {device}', how, command)
    return None


def delete_command(steps: Steps, port: r.UsedPort) -> answer.AnyCommand | None:
    delete = commands.delete('port', port.id)
    user, found = of(steps, port), leftover(steps, port)
    if user and port.id not in steps.freed:
        if user.command and user.leaves_port:
            return user.command.then(delete)
        return user.command
    # An earlier step has changed the port, and with it the finding.
    is_changed = port.trunk or port.id in steps.freed
    can_repair = steps.context.has_tables and not is_changed
    if found and 'delete' in found.verbs and can_repair:
        return found.command(steps.command_line, 'delete')
    return delete


def is_used(steps: Steps, port: r.UsedPort) -> bool:
    """Return whether the port has a sign of life, or may be a service's."""
    doubt = False
    if findings := steps.findings_of(port):
        found = leftover(steps, port)
        if found and found.repair_class == constants.SAFE:
            return False  # It has passed the port gate.
        doubt = any(map(answer.may_be_alive, findings))
    doubt = doubt or _may_be_a_vip(steps, port)
    return bool(port.signs or doubt or of(steps, port))


def _may_be_a_vip(steps: Steps, port: r.UsedPort) -> bool:
    return steps.vips.get(port.id, False) is None


def count_used(steps: Steps, subnets: Iterable[Subnet]) -> int:
    """Count the subnets' ports that are in use. Unread ones count as one."""
    ids, key = [subnet.id for subnet in subnets], t.addresses.c.subnet_id
    holders = (port for id in ids for port in steps.inventory.holders(id))
    used = {port.id for port in holders if is_used(steps, port)}
    return len(used) + any(steps.inventory.has_more(key, id) for id in ids)


def sentence(steps: Steps, port: r.UsedPort) -> str:
    if user := of(steps, port):
        return f'It is in use by {user.description}, and is {port.status}.'
    if leftover(steps, port):
        return f'It is {port.status}.'
    if port.signs:
        signs = [sign.value for sign in port_gate.Sign if sign in port.signs]
        return f'It may be in use: {"; ".join(signs)}.'
    if _may_be_a_vip(steps, port):
        return 'It may be in use: Octavia could not say whether it is a VIP.'
    if port.device_id:
        return f'It names device {port.device_id}, and is {port.status}.'
    idle = f'It names no device, and is {port.status}.'
    if steps.has_ovn_routers and port.id not in steps.vips:
        idle += " So is a port that was given to one of OVN's load balancers."
    return idle


def advice(steps: Steps, port: r.UsedPort) -> str:
    """Return the detail of a step that deletes the port."""
    user = of(steps, port)
    return text.sentences(sentence(steps, port), user and user.how)
