"""This module reads allocation pools, which Neutron stores twice.

The API shows the subnet's own. Addresses are drawn from IPAM's copy.
"""

from __future__ import annotations

from typing import Iterable, Iterator, NamedTuple

import sqlalchemy as sa

from neutron_consistency.common import ips
from neutron_consistency.common import text
from neutron_consistency.compat import sql
from neutron_consistency.db import engine
from neutron_consistency.db import paging
from neutron_consistency.db.neutron import tables as t

_MOST_SHOWN = 4
_SUBNETS_PER_PAGE = 1000


class Pool(NamedTuple):
    first_ip: str
    last_ip: str


def of_subnets(
    db: sql.Connection, ids: Iterable[str]
) -> dict[str, list[Pool]]:
    return read(db, t.pools.c.subnet_id, ids)


def read(
    db: sql.Connection, owner: sql.Column, ids: Iterable[str]
) -> dict[str, list[Pool]]:
    """Return each id's pools in order.

    An id with no pool has an empty list.
    """
    query = sql.select(owner, owner.table.c.first_ip, owner.table.c.last_ip)
    found = sorted(map(tuple, paging.among(db, query, owner, ids)))
    return paging.grouped((id, Pool(*ends)) for id, *ends in found)


def spans(pools: Iterable[Pool]) -> list[tuple[int, int]] | None:
    """Return the pools as ranges of numbers, with adjoining ones merged.

    None if a pool is not a range of addresses.
    """
    try:
        ranges = sorted(list(map(ips.number, p)) for p in pools)
    except ValueError:
        return None
    merged: list[tuple[int, int]] = []
    for first, last in ranges:
        if first > last:
            return None
        if merged and first <= merged[-1][1] + 1:
            first, earlier_last = merged.pop()
            last = max(last, earlier_last)
        merged.append((first, last))
    return merged


def size(pools: Iterable[Pool]) -> int:
    return sum(last - first + 1 for first, last in spans(pools) or ())


def count_inside(pools: Iterable[Pool], numbers: Iterable[int]) -> int:
    """Count the addresses that are in the pools, given as numbers."""
    ranges = spans(pools) or ()
    return sum(
        any(first <= number <= last for first, last in ranges)
        for number in numbers
    )


def describe(pools: list[Pool]) -> str:
    ranges = [f'{first} to {last}' for first, last in pools]
    return text.listed(ranges, _MOST_SHOWN) or 'none'


class Capacity(NamedTuple):
    """This says how large a subnet's pools are, and how full."""

    id: str
    name: str | None
    cidr: str
    project_id: str | None
    network_id: str
    pools: list[Pool]
    # Ports have so many addresses, inside the pools or outside.
    held: int


def capacities(database: engine.Database) -> Iterator[Capacity]:
    columns = (t.subnets.c[name] for name in Capacity._fields[:5])
    query = sql.select(*columns)
    held_in = t.addresses.c.subnet_id
    counts = sql.select(held_in, sa.func.count()).group_by(held_in)
    bounds = paging.boundaries(database, t.subnets.c.id, _SUBNETS_PER_PAGE)
    pages = (paging.ranges(key, bounds) for key in (t.subnets.c.id, held_in))
    for page, its_addresses in zip(*pages):
        with database.read() as db:
            rows = list(db.execute(query.where(page)))
            pools = of_subnets(db, (row.id for row in rows))
            found = db.execute(counts.where(its_addresses))
            held = {row[0]: row[1] for row in found}
        for row in rows:
            yield Capacity._make((*row, pools[row.id], held.get(row.id, 0)))
