"""What has happened over time: repairs by day, and ports where nothing has."""

from __future__ import annotations

import collections
import datetime
from typing import Container, Counter, NamedTuple, Sequence

from neutron_consistency.checks.engine import finding
from neutron_consistency.checks.engine import scan as scan_module
from neutron_consistency.clients import cloud as cloud_module
from neutron_consistency.common import constants
from neutron_consistency.common import text
from neutron_consistency.compat import sql
from neutron_consistency.db.neutron import idle_ports
from neutron_consistency.db.own import schema
from neutron_consistency.db.own import tables

DAYS = 30


class Day(NamedTuple):
    date: datetime.date
    repaired: int
    undone: int
    failed: int

    @property
    def total(self) -> int:
        return self.repaired + self.undone + self.failed


class Owner(NamedTuple):
    """The idle ports of one device_owner."""

    name: str
    down: int
    unbound: int
    oldest_id: str
    oldest_days: int


def repairs(
    cloud: cloud_module.Cloud,
    checks: Sequence[str],
    scope: finding.Scope,
    today: datetime.date,
) -> list[Day]:
    dates = [today - datetime.timedelta(n) for n in reversed(range(DAYS))]
    c = tables.journal.c
    place = (c[name] for name in constants.PLACE)
    query = (
        sql.select(c.created_at, c.outcome, c.undone_at, c.check_name, *place)
        .where(c.event == constants.REPAIR)
        .where(
            c.created_at >= datetime.datetime.fromordinal(dates[0].toordinal())
        )
    )
    counts: Counter[tuple[datetime.date, str]] = collections.Counter()
    with cloud.db.read() as db:
        schema.require(db)
        for row in db.execute(query):
            if row.check_name in checks and scope.covers(row):
                kind = 'undone' if row.undone_at else row.outcome
                counts[row.created_at.date(), kind] += 1
    kinds = (constants.DONE, 'undone', constants.FAILED)
    return [Day(day, *(counts[day, kind] for kind in kinds)) for day in dates]


def idle(
    cloud: cloud_module.Cloud,
    scope: finding.Scope,
    now: datetime.datetime,
    reported: Container[str | None],
) -> list[Owner]:
    """:param reported: the ports that are findings, and so are left out."""
    before = now - datetime.timedelta(DAYS)
    owners: dict[str, Owner] = {}
    for page in scan_module.Scan(cloud, scope).port_pages():
        with cloud.db.read() as db:
            rows = idle_ports.find(db, before, scope.subnet_id, page)
        for row in rows:
            project = text.parse_project(row.project_id or '')
            if row.id in reported or scope.project_id not in (None, project):
                continue
            name, days = row.device_owner, (now - row.changed_at).days
            old = owners.get(name) or Owner(name, 0, 0, row.id, days)
            owners[name] = Owner(
                name,
                old.down + bool(row.is_bound),
                old.unbound + (not row.is_bound),
                row.id if days > old.oldest_days else old.oldest_id,
                max(days, old.oldest_days),
            )
    return sorted(owners.values(), key=lambda o: (-o.down - o.unbound, o.name))
