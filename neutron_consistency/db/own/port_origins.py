"""What the port history, taken whole, says about [consistency] nova_users."""

from __future__ import annotations

import sqlalchemy as sa

from neutron_consistency.compat import sql
from neutron_consistency.db.own import tables

NOT_RECOGNISED = (
    "Servers' ports are being recorded, but none as Nova's, so each of their "
    'repairs needs approval. Set [consistency] nova_users to the users of '
    '[neutron] and [service_user] in nova.conf.'
)


def recognises_nova(db: sql.Connection) -> bool | None:
    """None if no server's port has been bound since the history began."""
    events = tables.port_events.c

    def has(condition: sql.Condition) -> bool:
        query = sql.select(events.id).where(condition).limit(1)
        return db.execute(query).first() is not None

    # Only an admin or a service binds a port, so no member can cause a no.
    return has(events.by_nova == sa.true()) or (
        False if has(events.host != '') else None
    )
