"""The services that use ports, and how each gives one up.

A member can write a port's name, device_owner and device_id. So a command
here is one that the service refuses, or that finds nothing, if they are false.
Manila has no such command.
"""

from __future__ import annotations

from typing import Iterable, NamedTuple

from neutron_consistency.common import constants
from neutron_consistency.common import terms
from neutron_consistency.common import text
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.explain import answer
from neutron_consistency.explain import records
from neutron_consistency.explain.steps import Steps
from neutron_consistency.explain.steps import openstack

_BALANCER_HELPERS = ('octavia-lb-vrrp-', 'octavia-lb-member-', 'ovn-lb-hm')
_ENDS_THE_USE = {'delete', 'unbind'}


class User(NamedTuple):
    description: str
    # None if the port goes with another of the service's ports.
    command: str | None
    # Whether the port may still exist after the command.
    leaves_port: bool = False
    how: str = 'Free it through that service.'


def leftover(steps: Steps, port: records.Record) -> answer.Known | None:
    """The finding that says that the port's device no longer uses it."""
    for found in steps.findings('port', port.id):
        if (
            found.is_of_unused_port
            and _ENDS_THE_USE.intersection(found.verbs)
            and not found.is_dismissed
        ):
            return found
    return None


def of(steps: Steps, port: records.Record) -> User | None:
    if leftover(steps, port):
        return None
    owner, device, name = port.device_owner, port.device_id, port.name or ''
    if name.startswith(_BALANCER_HELPERS) and owner:
        how = 'Octavia deletes it with the load balancer or its member.'
        return User('a load balancer', None, how=how)
    if owner == 'Octavia' or name.startswith('ovn-lb-vip-'):
        # Octavia names the load balancer: the port's label could name any.
        look_up = openstack('loadbalancer list --vip-port-id', port.id)
        return User(
            'a load balancer',
            f'{look_up} -f value -c id | '
            'xargs -r openstack loadbalancer delete --cascade --wait',
            leaves_port=True,
            how='The command deletes the whole load balancer.',
        )
    if not text.is_uuid(device):
        return None
    if owner.startswith(terms.OF_NOVA):
        return User(
            f'server {device}',
            openstack('server remove port', device, port.id),
            leaves_port=True,
            how='Nova detaches it in the background: wait until the port has '
            'no device_id, or is gone.',
        )
    if owner == 'manila:share':
        # Manila refuses this while the share server has shares.
        return User(
            f'share server {device}',
            openstack('share server delete', device),
            leaves_port=True,
            how='A member can write that id, so first make sure that the '
            'share server has this port.',
        )
    return None


def _is_virtual_ip(port: records.Record) -> bool:
    """Such a port stays DOWN, while other ports answer for its address."""
    return bool(
        port.all(t.floating_ips.c.fixed_port_id)
        or port.all(t.port_forwardings.c.internal_neutron_port_id)
        or any(
            pair.parent(t.ports, 'port_id').network_id == port.network_id
            for address in port.all(t.addresses.c.port_id)
            for pair in address.all(t.address_pairs.c.ip_address, 'ip_address')
        )
    )


def is_used(steps: Steps, port: records.Record) -> bool:
    """By a service other than Neutron, known to us or not."""
    if found := leftover(steps, port):
        # Only a safe finding has ruled out every sign of life.
        return found.may_be_alive or (
            found.repair_class != constants.SAFE
            and port.status == terms.ACTIVE
        )
    if port.device_owner.startswith(terms.OF_NEUTRON):
        return False
    return bool(
        of(steps, port) or port.status == terms.ACTIVE or _is_virtual_ip(port)
    )


def sentence(steps: Steps, port: records.Record) -> str:
    user = of(steps, port)
    if user:
        return f'It is in use by {user.description}, and is {port.status}.'
    if leftover(steps, port):
        return f'It is {port.status}.'
    if is_used(steps, port):
        if port.status == terms.ACTIVE:
            return 'It is in use: its status is ACTIVE.'
        return (
            'It may be in use: a floating IP, a port forwarding or an allowed '
            'address pair has its address.'
        )
    if port.device_id:
        return f'It names device {port.device_id}, and is {port.status}.'
    return f'It names no device, and is {port.status}.'


def beyond_project(
    steps: Steps, found: Iterable[records.Record], project_id: str
) -> str:
    """Say who else is among these ports or devices; nothing if nobody is."""
    own = text.parse_project(project_id)
    used, projects = 0, set()
    for each in found:
        used += hasattr(each, 'device_owner') and is_used(steps, each)
        projects.add(each.project_id or own)
    others = sorted(set(map(text.parse_project, projects)) - {own})
    notes = [
        f' Other projects still use it: {text.listed(others, 3)}.'
        * bool(others),
        f' Servers or other services still use it: {used} port(s).'
        * bool(used),
    ]
    return ''.join(notes)
