"""Ports that are not active, and have not changed for a long time."""

from __future__ import annotations

import datetime

import sqlalchemy as sa

from neutron_consistency.common import terms
from neutron_consistency.compat import sql
from neutron_consistency.db.neutron import ports
from neutron_consistency.db.neutron import tables as t

# These are never active, however well they work.
_IS_NEVER_ACTIVE = sa.or_(
    t.ports.c.device_owner.in_([terms.FLOATING_IP, terms.OVN_METADATA]),
    sa.and_(ports.IS_DHCP, ports.MAY_BE_OVN_METADATA),
)
_IS_BOUND = ports.has(
    t.bindings.c.port_id,
    t.bindings.c.vif_type.notin_(['unbound', 'binding_failed']),
)
_CHANGED_AT = sa.func.coalesce(
    t.attributes.c.updated_at, t.attributes.c.created_at
)


def find(
    db: sql.Connection,
    before: datetime.datetime,
    subnet_id: str | None,
    page: sql.Condition,
) -> list[sql.Row]:
    query = sql.select(
        t.ports.c.id,
        t.ports.c.project_id,
        t.ports.c.device_owner,
        _CHANGED_AT.label('changed_at'),
        sql.case((_IS_BOUND, 1)).label('is_bound'),
    ).where(
        sa.and_(
            page,
            t.attributes.c.id == t.ports.c.standard_attr_id,
            t.ports.c.status != terms.ACTIVE,
            before > _CHANGED_AT,
            ~_IS_NEVER_ACTIVE,
        )
    )
    if subnet_id:
        in_subnet = t.addresses.c.subnet_id == subnet_id
        query = query.where(ports.has(t.addresses.c.port_id, in_subnet))
    return list(db.execute(query))
