"""A router has its row in router_extra_attributes."""

from __future__ import annotations

from typing import Iterator

from neutron_consistency.actions import router_rows
from neutron_consistency.checks.engine import base
from neutron_consistency.checks.engine import finding
from neutron_consistency.checks.routers import router_check
from neutron_consistency.common import constants
from neutron_consistency.common import exceptions
from neutron_consistency.common import terms
from neutron_consistency.common import text
from neutron_consistency.compat import sql
from neutron_consistency.config import deployment
from neutron_consistency.db.neutron import routers
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.db.own.finding import Finding

Attributes = router_rows.Attributes

_mode = t.router_modes.c
_NO_VR_ID = (
    'Its VRRP id is not known either: after the repair, remove the router '
    'from its L3 agents and add it again.'
)


class MissingAttributes(router_check.RouterCheck):
    name = 'router-missing-attributes'

    def find(self, scan: base.Scan) -> Iterator[Finding]:
        if deployment.has_ovn_routers(scan.conf):
            with scan.db.read() as db:
                # The same release gave every OVN router this row.
                if not router_check.allows_several_gateways(scan, db):
                    raise exceptions.NotApplicable(
                        'in this release, ovn-router may keep no '
                        'router_extra_attributes for a healthy router'
                    )
        yield from super().find(scan)

    def suspect_ids(self, scan: base.Scan) -> list[str]:
        id = t.routers.c.id
        has_row = sql.exists(t.router_modes, _mode.router_id == id)
        query = sql.select(id).where(~has_row)
        rows = scan.rows(query, id, router_check.ROUTERS_PER_PAGE)
        return [row.id for row in rows]

    def examine(
        self, scan: base.Scan, db: sql.Connection, page: list[routers.Router]
    ) -> Iterator[Finding]:
        for router in page:
            if router.distributed is not None:
                continue
            row = _infer(db, router)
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


def _infer(db: sql.Connection, router: routers.Router) -> Attributes:
    """Infer the lost attributes from rows that no member can write."""
    if router.provider == 'ovn':
        # The release that brought this provider also made "ha" mandatory.
        return Attributes(router.id, _is_ovn_distributed(db), True, 0)
    roles = {each.role for each in router.ports if each.is_claimed}
    distributed = router.provider in ('dvr', 'dvrha')
    if router.interfaces:
        distributed = terms.DVR_INTERFACE in roles
    ha = router.provider in ('ha', 'dvrha') or not roles.isdisjoint(
        [terms.HA_PORT, terms.HA_INTERFACE]
    )
    vr_id = _lost_vr_id(db, router) if ha else 0
    return Attributes(router.id, distributed, ha, vr_id)


def _is_ovn_distributed(db: sql.Connection) -> bool:
    """Return whether the other OVN routers are distributed.

    Neutron copies that to each of them from an option that we may not see.
    """
    provider = t.providers.c
    query = sql.select(_mode.distributed).where(
        provider.resource_id == _mode.router_id,
        provider.provider_name == 'ovn',
    )
    return bool(db.execute(query.limit(1)).scalar())


def _lost_vr_id(db: sql.Connection, router: routers.Router) -> int:
    """Return the one allocated VRRP id that no router has; 0 if in doubt."""
    is_used = sql.exists(
        t.routers.join(t.router_modes, _mode.router_id == t.routers.c.id),
        t.routers.c.project_id == router.project_id,
        _mode.ha_vr_id == t.vr_ids.c.vr_id,
    )
    query = sql.select(t.vr_ids.c.vr_id).where(
        t.vr_ids.c.network_id == t.ha_networks.c.network_id,
        t.ha_networks.c.project_id == router.project_id,
        ~is_used,
    )
    free = db.execute(query).fetchall()
    is_scheduled = any(p.port_type == terms.HA_PORT for p in router.ports)
    return free[0].vr_id if is_scheduled and len(free) == 1 else 0
