"""Rows that lead to their related rows, in a fixed number of queries.

The first row to ask for a relation fetches it for all the rows that were
read with it. So the rules can be written for one resource at a time.
"""

from __future__ import annotations

import collections
import functools
from typing import Any, Iterable

import sqlalchemy as sa

from neutron_consistency.compat import sql
from neutron_consistency.db import paging
from neutron_consistency.db.neutron import extension_tables
from neutron_consistency.db.neutron import tables as t

LIMIT = 100_000


class TooMany(Exception):
    """One relation has more than LIMIT rows."""


class Record:
    """A row, with its columns as attributes."""

    __slots__ = ('_reader', '_row', '_siblings')

    def __init__(
        self, reader: Reader, row: sql.Row, siblings: list[Record]
    ) -> None:
        self._reader, self._row, self._siblings = reader, row, siblings

    def __getattr__(self, column: str) -> Any:
        return getattr(self._row, column)

    def all(self, column: sql.Column, by: str = 'id') -> list[Record]:
        """The rows that have, in that column, this row's value of `by`."""
        keys = (getattr(each, by) for each in self._siblings)
        return self._reader.find(column, getattr(self, by), keys)

    def one(self, column: sql.Column, by: str = 'id') -> Record | None:
        return next(iter(self.all(column, by)), None)

    def values(self, column: sql.Column, name: str) -> set[str]:
        """One column of the rows that all() gives, for quick look-ups."""
        key = (column.table.name, column.name, name, self.id)
        if key not in self._reader.sets:
            found = {getattr(each, name) for each in self.all(column)}
            self._reader.sets[key] = found
        return self._reader.sets[key]

    def parent(self, table: sql.Table, by: str) -> Record:
        """The row that a foreign key guarantees."""
        return self.all(table.c.id, by)[0]


def unique(found: Iterable[Record]) -> list[Record]:
    return list({record.id: record for record in found}.values())


class Reader:
    """For one transaction: it never reads a row twice."""

    def __init__(self, db: sql.Connection) -> None:
        self.db = db
        self.sets: dict[tuple[str, ...], set[str]] = {}
        self._known: dict[str, dict[str, list[Record]]] = (
            collections.defaultdict(dict)
        )

    def find(
        self,
        column: sql.Column,
        key: str | None,
        others: Iterable[str | None] = (),
    ) -> list[Record]:
        """:param others: keys that will be asked for next."""
        if not key or not self.has(column.table):
            return []
        # MySQL ignores case, and so does Neutron on it.
        known = self._known[f'{column.table.name}.{column.name}']
        if key.lower() not in known:
            keys = {k for k in (key, *others) if k and k.lower() not in known}
            records = self._read(column, sorted(keys))
            known.update((each.lower(), []) for each in keys)
            for record in records:
                value = getattr(record, column.name).lower()
                known.setdefault(value, []).append(record)
        return known[key.lower()]

    def has(self, table: sql.Table) -> bool:
        return (
            table not in extension_tables.NEWER or table.name in self._tables
        )

    @functools.cached_property
    def _tables(self) -> list[str]:
        return sa.inspect(self.db).get_table_names()

    def _read(self, column: sql.Column, keys: list[str]) -> list[Record]:
        records: list[Record] = []
        for batch in paging.batches(keys):
            wanted = column.in_(batch)
            beyond = sql.select(column).where(wanted).limit(1)
            if (
                column.name != 'id'
                and self.db.execute(
                    beyond.offset(LIMIT - len(records))
                ).first()
            ):
                raise TooMany(column.table.name)
            rows = self.db.execute(_select(column.table).where(wanted))
            records.extend(Record(self, row, records) for row in rows)
        # The same cloud gives the same answer.
        records.sort(key=lambda record: tuple(map(str, record._row[:2])))
        return records


def _select(table: sql.Table) -> sql.Query:
    columns: list[sql.Column] = list(table.c)
    if table in (t.port_forwardings, extension_tables.network_shares):
        # Some of their columns have other names in other releases.
        columns = [sa.literal_column(f'{table.name}.*')]
    if 'standard_attr_id' not in table.c:
        return sql.select(*columns)
    return sql.select(*columns, t.attributes.c.created_at).select_from(
        table.outerjoin(
            t.attributes, t.attributes.c.id == table.c.standard_attr_id
        )
    )
