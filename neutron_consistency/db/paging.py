"""Cuts a scan into pieces, so that no transaction lasts long."""

from __future__ import annotations

from typing import Iterable, Iterator, TypeVar

import sqlalchemy as sa

from neutron_consistency.compat import sql
from neutron_consistency.db import engine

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
    batch: list[T] = []
    for item in items:
        batch.append(item)
        if len(batch) == size:
            yield batch
            batch = []
    if batch:
        yield batch
