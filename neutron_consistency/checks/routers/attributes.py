"""A router has its row in router_extra_attributes."""

from __future__ import annotations

from typing import Iterator

from neutron_consistency.actions import router_rows
from neutron_consistency.checks.engine import base
from neutron_consistency.checks.engine import finding
from neutron_consistency.checks.routers import router_check
from neutron_consistency.common import constants
from neutron_consistency.common import exceptions
from neutron_consistency.common import text
from neutron_consistency.compat import sql
from neutron_consistency.config import deployment
from neutron_consistency.db.neutron import router_attributes
from neutron_consistency.db.neutron import routers
from neutron_consistency.db.neutron import tables as t

_NO_VR_ID = (
    'Its VRRP id is not known either: after the repair, remove the router '
    'from its L3 agents and add it again.'
)


class MissingAttributes(router_check.RouterCheck):
    name = 'router-missing-attributes'

    def find(self, scan: base.Scan) -> Iterator[finding.Finding]:
        if deployment.has_ovn_routers(scan.conf):
            with scan.db.read() as db:
                if not router_check.is_recent_ovn(scan, db):
                    raise exceptions.NotApplicable(
                        'in this release, ovn-router may keep no '
                        'router_extra_attributes for a healthy router'
                    )
        yield from super().find(scan)

    def suspects(self, scan: base.Scan) -> list[str]:
        id, modes = t.routers.c.id, t.router_modes
        query = sql.select(id).where(
            ~sql.exists(modes, modes.c.router_id == id)
        )
        pages = scan.pages(id, router_check.ROUTERS_PER_PAGE)
        return [
            r.id for page in pages for r in scan.db.fetch(query.where(page))
        ]

    def judge(
        self, scan: base.Scan, db: sql.Connection, page: list[routers.Router]
    ) -> Iterator[finding.Finding]:
        for router in page:
            if router.distributed is not None:
                continue
            row = router_attributes.infer(db, router)
            uses_vrrp = row.ha and router.provider != 'ovn'
            yield self.finding(
                (router.id,),
                text.sentences(
                    'There is no row in router_extra_attributes for '
                    f'{router_check.named(router)}. By its ports and its '
                    f'provider, it had distributed={row.distributed} and '
                    f'ha={row.ha}. Its availability zone hints are lost.',
                    _NO_VR_ID if uses_vrrp and not row.ha_vr_id else None,
                ),
                router_rows.RestoreAttributes(row),
                resource_id=router.id,
                repair_class=constants.APPROVAL,
                revision=finding.derive_id(*row),
                project_id=router.project_id,
            )
