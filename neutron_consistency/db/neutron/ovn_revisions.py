"""ovn_revision_numbers: the revision of each resource that OVN was given.

Neutron's maintenance task writes a resource to OVN again if its row differs.
"""

from __future__ import annotations

import datetime
from typing import Collection, Iterable, NamedTuple

import sqlalchemy as sa

from neutron_consistency.compat import sql
from neutron_consistency.db import clock
from neutron_consistency.db import paging
from neutron_consistency.db import rows
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.db.neutron.tables import _table

ROUND = datetime.timedelta(seconds=300)
# The task leaves a younger resource to the request that makes it.
YOUNG = datetime.timedelta(seconds=60)

_t = _table(
    'ovn_revision_numbers',
    'resource_uuid resource_type standard_attr_id revision_number created_at '
    'updated_at',
)
_RESOURCES = {
    'floatingips': t.floating_ips,
    'networks': t.networks,
    'ports': t.ports,
    'router_ports': t.ports,
    'routers': t.routers,
    'security_group_rules': t.group_rules,
    'security_groups': t.security_groups,
    'subnets': t.subnets,
}
# With -1, the task would build a subnet's DHCP row and tell none of its ports.
_ASKED = -2
_BEHIND = sql.select(_t.c.resource_type, _t.c.resource_uuid).where(
    sa.and_(
        _t.c.standard_attr_id == t.attributes.c.id,
        _t.c.revision_number != t.attributes.c.revision_number,
    )
)


class Mark(NamedTuple):
    resource_type: str
    id: str


def current(
    db: sql.Connection, table: sql.Table, ids: Iterable[str]
) -> dict[str, int]:
    """The resources' own revisions."""
    query = sql.select(table.c.id, t.attributes.c.revision_number).where(
        table.c.standard_attr_id == t.attributes.c.id
    )
    return {r[0]: r[1] for r in paging.among(db, query, table.c.id, ids)}


def of(db: sql.Connection, mark: Mark) -> int | None:
    return current(db, _RESOURCES[mark.resource_type], [mark.id]).get(mark.id)


def given(
    db: sql.Connection, resource_type: str, ids: Collection[str] | None
) -> dict[str, int]:
    """The revisions that OVN was given, of those resources that exist."""
    query = (
        sql.select(_t.c.resource_uuid, _t.c.revision_number)
        .where(_t.c.resource_type == resource_type)
        .where(_t.c.standard_attr_id.isnot(None))
    )
    found = (
        db.execute(query)
        if ids is None
        else paging.among(db, query, _t.c.resource_uuid, ids)
    )
    return {row[0]: row[1] for row in found}


def ask_for(db: sql.Connection, mark: Mark) -> None:
    """Have the task write the resource to OVN, unless it is gone."""
    resource = rows.get(db, _RESOURCES[mark.resource_type], id=mark.id)
    if resource:
        rows.put(
            db,
            _t,
            {'resource_type': mark.resource_type, 'resource_uuid': mark.id},
            standard_attr_id=resource.standard_attr_id,
            revision_number=_ASKED,
            created_at=sa.func.now(),
            updated_at=sa.func.now(),
        )


def in_flight(db: sql.Connection, ids: Iterable[str]) -> set[str]:
    """Those that a request has just changed, and not yet written to OVN."""
    query = _BEHIND.where(_t.c.revision_number != _ASKED).where(
        t.attributes.c.updated_at > clock.now(db) - YOUNG
    )
    return {
        row.resource_uuid
        for batch in paging.batches(ids)
        for row in db.execute(query.where(_t.c.resource_uuid.in_(batch)))
    }


def overdue(db: sql.Connection) -> list[Mark]:
    """Behind for two rounds. A deleted resource's row does not show when."""
    age = 2 * ROUND + YOUNG
    # Neutron writes this table's times in the database's own time zone.
    local_now = db.execute(sql.select(sa.func.now())).fetchall()[0][0]
    query = _BEHIND.where(
        t.attributes.c.updated_at < clock.now(db) - age
    ).where(_t.c.updated_at < local_now - age)
    return sorted(Mark(*row) for row in db.execute(query))
