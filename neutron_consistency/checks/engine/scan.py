"""A scan is one reading of a cloud, which its checks share."""

from __future__ import annotations

from typing import (
    Any,
    Callable,
    Container,
    Hashable,
    Iterator,
    Mapping,
    TypeVar,
)

import sqlalchemy as sa

from neutron_consistency.checks.engine import finding
from neutron_consistency.clients.cloud import Cloud
from neutron_consistency.common import exceptions
from neutron_consistency.compat import sql
from neutron_consistency.db import paging
from neutron_consistency.db.neutron import kind_tables
from neutron_consistency.db.neutron import ports
from neutron_consistency.db.neutron import tables as t

T = TypeVar('T')

_PORTS_PER_PAGE = 25000


class Scan:
    """A narrow scan has `only`, which lists the ids to read for each kind."""

    def __init__(
        self,
        cloud: Cloud,
        scope: finding.Scope,
        only: Mapping[str, set[str]] | None = None,
        is_recheck: bool = False,
    ) -> None:
        self.conf, self.db, self.scope = cloud.conf, cloud.db, scope
        self.cloud = cloud
        # Such a scan confirms the findings of an earlier one.
        self.is_recheck = is_recheck
        self._only, self.is_narrow = only or {}, bool(only)
        # Call prove() before you take an authority's "no" for an answer.
        self.authority = cloud.authority
        self.on_progress: Callable[[int, int], None] = lambda done, total: None
        # The running check sets this if it did run, but the operator should
        # know something.
        self.warning: str | None = None
        # The running check cannot tell whether these findings are there.
        self.undecided: set[str] = set()
        # The scan leaves out these checks, whose work others may share.
        self.unwanted: Container[str] = ()
        self._known: dict[Hashable, Any] = {}

    def once(self, key: Hashable, look_up: Callable[[], T]) -> T:
        """Share an answer, or the lack of one, among the checks."""
        if key not in self._known:
            try:
                self._known[key] = look_up()
            except exceptions.Unknown as error:
                self._known[key] = error
        if isinstance(self._known[key], exceptions.Unknown):
            raise self._known[key]
        return self._known[key]

    def require(self, name: str) -> None:
        """Raise NotConfigured if that authority cannot be asked."""
        self.cloud.service(name).require()

    def prove(self, name: str) -> None:
        """Raise Unknown unless that authority shows us every project."""
        self.require(name)
        self.once(('authority', name), self.authority(name).prove_privilege)

    def only(self, kind: str) -> set[str]:
        """Return the ids of that kind to which a narrow scan is limited."""
        return self._only.get(kind, set())

    def pages(self, key: sql.Column, size: int) -> Iterator[sql.Condition]:
        """Yield conditions that each select about `size` values of the key."""
        column = (
            t.ipam_subnets.c.neutron_subnet_id
            if key is t.ipam_subnets.c.id
            else key
        )
        kind = kind_tables.kind_of_ids(column)
        if kind and (ids := self._only.get(kind)) is not None:
            yield from map(column.in_, paging.batches(sorted(ids)))
            return
        bounds = self.once(
            (str(key), size), lambda: paging.boundaries(self.db, key, size)
        )
        pages = paging.ranges(key, bounds)
        for done, page in enumerate(pages):
            self.on_progress(done, len(pages))
            yield page

    def rows(
        self, query: sql.Query, key: sql.Column, size: int
    ) -> Iterator[sql.Row]:
        """Yield the query's rows, which are read one page at a time."""
        for page in self.pages(key, size):
            yield from self.db.fetch(query.where(page))

    def port_pages(self) -> Iterator[sql.Condition]:
        if self.scope.port_id:
            yield t.ports.c.id == self.scope.port_id
        elif self.scope.network_id:
            yield t.ports.c.network_id == self.scope.network_id
        else:
            yield from self.pages(t.ports.c.id, _PORTS_PER_PAGE)

    def ports_with(
        self, column: sa.ColumnClause[Any], condition: sql.Condition
    ) -> Iterator[ports.Port]:
        """Yield the ports that a matching row of another table names.

        That table is searched first, since few of its rows match.
        """
        if self.scope.port_id or self.scope.network_id:
            yield from self.ports(ports.has(column, condition))
            return
        query = sql.select(column).where(condition).distinct()
        for batch in paging.batches(self.rows(query, column, _PORTS_PER_PAGE)):
            these = t.ports.c.id.in_([row[0] for row in batch])
            yield from self.db.ask(
                ports.find, these, ports.has(column, condition)
            )

    def ports(self, *conditions: sql.Condition) -> Iterator[ports.Port]:
        """No transaction is open while the caller has a port."""
        for page in self.port_pages():
            yield from self.db.ask(ports.find, page, *conditions)
