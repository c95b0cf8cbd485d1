"""The repairs of each day."""

from __future__ import annotations

import collections
import datetime
from typing import Counter, NamedTuple

from neutron_consistency.clients.cloud import Cloud
from neutron_consistency.common import constants
from neutron_consistency.compat import sql
from neutron_consistency.db.own import schema
from neutron_consistency.db.own import tables
from neutron_consistency.reconciler import scanning

DAYS = 30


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
            if row.check_name in selection.checks and selection.scope.covers(
                row
            ):
                kind = 'undone' if row.undone_at else row.outcome
                counts[row.created_at.date(), kind] += 1
    kinds = (constants.DONE, 'undone', constants.FAILED)
    return [Day(day, *(counts[day, kind] for kind in kinds)) for day in dates]
