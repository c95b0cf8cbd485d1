"""This module finds what each project owns in Neutron."""

from __future__ import annotations

import collections
from typing import Iterator

import sqlalchemy as sa

from neutron_consistency.common import terms
from neutron_consistency.compat import sql
from neutron_consistency.db import engine
from neutron_consistency.db.neutron import tables as t

KINDS = {
    'network': t.networks,
    'subnet': t.subnets,
    'router': t.routers,
    'floating IP': t.floating_ips,
    'port': t.ports,
    'security group': t.security_groups,
    'quota': t.quotas,
}
_PROJECTS_PER_PAGE = 1000


def owners(database: engine.Database, kind: str) -> Iterator[str]:
    """Yield each project that owns such a resource, but no empty id."""
    column = KINDS[kind].c.project_id
    query = sql.select(column).distinct().order_by(column)
    query, last = query.limit(_PROJECTS_PER_PAGE), ''
    while page := database.fetch(query.where(column > last)):
        yield from (row.project_id for row in page)
        last = page[-1].project_id


def counts(
    db: sql.Connection, project_ids: list[str]
) -> Iterator[tuple[str, str, int]]:
    """Yield a project's id, a kind, and how many it has of that kind."""
    for kind, table in KINDS.items():
        column = table.c.project_id
        query = sql.select(column, sa.func.count()).group_by(column)
        for id, count in db.execute(query.where(column.in_(project_ids))):
            yield id, kind, count


def public_addresses(
    db: sql.Connection, project_ids: list[str]
) -> dict[str, set[str]]:
    """Return the addresses that each project has on external networks."""
    floating, router, port = t.floating_ips.c, t.routers.c, t.ports.c
    address, router_port = t.addresses.c, t.router_ports.c
    queries = (
        sql.select(floating.project_id, floating.floating_ip_address).where(
            floating.project_id.in_(project_ids)
        ),
        sql.select(router.project_id, address.ip_address).where(
            router.project_id.in_(project_ids),
            router_port.router_id == router.id,
            router_port.port_type == terms.GATEWAY,
            address.port_id == router_port.port_id,
        ),
        sql.select(port.project_id, address.ip_address).where(
            port.project_id.in_(project_ids),
            port.network_id == t.external_networks.c.network_id,
            address.port_id == port.id,
        ),
    )
    found = collections.defaultdict(set)
    for query in queries:
        for project_id, ip_address in db.execute(query):
            found[project_id].add(ip_address)
    return found
