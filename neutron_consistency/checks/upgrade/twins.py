"""This module finds the rows that a new unique key would refuse."""

from __future__ import annotations

import abc
from typing import ClassVar, Iterator

import sqlalchemy as sa

from neutron_consistency.checks.engine import base
from neutron_consistency.checks.upgrade import blocker
from neutron_consistency.compat import sql
from neutron_consistency.db import paging
from neutron_consistency.db import rows
from neutron_consistency.db.neutron.migrations import Migration
from neutron_consistency.db.own.finding import Finding


class Twins(blocker.Blocker):
    """One row of each group stays, and each of the others is a finding."""

    table: ClassVar[sql.Table]
    key: ClassVar[tuple[str, ...]]
    # This indexed column has a finding's resource_id.
    resource_column: ClassVar[str | None] = None
    # A unique key lets nulls repeat.
    nulls_clash: ClassVar[bool] = False

    @abc.abstractmethod
    def judge(
        self, scan: base.Scan, db: sql.Connection, twins: list[sql.Row]
    ) -> Iterator[Finding]:
        """Yield the findings of rows with one key, in the database's order."""

    def refused_by(
        self, migration: Migration, scan: base.Scan
    ) -> Iterator[Finding]:
        # The database groups them, since its collation decides what is equal.
        key = [self.table.c[name] for name in self.key]
        groups = sql.select(*key).group_by(*key).having(sa.func.count() > 1)
        if not self.nulls_clash:
            groups = groups.where(sa.and_(*(c.isnot(None) for c in key)))
        if self.resource_column and scan.scope.resource_id:
            column = self.table.c[self.resource_column]
            groups = groups.where(column == scan.scope.resource_id)
        for batch in paging.batches(scan.db.fetch(groups), 100):
            found: list[Finding] = []
            with scan.db.read() as db:
                for group in batch:
                    same = rows.matching(self.table, **sql.as_dict(group))
                    query = sql.select(self.table).where(same)
                    if len(twins := list(db.execute(query))) > 1:
                        found += self.judge(scan, db, twins)
            yield from found
