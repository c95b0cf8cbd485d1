"""SQLAlchemy 1.3 to 2.1."""

from __future__ import annotations

from typing import Any

import sqlalchemy as sa

# Select.subquery() came together with select()'s positional columns.
_POSITIONAL_COLUMNS = hasattr(sa.sql.Select, 'subquery')


def select(*columns: Any) -> Any:
    if _POSITIONAL_COLUMNS:
        return sa.select(*columns)
    return sa.select(list(columns))  # type: ignore[call-overload]


def exists(table: Any, *conditions: Any) -> Any:
    """EXISTS over one table; every other table is the outer statement's."""
    rows = select(sa.literal_column('1')).select_from(table)
    return sa.exists(rows.where(sa.and_(*conditions)).correlate_except(table))


def as_dict(row: Any) -> dict[str, Any]:
    return dict(getattr(row, '_mapping', row))


def scalar(query: Any) -> Any:
    return (
        query.scalar_subquery() if _POSITIONAL_COLUMNS else query.as_scalar()
    )
