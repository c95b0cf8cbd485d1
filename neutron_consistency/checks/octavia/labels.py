"""This module finds the ports that have Octavia's labels.

A member can write each label. So it only says what to ask Octavia about.
"""

from __future__ import annotations

import enum
import re
from typing import Iterator, NamedTuple

import sqlalchemy as sa

from neutron_consistency.checks.engine import base
from neutron_consistency.common import terms
from neutron_consistency.db.neutron import ports
from neutron_consistency.db.neutron import tables as t

HEALTH_MANAGER = 'Octavia:health-mgr'


class Role(enum.Enum):
    VIP = 'the VIP of load balancer'
    AMPHORA = 'a port of amphora'
    OVN_VIP = 'a VIP of load balancer'
    OVN_MONITOR = "the health monitors' port in subnet"


class Labelled(NamedTuple):
    port: ports.Port
    role: Role
    # This is the id of the load balancer, amphora or subnet in its name.
    id: str

    def __str__(self) -> str:
        return f'Port {self.port.id} is named as {self.role.value} {self.id}'


class _Form(NamedTuple):
    role: Role
    name: str
    # Releases differ in what they write here.
    owners: tuple[str, ...]
    device_ids: tuple[str, ...]


_ID = r'([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})'
# Octavia does not relabel a port that a user supplied, so that has no form.
_FORMS = (
    _Form(Role.VIP, 'octavia-lb-', ('Octavia',), ('lb-{}',)),
    # While an amphora's server has such a port, it is Nova's to explain.
    _Form(Role.AMPHORA, 'octavia-lb-(?:vrrp|member)-', ('Octavia', ''), ('',)),
    _Form(
        Role.OVN_VIP,
        r'ovn-lb-vip-(?:additional-\d+-)?',
        ('', 'ovn-lb:vip'),
        ('', 'lb-{}'),
    ),
    _Form(
        Role.OVN_MONITOR,
        'ovn-lb-hm-',
        (terms.OVN_METADATA, 'ovn-lb-hm:distributed'),
        ('', 'ovn-lb-hm-{}'),
    ),
)

_p = t.ports.c
_MAY_BE_LABELLED = sa.and_(
    # The index of device_id spares a walk of all ports.
    sa.or_(
        _p.device_id == '',
        _p.device_id.like('lb-%'),
        _p.device_id.like('ovn-lb-hm-%'),
    ),
    sa.or_(
        _p.name.like('octavia-lb-%'),
        _p.name.like('ovn-lb-%'),
        _p.device_owner == HEALTH_MANAGER,
    ),
)


def candidates(scan: base.Scan) -> list[ports.Port]:
    def read() -> list[ports.Port]:
        if scan.scope.port_id or scan.scope.network_id or scan.is_narrow:
            return list(scan.ports(_MAY_BE_LABELLED))
        return scan.db.ask(ports.find, _MAY_BE_LABELLED)

    return scan.once("Octavia's ports", read)


def find(scan: base.Scan, *roles: Role) -> Iterator[Labelled]:
    for port in candidates(scan):
        for form in _FORMS:
            match = re.fullmatch(form.name + _ID, port.name or '')
            if (
                match
                and form.role in roles
                and port.device_owner in form.owners
                and port.device_id
                in [d.format(match[1]) for d in form.device_ids]
            ):
                yield Labelled(port, form.role, match[1])
