"""Neutron's stored counts of what each project has."""

from __future__ import annotations

import sqlalchemy as sa

from neutron_consistency.compat import sql
from neutron_consistency.db.neutron import extension_tables
from neutron_consistency.db.neutron import tables as t

# Neutron itself tracks the usage of these resources.
TRACKED = {
    'network': t.networks,
    'subnet': t.subnets,
    'subnetpool': extension_tables.subnet_pools,
    'port': t.ports,
    'router': t.routers,
    'floatingip': t.floating_ips,
    'security_group': t.security_groups,
    'security_group_rule': t.group_rules,
}


def count(resource: str, project_id: str | sql.Column) -> sql.Query:
    """Return the query with which Neutron counts when its count is dirty."""
    table = TRACKED[resource]
    query = sql.select(sa.func.count()).select_from(table)
    return query.where(table.c.project_id == project_id)
