"""The table ovn_revision_numbers has the revision that OVN was last given.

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
# An update reaches OVN within this time, and raises the revision no more than
# this. So a resource that changes all the time is not always in flight.
_UPDATE_TIME, _UPDATE_REVISIONS = datetime.timedelta(seconds=20), 5

_t = _table(
    'ovn_revision_numbers',
    'resource_uuid resource_type standard_attr_id revision_number created_at '
    'updated_at',
)
_RESOURCES = (
    t.ports,
    t.security_groups,
    t.group_rules,
    t.routers,
    t.floating_ips,
    t.subnets,
    t.networks,
)
_NEVER_WRITTEN = -1
_BEHIND = sql.select(_t.c.resource_type, _t.c.resource_uuid).where(
    sa.and_(
        _t.c.standard_attr_id == t.attributes.c.id,
        _t.c.revision_number != t.attributes.c.revision_number,
    )
)


class Key(NamedTuple):
    """A key names one row of the table."""

    resource_type: str
    id: str


def current(db: sql.Connection, ids: Collection[str]) -> dict[str, int]:
    """Return the own revision of each of these resources that exists."""
    found: dict[str, int] = {}
    for table in _RESOURCES:
        query = sql.select(table.c.id, t.attributes.c.revision_number).where(
            table.c.standard_attr_id == t.attributes.c.id
        )
        rest = (id for id in ids if id not in found)
        found.update(
            (r[0], r[1])
            for r in paging.among(db, query, table.c.id, list(rest))
        )
    return found


def given(
    db: sql.Connection, resource_type: str, ids: Collection[str] | None
) -> dict[str, int]:
    """Return the revisions that OVN was given, of resources that exist."""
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


def in_flight(db: sql.Connection, ids: Iterable[str]) -> set[str]:
    """Return those that a request has changed, and may be writing to OVN."""
    now, own, given = clock.now(db), t.attributes.c, _t.c.revision_number
    is_created = (given == _NEVER_WRITTEN) & (own.created_at > now - YOUNG)
    is_updated = sa.and_(
        own.updated_at > now - _UPDATE_TIME,
        own.revision_number - given <= _UPDATE_REVISIONS,
        given >= _NEVER_WRITTEN,
        # Each rule raises its group's revision, which OVN is never given.
        _t.c.resource_type != 'security_groups',
    )
    query = _BEHIND.where(is_created | is_updated)
    found = paging.among(db, query, _t.c.resource_uuid, ids)
    return {row.resource_uuid for row in found}


def has_just_changed(db: sql.Connection, port_id: str) -> bool:
    own = t.attributes.c
    is_its = (own.id == t.ports.c.standard_attr_id) & (t.ports.c.id == port_id)
    is_young = own.updated_at > clock.now(db) - YOUNG
    return bool(db.execute(sql.select(own.id).where(is_its, is_young)).first())


def is_known(db: sql.Connection, id: str) -> bool:
    """Return whether the resource exists, or Neutron is still deleting it."""
    return rows.holds(db, rows.exists(_t, resource_uuid=id))


def overdue(db: sql.Connection) -> list[Key]:
    """Return the resources that OVN has lacked for two rounds of the task.

    A deleted resource is left out, since nothing shows when it was deleted.
    """
    age = 2 * ROUND + YOUNG
    # Neutron writes this table's times in the database's own time zone.
    local_now = db.execute(sql.select(sa.func.now())).fetchall()[0][0]
    query = _BEHIND.where(
        t.attributes.c.updated_at < clock.now(db) - age
    ).where(_t.c.updated_at < local_now - age)
    return sorted(Key(*row) for row in db.execute(query))
