"""These functions are shared by the readers of Neutron's resources.

Each resource has one record and one `find()`, in the module that is named
after it. A record is a named tuple, so reading a column that it does not have
is an error. A column that some releases lack is declared with `if_present()`.
"""

from __future__ import annotations

from typing import Callable, Iterable, List, Protocol, Sequence, TypeVar

import sqlalchemy as sa

from neutron_consistency.compat import sql
from neutron_consistency.db import paging
from neutron_consistency.db.neutron import tables as t


class _Record(Protocol):
    @property
    def id(self) -> str: ...


R = TypeVar('R', bound=_Record)
Find = Callable[['sql.Connection', 'sql.Condition'], List[R]]

_STANDARD_ATTRIBUTES = {
    'revision': t.attributes.c.revision_number,
    'created_at': t.attributes.c.created_at,
}


def select(
    table: sql.Table, fields: Sequence[str], *more: sql.Column
) -> sql.Query:
    """Return a query for these fields of a record, and then for `more`.

    A field is a column of the table, or `revision`, or `created_at`.
    """
    return sql.select(*(_column(table, name) for name in fields), *more)


def _column(table: sql.Table, field: str) -> sql.Column:
    if field not in _STANDARD_ATTRIBUTES:
        return table.c[field]
    # A join would read the attribute for each row that a condition refuses.
    is_its = t.attributes.c.id == table.c.standard_attr_id
    query = sql.select(_STANDARD_ATTRIBUTES[field]).where(is_its)
    return sql.scalar(query).label(field)


def has_column(db: sql.Connection, table: sql.Table, name: str) -> bool:
    """Return whether the table has that column in this release of Neutron."""
    query = sql.select(sa.literal_column('*')).select_from(table).limit(0)
    result = db.execute(query)
    names = list(result.keys())
    result.close()
    return name in names


def if_present(db: sql.Connection, table: sql.Table, name: str) -> sql.Column:
    """Return a column that only some releases have, or else SQL's NULL."""
    is_present = has_column(db, table, name)
    return (sa.column(name) if is_present else sa.null()).label(name)


def among(
    db: sql.Connection,
    find: Find[R],
    key: sql.Column,
    ids: Iterable[str],
) -> list[R]:
    """Return the records that have one of the ids in the column `key`.

    There may be any number of ids, because they are sent in batches.
    """
    batches = paging.batches(sorted(set(ids)))
    return [each for batch in batches for each in find(db, key.in_(batch))]


def by_id(
    find: Find[R], table: sql.Table
) -> Callable[[sql.Connection, Iterable[str]], dict[str, R]]:
    """Return a reader of many records, which maps their ids to them."""
    return lambda db, ids: {e.id: e for e in among(db, find, table.c.id, ids)}


def get(
    find: Find[R], table: sql.Table
) -> Callable[[sql.Connection, str], R | None]:
    """Return a reader of the one record that has an id."""
    return lambda db, id: next(iter(find(db, table.c.id == id)), None)
