"""An edit is a change to an OVN database, as a value that has an inverse."""

from __future__ import annotations

from typing import Any, Iterable, Iterator, NamedTuple, Union
import uuid as uuids

from neutron_consistency.clients.ovn import names as ovn
from neutron_consistency.clients.ovn import ovsdb
from neutron_consistency.clients.ovn.ovsdb import Json
from neutron_consistency.clients.ovn.ovsdb import Row

# northd writes these by itself.
_VOLATILE = ('up', 'tag', 'dynamic_addresses')
# Neutron completes these in a row that we have added.
_COMPLETED = ('external_ids', 'options', 'enabled')


def _wait(table: str, uuid: str, *where: ovsdb.Clause) -> Json:
    """Return an operation that fails unless the row matches the clauses."""
    return {
        'op': 'wait',
        'table': table,
        'timeout': 0,
        'where': [['_uuid', '==', ovsdb.reference(uuid)], *where],
        'columns': ['_uuid'],
        'until': '!=',
        'rows': [],
    }


def unchanged(row: Row, ignored: tuple[str, ...] = ()) -> Json:
    same = (
        [column, '==', value]
        for column, value in row.columns.items()
        if column not in _VOLATILE + ignored
    )
    return _wait(row.table, row.uuid, *same)


class Change(NamedTuple):
    """A change updates, adds or removes one row.

    It adds the row if `before` is None, and removes it if `after` is None.
    """

    table: str
    uuid: str
    before: Json | None
    after: Json | None

    def inverse(self) -> Change:
        return self._replace(before=self.after, after=self.before)

    def waits(self, is_undo: bool) -> Iterator[Json]:
        if self.before is None:
            yield {**_wait(self.table, self.uuid), 'until': '=='}
        else:
            ignored = _COMPLETED if is_undo and self.after is None else ()
            yield unchanged(Row(self.table, self.uuid, self.before), ignored)

    def operation(self) -> Json:
        this: Json = {'table': self.table}
        if self.before is None:
            return {
                **this,
                'op': 'insert',
                'uuid': self.uuid,
                'row': self.after,
            }
        this['where'] = [['_uuid', '==', ovsdb.reference(self.uuid)]]
        if self.after is None:
            return {**this, 'op': 'delete'}
        return {**this, 'op': 'update', 'row': self.after}


class Link(NamedTuple):
    """A link puts one reference into a row's set, or takes it out."""

    table: str
    uuid: str
    column: str
    member: str
    adds: bool = True
    # The reference is weak, and its holder may be gone before the undo.
    is_optional: bool = False

    def inverse(self) -> Link:
        return self._replace(adds=not self.adds)

    def waits(self, is_undo: bool) -> Iterator[Json]:
        if not self.is_optional:
            test = 'excludes' if self.adds else 'includes'
            member = ovsdb.reference(self.member)
            yield _wait(self.table, self.uuid, [self.column, test, member])

    def operation(self) -> Json:
        how = 'insert' if self.adds else 'delete'
        return {
            'op': 'mutate',
            'table': self.table,
            'where': [['_uuid', '==', ovsdb.reference(self.uuid)]],
            'mutations': [[self.column, how, ovsdb.reference(self.member)]],
        }


Edit = Union[Change, Link]


def update(row: Row, **values: Any) -> Change:
    before = {column: row.columns[column] for column in values}
    return Change(row.table, row.uuid, before, values)


def set_external_ids(row: Row, values: dict[str, str]) -> Change:
    return update(
        row, external_ids=ovsdb.map_of({**row.external_ids, **values})
    )


def outdate(row: Row) -> Change:
    """Lower the row's revision, or else Neutron's task would skip the row."""
    return set_external_ids(row, {ovn.REVISION: '-1'})


def new(table: str, **values: Any) -> Change:
    return Change(table, str(uuids.uuid4()), None, values)


def add(parent: Row, column: str, table: str, **values: Any) -> list[Edit]:
    row = new(table, **values)
    return [row, Link(parent.table, parent.uuid, column, row.uuid)]


def removal(database: ovsdb.Database, rows: Iterable[Row]) -> list[Edit]:
    """Return edits that remove the rows, their parts and all references."""
    references = list(_references(database.tables))
    doomed: dict[str, Row] = {}
    wanted = [(row.table, [row.uuid]) for row in rows]
    while wanted:
        table, ids = wanted.pop()
        for row in database.get(table, '', ids):
            doomed[row.uuid] = row
            wanted += [
                (ref.target, row.all(ref.column))
                for ref in references
                if ref.table == table
                and ref.is_strong
                and not database.tables[ref.target].get('isRoot')
            ]
    edits: list[Edit] = []
    for ref in references:
        ids = [uuid for uuid, r in doomed.items() if r.table == ref.target]
        clauses = ([ref.column, 'includes', ovsdb.reference(i)] for i in ids)
        found = database.search(ref.table, '_uuid', clauses)
        for id, holders in zip(ids, found):
            edits += [
                Link(
                    ref.table, h.uuid, ref.column, id, False, not ref.is_strong
                )
                for h in holders
                if h.uuid not in doomed
            ]
    return edits + [Change(*row, None) for row in doomed.values()]


class _Reference(NamedTuple):
    table: str
    column: str
    target: str
    is_strong: bool


def _references(tables: Json) -> Iterator[_Reference]:
    for table, schema in tables.items():
        for column, about in schema['columns'].items():
            kind = about['type']
            key = kind['key'] if isinstance(kind, dict) else kind
            if isinstance(key, dict) and 'refTable' in key:
                is_strong = key.get('refType') != 'weak'
                yield _Reference(table, column, key['refTable'], is_strong)


def transaction(edits: list[Edit], is_undo: bool = False) -> list[Json]:
    waits = [wait for edit in edits for wait in edit.waits(is_undo)]
    return waits + [edit.operation() for edit in edits]


def proof(edits: list[Edit]) -> list[Json]:
    """Return a transaction that only fails unless the edits were made."""
    return [wait for edit in edits for wait in edit.inverse().waits(True)]


def dump(edits: list[Edit]) -> list[Json]:
    """Return the edits for the journal. Their fields may never change."""
    return [edit._asdict() for edit in edits]


def load(stored: list[Json]) -> list[Edit]:
    return [Link(**e) if 'member' in e else Change(**e) for e in stored]
