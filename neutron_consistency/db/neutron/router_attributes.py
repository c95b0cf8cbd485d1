"""router_extra_attributes, and what a lost row of it held."""

from __future__ import annotations

from typing import NamedTuple

import sqlalchemy as sa

from neutron_consistency.common import terms
from neutron_consistency.compat import sql
from neutron_consistency.db.neutron import routers
from neutron_consistency.db.neutron import tables as t

table = sa.table(
    'router_extra_attributes',
    sa.column('router_id', sa.String),
    sa.column('distributed', sa.Boolean),
    sa.column('ha', sa.Boolean),
    sa.column('ha_vr_id', sa.Integer),
    sa.column('availability_zone_hints', sa.String),
)
_vr_ids = sa.table(
    'ha_router_vrid_allocations', sa.column('network_id'), sa.column('vr_id')
)


class Attributes(NamedTuple):
    """Every other column has a default."""

    router_id: str
    distributed: bool
    ha: bool
    ha_vr_id: int
    availability_zone_hints: str = '[]'


def knows_several_gateways(db: sql.Connection) -> bool:
    """This column came with them."""
    columns = sa.inspect(db).get_columns(table.name)
    return any(c['name'] == 'enable_default_route_ecmp' for c in columns)


def infer(db: sql.Connection, router: routers.Router) -> Attributes:
    """From rows that no member can write."""
    if router.provider == 'ovn':
        # The release that brought this provider also made "ha" mandatory.
        return Attributes(router.id, _is_ovn_distributed(db), True, 0)
    roles = {link.reference or link.row for link in router.links}
    distributed = router.provider in ('dvr', 'dvrha')
    if router.interfaces:
        distributed = terms.DVR_INTERFACE in roles
    ha = router.provider in ('ha', 'dvrha') or not roles.isdisjoint(
        [terms.HA_PORT, terms.HA_INTERFACE]
    )
    vr_id = _lost_vr_id(db, router) if ha else 0
    return Attributes(router.id, distributed, ha, vr_id)


def _is_ovn_distributed(db: sql.Connection) -> bool:
    """Neutron copies one option, which we may not see, to all OVN routers."""
    provider = routers.providers.c
    query = sql.select(table.c.distributed).where(
        sa.and_(
            provider.resource_id == table.c.router_id,
            provider.provider_name == 'ovn',
        )
    )
    return bool(db.execute(query.limit(1)).scalar())


def _lost_vr_id(db: sql.Connection, router: routers.Router) -> int:
    """The one that is allocated and that no router has; 0 if in doubt."""
    is_used = sql.exists(
        t.routers.join(table, table.c.router_id == t.routers.c.id),
        t.routers.c.project_id == router.project_id,
        table.c.ha_vr_id == _vr_ids.c.vr_id,
    )
    query = sql.select(_vr_ids.c.vr_id).where(
        sa.and_(
            _vr_ids.c.network_id == t.ha_networks.c.network_id,
            t.ha_networks.c.project_id == router.project_id,
            ~is_used,
        )
    )
    free = db.execute(query).fetchall()
    is_scheduled = any(link.row == terms.HA_PORT for link in router.links)
    return free[0].vr_id if is_scheduled and len(free) == 1 else 0
