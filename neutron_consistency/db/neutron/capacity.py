"""The subnets' pools, and how many addresses ports have in each subnet."""

from __future__ import annotations

from typing import Iterator, NamedTuple

import sqlalchemy as sa

from neutron_consistency.compat import sql
from neutron_consistency.db import engine
from neutron_consistency.db import paging
from neutron_consistency.db.neutron import allocation_pools
from neutron_consistency.db.neutron import tables as t

_SUBNETS_PER_PAGE = 1000


class Subnet(NamedTuple):
    id: str
    name: str | None
    cidr: str
    project_id: str | None
    network_id: str
    pools: list[allocation_pools.Pool]
    # The addresses that ports have, in the pools or not.
    held: int


def subnets(database: engine.Database) -> Iterator[Subnet]:
    columns = (t.subnets.c[name] for name in Subnet._fields[:5])
    query = sql.select(*columns)
    held_in = t.addresses.c.subnet_id
    counts = sql.select(held_in, sa.func.count()).group_by(held_in)
    bounds = paging.boundaries(database, t.subnets.c.id, _SUBNETS_PER_PAGE)
    pages = (paging.ranges(key, bounds) for key in (t.subnets.c.id, held_in))
    for page, its_addresses in zip(*pages):
        with database.read() as db:
            rows = list(db.execute(query.where(page)))
            pools = allocation_pools.of_subnets(db, (row.id for row in rows))
            found = db.execute(counts.where(its_addresses))
            held = {row[0]: row[1] for row in found}
        for row in rows:
            yield Subnet._make((*row, pools[row.id], held.get(row.id, 0)))
