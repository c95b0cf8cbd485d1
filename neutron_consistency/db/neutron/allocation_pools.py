"""A subnet's allocation pools, which Neutron stores twice.

The API shows the subnet's own. Addresses are drawn from IPAM's copy.
"""

from __future__ import annotations

import ipaddress
from typing import Iterable, NamedTuple

from neutron_consistency.common import text
from neutron_consistency.compat import sql
from neutron_consistency.db import paging
from neutron_consistency.db.neutron import tables as t

_MOST_SHOWN = 4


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
    """Sorted. An id that has no pool gives an empty list."""
    query = sql.select(owner, owner.table.c.first_ip, owner.table.c.last_ip)
    found = sorted(map(tuple, paging.among(db, query, owner, ids)))
    return paging.grouped((id, Pool(*ends)) for id, *ends in found)


def spans(pools: Iterable[Pool]) -> list[tuple[int, int]] | None:
    """The same for the same addresses, however they are spelt or split.

    None if a pool is not a range of addresses.
    """
    try:
        ranges = sorted(
            [int(ipaddress.ip_address(e)) for e in p] for p in pools
        )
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


def describe(pools: list[Pool]) -> str:
    ranges = [f'{first} to {last}' for first, last in pools]
    return text.listed(ranges, _MOST_SHOWN) or 'none'
