"""This module has the base class of the checks of routers."""

from __future__ import annotations

import abc
from typing import Iterable, Iterator

from neutron_consistency.checks.engine import base
from neutron_consistency.checks.routers import suspects
from neutron_consistency.common import kinds
from neutron_consistency.common import text
from neutron_consistency.compat import sql
from neutron_consistency.config import deployment
from neutron_consistency.db import paging
from neutron_consistency.db.neutron import records
from neutron_consistency.db.neutron import routers
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.db.own.finding import Finding

ROUTERS_PER_PAGE = 500


class RouterCheck(base.Check):
    """It examines one page of routers at a time, in one transaction."""

    resource_type = kinds.ROUTER

    @abc.abstractmethod
    def examine(
        self, scan: base.Scan, db: sql.Connection, page: list[routers.Router]
    ) -> Iterable[Finding]: ...

    def find(self, scan: base.Scan) -> Iterator[Finding]:
        deployment.require_l3_tables(scan.conf)
        for ids in paging.batches(self._router_ids(scan), ROUTERS_PER_PAGE):
            with scan.db.read() as db:
                page = routers.find(db, t.routers.c.id.in_(ids))
                found = list(self.examine(scan, db, page))
            yield from found

    def suspect_ids(self, scan: base.Scan) -> list[str]:
        """Return the routers that a scan of the whole cloud must read in full.

        A check must override this if `faults` does not know its fault.
        """
        return scan.once('suspect routers', lambda: list(_suspects(scan)))

    def _router_ids(self, scan: base.Scan) -> list[str]:
        scope = scan.scope
        if scope.port_id or scope.network_id:
            (which_ports,) = scan.port_pages()
            return scan.db.ask(routers.ids_around, which_ports)
        if scope.resource_id and self.resource_type == kinds.ROUTER:
            return [scope.resource_id]
        return self.suspect_ids(scan)


def _suspects(scan: base.Scan) -> Iterator[str]:
    for page in scan.pages(t.routers.c.id, ROUTERS_PER_PAGE):
        yield from scan.db.ask(suspects.of_page, page)


def named(router: routers.Router) -> str:
    return text.named('router', router.id, router.name)


def allows_several_gateways(scan: base.Scan, db: sql.Connection) -> bool:
    """Return whether the routers are OVN's, and may have several gateways."""
    return deployment.has_ovn_routers(scan.conf) and scan.once(
        'several gateways',
        lambda: records.has_column(db, t.router_modes, routers.ECMP_COLUMN),
    )
