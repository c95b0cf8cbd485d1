"""Stored findings, filtered, sorted and paged for the REST API."""

from __future__ import annotations

import sqlalchemy as sa

from neutron_consistency.common import text
from neutron_consistency.compat import sql
from neutron_consistency.db.own import findings
from neutron_consistency.db.own import record
from neutron_consistency.db.own import schema
from neutron_consistency.db.own import tables

_t = tables.findings
_COLUMNS = {'check': 'check_name', 'tenant_id': 'project_id'}


def page(
    db: sql.Connection,
    filters: dict[str, list[str]],
    sorts: list[tuple[str, bool]],
    limit: int | None,
    marker: str | None,
    backwards: bool,
) -> list[record.StoredFinding]:
    """:param marker: the id after which, or before which, the page starts."""
    keys = {
        name: _comparable(_t.c[name], column)
        for name, column in schema.columns(db, _t).items()
    }
    keys.update({alias: keys[name] for alias, name in _COLUMNS.items()})
    query = schema.select(db, _t)
    for name, values in filters.items():
        if name in keys:  # with filter validation off, anything comes
            wanted = [text.printable(value) for value in values]
            query = query.where(keys[name].in_(wanted))

    # The id makes the order total, so a marker stands at exactly one place.
    order = [
        (keys[name], ascending != backwards)
        for name, ascending in [*sorts, ('id', True)]
    ]
    if marker:
        query = query.where(_beyond(db, marker, order))
    for key, ascending in order:
        query = query.order_by(key.asc() if ascending else key.desc())
    found = map(findings.of_row, db.execute(query.limit(limit or None)))
    return list(found)[:: -1 if backwards else 1]


def _comparable(declared: sa.Column[object], column: sql.Column) -> sql.Column:
    """NULL compares with nothing, so it stands as the empty string."""
    is_text = isinstance(declared.type, sa.String)
    if is_text and declared.nullable:
        return sa.func.coalesce(column, '')
    return column


def _beyond(
    db: sql.Connection, marker: str, order: list[tuple[sql.Column, bool]]
) -> sql.Condition:
    keys = (key.label(f'key{n}') for n, (key, _) in enumerate(order))
    values = db.execute(sql.select(*keys).where(_t.c.id == marker)).first()
    ties: list[sql.Condition] = []
    steps: list[sql.Condition] = [sa.false()]
    for (key, ascending), value in zip(order, values or ()):
        steps.append(sa.and_(*ties, key > value if ascending else key < value))
        ties.append(key == value)
    return sa.or_(*steps)
