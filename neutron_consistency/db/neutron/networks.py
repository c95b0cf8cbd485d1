"""What the guards of a network's delete read and lock."""

from __future__ import annotations

from typing import Iterable

import sqlalchemy as sa

from neutron_consistency.compat import sql
from neutron_consistency.db.neutron import tables as t


def lock(db: sql.Connection, network_id: str) -> None:
    """A new port's or segment's foreign key shares this lock."""
    network = sql.select(t.networks.c.id).where(t.networks.c.id == network_id)
    db.execute(network.with_for_update()).fetchall()


def ports_with_floating_ips(
    db: sql.Connection, network_id: str, except_owners: Iterable[str]
) -> list[sql.Row]:
    """Rows of id, floating_ip_id and project_id; the last two may be null."""
    ips = t.floating_ips
    joined = t.ports.outerjoin(ips, ips.c.floating_port_id == t.ports.c.id)
    query = sql.select(
        t.ports.c.id, ips.c.id.label('floating_ip_id'), ips.c.project_id
    ).select_from(joined)
    wanted = sa.and_(
        t.ports.c.network_id == network_id,
        ~t.ports.c.device_owner.in_(list(except_owners)),
    )
    return list(db.execute(query.where(wanted)))
