"""This module counts each day's repairs, and the ports that are long idle."""

from __future__ import annotations

import collections
import datetime
from typing import Container, Counter, NamedTuple

import sqlalchemy as sa

from neutron_consistency.checks.engine import finding
from neutron_consistency.checks.engine import scan
from neutron_consistency.clients.cloud import Cloud
from neutron_consistency.common import constants
from neutron_consistency.common import terms
from neutron_consistency.common import text
from neutron_consistency.compat import sql
from neutron_consistency.db.neutron import metadata_ports
from neutron_consistency.db.neutron import ports
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.db.own import schema
from neutron_consistency.db.own import tables
from neutron_consistency.reconciler import scanning

DAYS = 30
# These are never active, however well they work.
_IS_NEVER_ACTIVE = sa.or_(
    t.ports.c.device_owner == terms.FLOATING_IP, metadata_ports.MAY_BE_ONE
)
_IS_BOUND = ports.has(
    t.bindings.c.port_id,
    t.bindings.c.vif_type.notin_(terms.NOT_PLUGGED),
)
_CHANGED_AT = sa.func.coalesce(
    t.attributes.c.updated_at, t.attributes.c.created_at
)


class Day(NamedTuple):
    date: datetime.date
    repaired: int
    undone: int
    failed: int

    @property
    def total(self) -> int:
        return self.repaired + self.undone + self.failed


def repairs(
    cloud: Cloud, selection: scanning.Selection, today: datetime.date
) -> list[Day]:
    dates = [today - datetime.timedelta(n) for n in reversed(range(DAYS))]
    c = tables.journal.c
    place = (c[name] for name in constants.PLACE)
    since = datetime.datetime.fromordinal(dates[0].toordinal())
    query = sql.select(
        c.created_at, c.outcome, c.undone_at, c.check_name, *place
    ).where(c.event == constants.REPAIR, c.created_at >= since)
    counts: Counter[tuple[datetime.date, str]] = collections.Counter()
    with cloud.db.read() as db:
        schema.require(db)
        for row in filter(selection.scope.covers, db.execute(query)):
            if row.check_name in selection.checks:
                kind = 'undone' if row.undone_at else row.outcome
                counts[row.created_at.date(), kind] += 1
    kinds = (constants.DONE, 'undone', constants.FAILED)
    return [Day(day, *(counts[day, kind] for kind in kinds)) for day in dates]


class IdlePorts(NamedTuple):
    """This counts the idle ports of one device_owner."""

    name: str
    down: int
    unbound: int
    oldest_id: str
    oldest_days: int


def idle_ports(
    cloud: Cloud,
    scope: finding.Scope,
    now: datetime.datetime,
    reported: Container[str | None],
) -> list[IdlePorts]:
    """Count the ports that are inactive and have not changed for DAYS.

    :param reported: These ports are findings, and are left out.
    """
    before = now - datetime.timedelta(DAYS)
    query = sql.select(
        t.ports.c.id,
        t.ports.c.project_id,
        t.ports.c.device_owner,
        _CHANGED_AT.label('changed_at'),
        sql.case((_IS_BOUND, 1)).label('is_bound'),
    ).where(
        t.attributes.c.id == t.ports.c.standard_attr_id,
        t.ports.c.status != terms.ACTIVE,
        before > _CHANGED_AT,
        ~_IS_NEVER_ACTIVE,
    )
    if scope.subnet_id:
        in_subnet = t.addresses.c.subnet_id == scope.subnet_id
        query = query.where(ports.has(t.addresses.c.port_id, in_subnet))
    owners: dict[str, IdlePorts] = {}
    for page in scan.Scan(cloud, scope).port_pages():
        for row in cloud.db.fetch(query.where(page)):
            project = text.parse_project(row.project_id or '')
            if row.id in reported or scope.project_id not in (None, project):
                continue
            name, days = row.device_owner, (now - row.changed_at).days
            old = owners.get(name) or IdlePorts(name, 0, 0, row.id, days)
            owners[name] = IdlePorts(
                name,
                old.down + bool(row.is_bound),
                old.unbound + (not row.is_bound),
                row.id if days > old.oldest_days else old.oldest_id,
                max(days, old.oldest_days),
            )
    return sorted(owners.values(), key=lambda o: (-o.down - o.unbound, o.name))
