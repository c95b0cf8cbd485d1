"""This module reads the history that the checks of servers' ports rely on.

Any member can set any device_id and owner, and any client can send a global
request id. So only our own record of who did what says that a port is Nova's.
"""

from __future__ import annotations

import datetime
from typing import NamedTuple

import sqlalchemy as sa

from neutron_consistency.actions import port_gate
from neutron_consistency.checks.engine import base
from neutron_consistency.compat import sql
from neutron_consistency.db.neutron import ports
from neutron_consistency.db.own import port_history
from neutron_consistency.db.own import schema
from neutron_consistency.db.own import tables

NO_RECORD = 'There is no record that Nova created or claimed the port.'

# Up to this number, to ask for each server is quicker than to list a large
# cloud's.
_FEW_SERVERS = 100

# Every server's port has these signs of life, and these checks ask Nova.
OF_ANY_SERVER = frozenset(
    {
        port_gate.Sign.RECORD,
        port_gate.Sign.SERVER,
        port_gate.Sign.BINDING,
        port_gate.Sign.STATUS,
    }
)


class ServerPortCheck(base.PortCheck):
    asks = ('nova',)
    explains = OF_ANY_SERVER
    finds_unused_ports = True


class History(NamedTuple):
    nova_born: bool = False
    supplied: bool = False  # The user made the port, and Nova only claimed it.
    claimed: bool = False
    request_id: str | None = None  # This request created the port.
    born_at: datetime.datetime | None = None
    first_host: str | None = None
    bound_at: datetime.datetime | None = None
    # Nova claimed the port in the request that created it.
    claimed_at_birth: bool = False


def is_worth_a_list(scan: base.Scan, servers: int) -> bool:
    are_few = scan.is_narrow and servers <= _FEW_SERVERS
    return not (scan.scope.port_id or are_few)


def has_tables(scan: base.Scan) -> bool:
    return scan.once('schema', lambda: scan.db.ask(schema.is_present))


def warn_if_nova_is_unrecognised(scan: base.Scan) -> None:
    if not has_tables(scan) or scan.scope.port_id:
        return
    if scan.db.ask(port_history.recognises_nova) is False:
        scan.warning = port_history.NOT_RECOGNISED


def histories(scan: base.Scan, batch: list[ports.Port]) -> list[History]:
    """Return each port's history.

    It is empty for a port older than the plugin.
    """
    if not has_tables(scan):
        return [History()] * len(batch)
    events = scan.db.ask(port_history.events, [port.id for port in batch])
    return [interpret(events[port.id], port.device_id) for port in batch]


def hosts_at_birth(scan: base.Scan, ids: list[str]) -> dict[str, str | None]:
    """Return the host for which Nova claimed each port as it created it."""
    if not has_tables(scan):
        return {}
    born, claim = tables.port_events, tables.port_events.alias('claim')
    by_its_maker = sa.and_(
        claim.c.port_id == born.c.port_id,
        claim.c.kind == port_history.CLAIMED,
        claim.c.by_nova == sa.true(),
        claim.c.request_id == born.c.request_id,
    )
    query = (
        sql.select(born.c.port_id, claim.c.host)
        .select_from(born.outerjoin(claim, by_its_maker))
        .where(born.c.port_id.in_(ids) & (born.c.kind == port_history.BORN))
    )
    return {row.port_id: row.host for row in scan.db.fetch(query)}


def interpret(events: list[sql.Row], device_id: str) -> History:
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
        claimed_at_birth=claimed_by_its_maker,
    )
