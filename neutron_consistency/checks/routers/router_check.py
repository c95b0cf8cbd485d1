"""What the checks of routers share."""

from __future__ import annotations

import abc
from typing import ClassVar, Iterable, Iterator

from neutron_consistency.checks.engine import base
from neutron_consistency.checks.engine import finding
from neutron_consistency.common import text
from neutron_consistency.compat import sql
from neutron_consistency.config import deployment
from neutron_consistency.db import paging
from neutron_consistency.db.neutron import router_attributes
from neutron_consistency.db.neutron import routers
from neutron_consistency.db.neutron import tables as t

ROUTERS_PER_PAGE = 500


class RouterCheck(base.Check):
    """Judges a page of routers at a time, in one snapshot."""

    resource_type = 'router'
    # Other routers cannot have its fault, and are not read.
    only: ClassVar[tuple[sql.Condition, ...]] = ()

    @abc.abstractmethod
    def judge(
        self, scan: base.Scan, db: sql.Connection, page: list[routers.Router]
    ) -> Iterable[finding.Finding]: ...

    def find(self, scan: base.Scan) -> Iterator[finding.Finding]:
        deployment.require_l3_tables(scan.conf)
        for which in self._pages(scan):
            with scan.db.read() as db:
                page = routers.find(db, which, *self.only)
                found = list(self.judge(scan, db, page)) if page else []
            yield from found

    def _pages(self, scan: base.Scan) -> Iterator[sql.Condition]:
        scope = scan.scope
        if scope.port_id or scope.network_id:
            (which_ports,) = scan.port_pages()
            with scan.db.read() as db:
                ids = routers.ids_around(db, which_ports)
            for batch in paging.batches(ids, ROUTERS_PER_PAGE):
                yield t.routers.c.id.in_(batch)
        elif scope.resource_id and self.resource_type == 'router':
            yield t.routers.c.id == scope.resource_id
        else:
            yield from scan.pages(t.routers.c.id, ROUTERS_PER_PAGE)


def named(router: routers.Router) -> str:
    return text.named('router', router.id, router.name)


def is_recent_ovn(scan: base.Scan, db: sql.Connection) -> bool:
    """Whether routers may have several gateways, and all have attributes."""
    return deployment.has_ovn_routers(scan.conf) and scan.once(
        'several gateways',
        lambda: router_attributes.knows_several_gateways(db),
    )
