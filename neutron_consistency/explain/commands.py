"""Every command of other programs that an explanation can print.

The `explain` suite fails unless it runs each of them with the real client.
"""

from __future__ import annotations

import shlex
from typing import Literal, NamedTuple

# By the kind of resource. Each takes only the id.
DELETES = {
    'address-group': 'address group delete',
    'address-scope': 'address scope delete',
    'agent': 'network agent delete',
    'floating-ip': 'floating ip delete',
    'local-ip': 'local ip delete',
    'meter': 'network meter delete',
    'ndp-proxy': 'router ndp proxy delete',
    'network': 'network delete',
    'port': 'port delete',
    'qos-policy': 'network qos policy delete',
    'router': 'router delete',
    'security-group': 'security group delete',
    'security-group-rule': 'security group rule delete',
    'segment': 'network segment delete',
    'subnet': 'subnet delete',
    'subnet-pool': 'subnet pool delete',
    'trunk': 'network trunk delete',
}
Change = Literal[
    'floating ip port forwarding delete',
    'floating ip unset --port',
    'floating ip unset --qos-policy',
    'loadbalancer delete --cascade --wait',
    'loadbalancer list -f value -c id --vip-port-id',
    'local ip association delete',
    'network agent add network --dhcp',
    'network agent add router --l3',
    'network agent remove network --dhcp',
    'network agent remove router --l3',
    'network set --no-qos-policy',
    'network trunk set --enable',
    'network trunk unset --subport',
    'port set --device-owner=',
    'port unset',  # with --fixed-ip
    'port unset --host',
    'port unset --qos-policy',
    'port unset --security-group',
    'router add gateway',
    'router remove gateway',
    'router remove port',
    'router remove route',
    'router remove subnet',
    'router set --external-gateway',
    'router unset --external-gateway',
    'router unset --qos-policy',
    'server remove port',
    'share server delete --wait',
    'subnet pool set --no-address-scope',
]
# `openstack quota delete` refuses a project that Keystone does not have.
DELETE_QUOTA = (
    "python3 -c 'import openstack, sys; "
    "openstack.connect().network.delete_quota(sys.argv[1])'"
)


class Call(NamedTuple):
    change: str
    arguments: tuple[str, ...]


class Command(str):
    """A line for the shell, which also has the calls that it makes."""

    calls: tuple[Call, ...]


def openstack(change: Change, *arguments: str) -> Command:
    return _call(change, *arguments)


def delete(kind: str, id: str) -> Command:
    return _call(DELETES[kind], id)


def both(first: Command, then: Command) -> Command:
    return _command(f'{first} && {then}', *first.calls, *then.calls)


def piped(look_up: Command, then: Command) -> Command:
    """What the first prints is the last argument of the second."""
    return _command(f'{then} $({look_up})', *look_up.calls, *then.calls)


def _call(change: str, *arguments: str) -> Command:
    line = f'openstack {change} {shlex.join(arguments)}'.rstrip()
    return _command(line, Call(change, arguments))


def _command(line: str, *calls: Call) -> Command:
    command = Command(line)
    command.calls = calls
    return command


def fixed_ip(subnet_id: str, address: str) -> str:
    return f'--fixed-ip=subnet={subnet_id},ip-address={address}'
