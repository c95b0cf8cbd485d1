"""The port history says how servers' ports were made, claimed and bound.

Once Nova has claimed a port, nothing in Neutron or Nova tells whether Nova
made it or a user supplied it. These rows do.
"""

from __future__ import annotations

import itertools
import uuid

import sqlalchemy as sa

from neutron_consistency.compat import sql
from neutron_consistency.db import clock
from neutron_consistency.db import engine
from neutron_consistency.db import paging
from neutron_consistency.db.neutron import tables as neutron_tables
from neutron_consistency.db.own import tables

# The port was created with a device_id, and with neither owner nor host.
BORN = 'born'
# The port got an owner from the device that it already named.
CLAIMED = 'claimed'
# The port got an owner, and a device that it did not name before.
SUPPLIED = 'supplied'
BOUND = 'bound'  # The port got a host, after its claim.
# Someone other than Nova has changed the labels of a server's port.
RELABELLED = 'relabelled'

NOT_RECOGNISED = (
    "Servers' ports are being recorded, but none as Nova's, so each of their "
    'repairs needs approval. Set [consistency] nova_users to the users of '
    '[neutron] and [service_user] in nova.conf.'
)

_t = tables.port_events


def add(port_id: str, **event: object) -> sa.Insert:
    """Return the statement that records one event."""
    return _t.insert().values(
        port_id=port_id, id=uuid.uuid4().hex, created_at=clock.Now(), **event
    )


def forget(*port_ids: str) -> sa.Delete:
    """Return the statement that removes events. erase() narrows it."""
    return _t.delete().where(_t.c.port_id.in_(port_ids))


def erase(db: sql.Connection, *port_ids: str) -> None:
    """Remove ports' events, each by its whole key.

    A DELETE by port alone would also lock the gaps beside its rows, where the
    events of other ports go, until the transaction ends.
    """
    _erase(db, _t.c.port_id.in_(port_ids))


def erase_origin(db: sql.Connection, port_id: str) -> None:
    """Remove all but the sign that a server may still have the port."""
    _erase(db, (_t.c.port_id == port_id) & (_t.c.kind != RELABELLED))


def _erase(db: sql.Connection, which: sql.Condition) -> None:
    keys = sql.select(_t.c.port_id, _t.c.id).where(which)
    for port_id, event_id in db.execute(keys).fetchall():
        db.execute(forget(port_id).where(_t.c.id == event_id))


def events(
    db: sql.Connection, port_ids: list[str]
) -> dict[str, list[sql.Row]]:
    """Return each port's events, with the oldest first."""
    query = sql.select(_t).where(_t.c.port_id.in_(port_ids))
    found = db.execute(query.order_by(_t.c.created_at))
    return paging.grouped((event.port_id, event) for event in found)


def servers(db: sql.Connection, port_ids: list[str]) -> dict[str, set[str]]:
    """Return the servers that each port has named since Nova last gave it."""
    named: dict[str, set[str]] = {}
    for event in itertools.chain(*events(db, port_ids).values()):
        if event.kind == SUPPLIED and event.by_nova:
            named.pop(event.port_id, None)
        named.setdefault(event.port_id, set()).add(event.device_id)
    return named


def purge(database: engine.Database) -> None:
    """Forget ports that went without an event, or on an unguarded host."""
    ports = neutron_tables.ports
    bounds = paging.boundaries(database, _t.c.port_id, 2000)
    for page in paging.ranges(_t.c.port_id, bounds):
        with database.read() as db:
            query = sql.select(_t.c.port_id).where(page)
            recorded = {row[0] for row in db.execute(query)}
            # We use no join, since our table's collation may differ from
            # Neutron's.
            query = sql.select(ports.c.id).where(
                ports.c.id.in_(list(recorded))
            )
            gone = recorded - {row[0] for row in db.execute(query)}
        if gone:
            database.write(erase, *gone)


def recognises_nova(db: sql.Connection) -> bool | None:
    """Return whether we can tell Nova's requests from those of others.

    Return None if no server's port has been bound since the history began.
    """

    def has(condition: sql.Condition) -> bool:
        query = sql.select(_t.c.id).where(condition).limit(1)
        return db.execute(query).first() is not None

    # Only an admin or a service binds a port, so no member can cause a no.
    return has(_t.c.by_nova == sa.true()) or (
        False if has(_t.c.host != '') else None
    )
