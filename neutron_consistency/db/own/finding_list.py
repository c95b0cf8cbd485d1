"""Stored findings, filtered, sorted and paged for the REST API."""

from __future__ import annotations

from typing import Any

import sqlalchemy as sa

from neutron_consistency import text
from neutron_consistency.compat import sql
from neutron_consistency.db.own import tables

_t = tables.findings
_COLUMNS = {'check': 'check_name', 'tenant_id': 'project_id'}


def page(
    db: sql.Connection,
    filters: dict[str, list[str]],
    sorts: list[tuple[str, bool]],
    limit: int | None,
    marker: Any,
    backwards: bool,
) -> list[sql.Row]:
    """:param marker: the row after which, or before which, the page starts."""
    query = sql.select(_t)
    for key, values in filters.items():
        column = _t.c.get(_COLUMNS.get(key, key))
        if column is not None:  # with filter validation off, anything comes
            wanted = [text.printable(value) for value in values]
            query = query.where(_sortable(column).in_(wanted))

    # The id makes the order total, so a marker stands at exactly one place.
    order = [
        (_t.c[_COLUMNS.get(key, key)], ascending != backwards)
        for key, ascending in [*sorts, ('id', True)]
    ]
    if marker:
        query = query.where(_beyond(marker, order))
    for column, ascending in order:
        key = _sortable(column)
        query = query.order_by(key.asc() if ascending else key.desc())
    rows = list(db.execute(query.limit(limit or None)))
    return rows[::-1] if backwards else rows


def _sortable(column: Any) -> Any:
    """NULL compares with nothing, so it stands as the empty string."""
    is_text = isinstance(column.type, sa.String)
    return (
        sa.func.coalesce(column, '') if is_text and column.nullable else column
    )


def _beyond(marker: Any, order: list[tuple[Any, bool]]) -> Any:
    ties: list[Any] = []
    steps = []
    for column, ascending in order:
        key, value = _sortable(column), getattr(marker, column.name) or ''
        steps.append(sa.and_(*ties, key > value if ascending else key < value))
        ties.append(key == value)
    return sa.or_(*steps)
