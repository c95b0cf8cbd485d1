"""Cuts a scan into pieces, so that no transaction lasts long."""

from __future__ import annotations

import collections
import itertools
from typing import Iterable, Iterator, TypeVar

import sqlalchemy as sa

from neutron_consistency.compat import sql
from neutron_consistency.db import engine

K = TypeVar('K')
T = TypeVar('T')


def boundaries(
    database: engine.Database, key: sql.Column, size: int
) -> list[str]:
    """Every size-th value of an indexed column."""
    found: list[str] = []
    while True:
        query = sql.select(key).order_by(key).offset(size - 1).limit(1)
        rows = database.fetch(query.where(key > found[-1]) if found else query)
        if not rows:
            return found
        found.append(rows[0][0])


def ranges(key: sql.Column, bounds: list[str]) -> list[sql.Condition]:
    """Conditions that cover every value once, values added later included."""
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
    """The query's rows that have one of these ids, however many they are."""
    for batch in batches(ids):
        yield from db.execute(query.where(key.in_(batch)))


def grouped(pairs: Iterable[tuple[K, T]]) -> dict[K, list[T]]:
    """Each key's values, in order. Any other key gives an empty list."""
    groups = collections.defaultdict(list)
    for key, value in pairs:
        groups[key].append(value)
    return groups
