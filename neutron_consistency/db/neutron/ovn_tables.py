"""The columns from which Neutron writes OVN's rows."""

from __future__ import annotations

from typing import Any, Collection, Iterator

import sqlalchemy as sa

from neutron_consistency.common import terms
from neutron_consistency.compat import sql
from neutron_consistency.db import paging
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.db.neutron.tables import _table

ports = _table(
    'ports',
    'id name project_id network_id mac_address device_id device_owner status '
    'admin_state_up standard_attr_id',
)
address_pairs = _table('allowedaddresspairs', 'port_id mac_address ip_address')
port_dhcp_options = _table('extradhcpopts', 'port_id')
provisioning_blocks = _table('provisioningblocks', 'standard_attr_id entity')
name_servers = _table('dnsnameservers', 'subnet_id address')
host_routes = _table('subnetroutes', 'subnet_id destination nexthop')
routers = _table('routers', 'id flavor_id')
group_addresses = _table('address_associations', 'address_group_id address')


def whole_rows(
    db: sql.Connection, column: sa.ColumnClause[Any], values: Collection[str]
) -> Iterator[Any]:
    """With every column that this release has: use getattr() for new ones."""
    assert column.table is not None
    query = sql.select(sa.literal_column('*')).select_from(column.table)
    for batch in paging.batches(sorted(values)):
        yield from db.execute(query.where(column.in_(batch))).fetchall()


def grouped(
    db: sql.Connection, column: sa.ColumnClause[Any], values: Collection[str]
) -> dict[str, list[Any]]:
    """As whole_rows(), with a list for each of the values."""
    found: dict[str, list[Any]] = {value: [] for value in values}
    for row in whole_rows(db, column, values):
        found[getattr(row, column.name)].append(row)
    return found


def revisions(
    db: sql.Connection, table: sql.Table, ids: Collection[str]
) -> dict[str, int]:
    query = sql.select(table.c.id, t.attributes.c.revision_number).where(
        table.c.standard_attr_id == t.attributes.c.id
    )
    return {
        row[0]: row[1]
        for batch in paging.batches(ids)
        for row in db.execute(query.where(table.c.id.in_(batch)))
    }


def gateway_ports(
    db: sql.Connection, router_ids: set[str] | None = None
) -> set[str]:
    links = t.router_ports.c
    query = sql.select(links.port_id).where(links.port_type == terms.GATEWAY)
    if router_ids is not None:
        query = query.where(links.router_id.in_(sorted(router_ids)))
    return {row[0] for row in db.execute(query)}
