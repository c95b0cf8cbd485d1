"""These functions cut a scan into pieces, to keep transactions short."""

from __future__ import annotations

import collections
import itertools
from typing import Any, Iterable, Iterator, TypeVar

import sqlalchemy as sa

from neutron_consistency.compat import sql
from neutron_consistency.db import engine

K = TypeVar('K')
T = TypeVar('T')


def boundaries(
    database: engine.Database, key: sql.Column, size: int
) -> list[str]:
    """Return every size-th value of an indexed column."""
    found: list[str] = []
    while True:
        query = sql.select(key).order_by(key).offset(size - 1).limit(1)
        rows = database.fetch(query.where(key > found[-1]) if found else query)
        if not rows:
            return found
        found.append(rows[0][0])


def ranges(key: sql.Column, bounds: list[str]) -> list[sql.Condition]:
    """Return conditions that cover each value once, even a later one."""
    lower = [sa.true(), *(key > bound for bound in bounds)]
    upper = [*(key <= bound for bound in bounds), sa.true()]
    return [sa.and_(*pair) for pair in zip(lower, upper)]


def batches(items: Iterable[T], size: int = 500) -> Iterator[list[T]]:
    rest = iter(items)
    while batch := list(itertools.islice(rest, size)):
        yield batch


def among(
    db: sql.Connection, query: sql.Query, key: sql.Column, ids: Iterable[str]
) -> Iterator[sql.Row]:
    """Yield the query's rows that have one of these ids, in batches."""
    for batch in batches(ids):
        yield from db.execute(query.where(key.in_(batch)))


def grouped(pairs: Iterable[tuple[K, T]]) -> dict[K, list[T]]:
    """Return each key's values in order. Any other key has an empty list."""
    groups = collections.defaultdict(list)
    for key, value in pairs:
        groups[key].append(value)
    return groups


def by_column(
    db: sql.Connection, key: sa.ColumnClause[Any], ids: Iterable[str]
) -> dict[str, list[sql.Row]]:
    """Return the rows of the column's table, grouped by these values of it."""
    assert key.table is not None
    found = among(db, sql.select(*key.table.c), key, ids)
    return grouped((getattr(row, key.name), row) for row in found)
