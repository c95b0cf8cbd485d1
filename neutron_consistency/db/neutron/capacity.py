"""The subnets' pools, and how many addresses ports have in each subnet."""

from __future__ import annotations

from typing import Iterator, NamedTuple

import sqlalchemy as sa

from neutron_consistency.compat import sql
from neutron_consistency.db import engine
from neutron_consistency.db import paging
from neutron_consistency.db.neutron import tables as t

_SUBNETS_PER_PAGE = 1000


class Subnet(NamedTuple):
    id: str
    name: str | None
    cidr: str
    project_id: str | None
    network_id: str
    # The first and the last address of each allocation pool.
    pools: list[tuple[str, str]]
    # The addresses that ports have, in the pools or not.
    held: int


def subnets(database: engine.Database) -> Iterator[Subnet]:
    columns = (t.subnets.c[name] for name in Subnet._fields[:5])
    query = sql.select(*columns)
    pools = sql.select(
        t.pools.c.subnet_id, t.pools.c.first_ip, t.pools.c.last_ip
    )
    held_in = t.addresses.c.subnet_id
    counts = sql.select(held_in, sa.func.count()).group_by(held_in)
    bounds = paging.boundaries(database, t.subnets.c.id, _SUBNETS_PER_PAGE)
    keys = (t.subnets.c.id, t.pools.c.subnet_id, held_in)
    for page, its_pools, its_addresses in zip(
        *(paging.ranges(key, bounds) for key in keys)
    ):
        with database.read() as db:
            rows = list(db.execute(query.where(page)))
            ranges: dict[str, list[tuple[str, str]]] = {}
            for id, first, last in db.execute(pools.where(its_pools)):
                ranges.setdefault(id, []).append((first, last))
            held = {
                r[0]: r[1] for r in db.execute(counts.where(its_addresses))
            }
        for row in rows:
            yield Subnet._make(
                (*row, ranges.get(row.id, []), held.get(row.id, 0))
            )
