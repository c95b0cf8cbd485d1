"""An edit is a change to an OVN database, as a value that has an inverse."""

from __future__ import annotations

from typing import Any, Iterable, Iterator, NamedTuple, Union

from neutron_consistency.clients.ovn import ovsdb
from neutron_consistency.clients.ovn.ovsdb import Json
from neutron_consistency.clients.ovn.ovsdb import Row
from neutron_consistency.db import paging

# OVN's own daemons write these columns.
WRITTEN_BY_OVN = (
    'up',
    'tag',
    'dynamic_addresses',
    'ipv6_prefix',
    'status',
    'timestamp',
)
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
        if column not in WRITTEN_BY_OVN + ignored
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

    def wait(self, is_undo: bool) -> Json:
        if self.before is None:
            return {**_wait(self.table, self.uuid), 'until': '=='}
        ignored = _COMPLETED if is_undo and self.after is None else ()
        return unchanged(Row(self.table, self.uuid, self.before), ignored)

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


Edit = Union[Change, Link]


class Footprint(NamedTuple):
    """Repairs share a transaction only if each can still be undone alone."""

    # These are the UUIDs, or for new rows also the names, of changed rows.
    changed: set[str]
    linked: set[str]

    @classmethod
    def of(cls, edits: list[Edit]) -> Footprint:
        found = cls(set(), set())
        for edit in edits:
            if isinstance(edit, Link):
                found.linked.update((edit.uuid, edit.member))
                continue
            found.changed.add(edit.uuid)
            if isinstance(name := (edit.after or {}).get('name'), str):
                found.changed.add(f'{edit.table} {name}')
        return found

    def take(self, other: Footprint) -> bool:
        """Add the other's rows and return True, unless the two overlap."""
        if not (
            self.changed.isdisjoint(other.changed | other.linked)
            and self.linked.isdisjoint(other.changed)
        ):
            return False
        self.changed.update(other.changed)
        self.linked.update(other.linked)
        return True


def update(row: Row, **values: Any) -> Change:
    before = {column: row.columns[column] for column in values}
    return Change(row.table, row.uuid, before, values)


def set_external_ids(row: Row, values: dict[str, str]) -> Change:
    return update(
        row, external_ids=ovsdb.map_of({**row.external_ids, **values})
    )


def inverse(edits: list[Edit]) -> list[Edit]:
    return [edit.inverse() for edit in reversed(edits)]


def removal(database: ovsdb.Database, rows: Iterable[Row]) -> list[Edit]:
    """Return edits that remove the rows, their parts and all references."""
    every = list(references(database.tables))
    doomed: dict[str, Row] = {}
    wanted = [(row.table, [row.uuid]) for row in rows]
    while wanted:
        table, ids = wanted.pop()
        for row in database.get(table, '', ids):
            doomed[row.uuid] = row
            wanted += [
                (ref.target, row.all(ref.column))
                for ref in every
                if ref.table == table
                and ref.is_strong
                and not database.tables[ref.target].get('isRoot')
            ]
    edits: list[Edit] = []
    for ref in every:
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


def references(tables: Json) -> Iterator[_Reference]:
    for table, schema in tables.items():
        for column, about in schema['columns'].items():
            kind = about['type']
            key = kind['key'] if isinstance(kind, dict) else kind
            if isinstance(key, dict) and 'refTable' in key:
                is_strong = key.get('refType') != 'weak'
                yield _Reference(table, column, key['refTable'], is_strong)


def transaction(edits: list[Edit], is_undo: bool = False) -> list[Json]:
    operations = [e.operation() for e in edits if isinstance(e, Change)]
    for link, members in _merged_links(edits):
        how = 'insert' if link.adds else 'delete'
        operations.append(
            {
                'op': 'mutate',
                'table': link.table,
                'where': [['_uuid', '==', ovsdb.reference(link.uuid)]],
                'mutations': [[link.column, how, members]],
            }
        )
    return _waits(edits, is_undo) + operations


def proof(edits: list[Edit]) -> list[Json]:
    """Return a transaction that only fails unless the edits were made."""
    return _waits(inverse(edits), is_undo=True)


def _waits(edits: list[Edit], is_undo: bool) -> list[Json]:
    waits = [edit.wait(is_undo) for edit in edits if isinstance(edit, Change)]
    for link, members in _merged_links(edits):
        if not link.is_optional:
            test = 'excludes' if link.adds else 'includes'
            clause = [link.column, test, members]
            waits.append(_wait(link.table, link.uuid, clause))
    return waits


def _merged_links(edits: list[Edit]) -> Iterator[tuple[Link, list[Any]]]:
    """Yield the links of one set as one, since OVN copies it for each."""
    links = dict.fromkeys(edit for edit in edits if isinstance(edit, Link))
    merged = paging.grouped((k._replace(member=''), k.member) for k in links)
    for link, members in merged.items():
        yield link, ovsdb.set_of(map(ovsdb.reference, members))


def dump(edits: list[Edit]) -> list[Json]:
    """Return the edits for the journal. Their fields may never change."""
    return [edit._asdict() for edit in edits]


def load(stored: list[Json]) -> list[Edit]:
    return [Link(**e) if 'member' in e else Change(**e) for e in stored]
