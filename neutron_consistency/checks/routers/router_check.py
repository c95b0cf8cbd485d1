"""What the checks of routers share."""

from __future__ import annotations

import abc
from typing import Iterable, Iterator

import sqlalchemy as sa

from neutron_consistency.checks.engine import base
from neutron_consistency.checks.engine import finding
from neutron_consistency.checks.routers import faults
from neutron_consistency.common import text
from neutron_consistency.compat import sql
from neutron_consistency.config import deployment
from neutron_consistency.db import paging
from neutron_consistency.db.neutron import routers
from neutron_consistency.db.neutron import tables as t

ROUTERS_PER_PAGE = 500


class RouterCheck(base.Check):
    """Judges a page of routers at a time, in one snapshot."""

    resource_type = 'router'

    @abc.abstractmethod
    def judge(
        self, scan: base.Scan, db: sql.Connection, page: list[routers.Router]
    ) -> Iterable[finding.Finding]: ...

    def find(self, scan: base.Scan) -> Iterator[finding.Finding]:
        deployment.require_l3_tables(scan.conf)
        for ids in paging.batches(self._router_ids(scan), ROUTERS_PER_PAGE):
            with scan.db.read() as db:
                page = routers.find(db, t.routers.c.id.in_(ids))
                found = list(self.judge(scan, db, page))
            yield from found

    def suspects(self, scan: base.Scan) -> list[str]:
        """Of all routers, those to judge. They are then read afresh.

        A check of a fault that `faults` does not know must override this.
        """
        return scan.once('faulty routers', lambda: list(_faulty(scan)))

    def _router_ids(self, scan: base.Scan) -> list[str]:
        scope = scan.scope
        if scope.port_id or scope.network_id:
            (which_ports,) = scan.port_pages()
            return scan.db.ask(routers.ids_around, which_ports)
        if scope.resource_id and self.resource_type == 'router':
            return [scope.resource_id]
        return self.suspects(scan)


def _faulty(scan: base.Scan) -> Iterator[str]:
    """One reading of every router serves all the checks."""
    for page in scan.pages(t.routers.c.id, ROUTERS_PER_PAGE):
        with scan.db.read() as db:
            found = routers.find(db, page)
            several_gateways = is_recent_ovn(scan, db)
        yield from (r.id for r in found if faults.has_any(r, several_gateways))


def named(router: routers.Router) -> str:
    return text.named('router', router.id, router.name)


def is_recent_ovn(scan: base.Scan, db: sql.Connection) -> bool:
    """Whether routers may have several gateways, and all have attributes."""

    def has_the_column_that_came_with_them() -> bool:
        columns = sa.inspect(db).get_columns(t.router_modes.name)
        return any(c['name'] == 'enable_default_route_ecmp' for c in columns)

    return deployment.has_ovn_routers(scan.conf) and scan.once(
        'several gateways', has_the_column_that_came_with_them
    )
