"""Rows with every column that this release has: use getattr() for new ones."""

from __future__ import annotations

from typing import Any, Collection, Iterator

import sqlalchemy as sa

from neutron_consistency.compat import sql
from neutron_consistency.db import paging


def having(
    db: sql.Connection, column: sa.ColumnClause[Any], values: Collection[str]
) -> Iterator[Any]:
    assert column.table is not None
    query = sql.select(sa.literal_column('*')).select_from(column.table)
    for batch in paging.batches(sorted(values)):
        yield from db.execute(query.where(column.in_(batch))).fetchall()


def grouped(
    db: sql.Connection, column: sa.ColumnClause[Any], values: Collection[str]
) -> dict[str, list[Any]]:
    """As having(), with a list for each of the values."""
    found: dict[str, list[Any]] = {value: [] for value in values}
    for row in having(db, column, values):
        found[getattr(row, column.name)].append(row)
    return found
