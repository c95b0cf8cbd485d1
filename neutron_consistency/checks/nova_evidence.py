"""What the checks of servers' ports may rely on.

Any member can set any device_id and owner, and any client can send a global
request id. So only our own record of who did what says that a port is Nova's.
"""

from __future__ import annotations

import datetime
import re
from typing import Any, NamedTuple

import sqlalchemy as sa

from neutron_consistency import exceptions
from neutron_consistency.checks import base
from neutron_consistency.db.neutron import ports
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.db.own import port_history
from neutron_consistency.db.own import schema

# Containers' ports look like servers', and Nova knows none of them.
_CONTAINER_OWNERS = ('compute:zun', 'compute:kuryr')

NO_RECORD = 'There is no record that Nova created or claimed the port.'

IS_CLAIMED = sa.and_(
    t.ports.c.device_owner.like('compute:%'),
    t.ports.c.device_owner.notin_(_CONTAINER_OWNERS),
    ports.NAMES_A_UUID,
)
IS_UNCLAIMED = sa.and_(t.ports.c.device_owner == '', ports.NAMES_A_UUID)


def is_claimed(port: ports.Port) -> bool:
    return (
        port.device_owner.startswith('compute:')
        and port.device_owner not in _CONTAINER_OWNERS
        and is_server_id(port.device_id)
    )


def is_server_id(device_id: str) -> bool:
    """A device_id is any user's text, and is about to go into a URL."""
    return bool(
        re.fullmatch(r'[0-9a-f]{8}(-[0-9a-f]{4}){4}[0-9a-f]{8}', device_id)
    )


def require_nova(scan: base.Scan) -> None:
    if not scan.nova.is_configured:
        raise exceptions.NotApplicable('[nova] has no credentials')


def prove_privilege(scan: base.Scan) -> None:
    """To a token without admin, every running server is a 404."""
    require_nova(scan)
    scan.once('nova', scan.nova.prove_privilege)


def sentences(*parts: str | None) -> str:
    return ' '.join(filter(None, parts))


class History(NamedTuple):
    nova_born: bool = False
    supplied: bool = False  # the user's port, which Nova only claimed
    claimed: bool = False
    request_id: str | None = None  # of its birth
    born_at: datetime.datetime | None = None
    first_host: str | None = None
    bound_at: datetime.datetime | None = None


def history(scan: base.Scan, port: ports.Port) -> History:
    """Empty for a port from before the plugin."""

    def has_tables() -> bool:
        with scan.db.read() as db:
            return schema.is_present(db)

    if not scan.once('schema', has_tables):
        return History()
    with scan.db.read() as db:
        events = port_history.events(db, port.id)
    return interpret(events, port.device_id)


def interpret(events: list[Any], device_id: str) -> History:
    # What came before the port was last handed to a device no longer counts.
    starts = (port_history.BORN, port_history.SUPPLIED)
    for index, event in reversed(list(enumerate(events))):
        if event.kind in starts:
            events = events[index:]
            break
    if not events or any(event.device_id != device_id for event in events):
        return History()

    first = events[0]
    claim = next((e for e in events if e.kind == port_history.CLAIMED), None)
    binding = next((e for e in events if e.host), None)
    born = first.kind == port_history.BORN
    claimed_by_its_maker = bool(
        claim
        and claim.by_nova
        and claim.request_id
        and claim.request_id == first.request_id
    )
    return History(
        nova_born=born and (first.by_nova or claimed_by_its_maker),
        supplied=first.kind == port_history.SUPPLIED and first.by_nova,
        claimed=bool(claim) or not born,
        request_id=first.request_id if born else None,
        born_at=first.created_at if born else None,
        first_host=binding.host if binding else None,
        bound_at=binding.created_at if binding else None,
    )


def caution(
    scan: base.Scan, port: ports.Port, migrating_ok: bool = False
) -> str | None:
    """Why this port is never repaired unattended, if there is a reason."""
    binding = t.bindings.c
    reasons = {
        'is part of a trunk': sa.or_(
            ports.has(t.trunks.c.port_id), ports.has(t.subports.c.port_id)
        ),
        'has a floating IP': sa.or_(
            ports.has(t.floating_ips.c.fixed_port_id),
            ports.has(t.port_forwardings.c.internal_neutron_port_id),
        ),
        'is a bare metal port': ports.has(
            binding.port_id, binding.vnic_type.in_(['baremetal', 'smart-nic'])
        ),
    }
    if not migrating_ok:
        reasons['may be migrating'] = ports.has(
            binding.port_id,
            sa.or_(
                binding.status == ports.INACTIVE,
                binding.profile.like('%migrating_to%'),
            ),
        )
    with scan.db.read() as db:
        for reason, condition in reasons.items():
            if ports.find(db, t.ports.c.id == port.id, condition):
                return f'It {reason}, so it needs approval.'
    return None
