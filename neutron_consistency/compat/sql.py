"""These helpers work in the same way on SQLAlchemy 1.3 to 2.1."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import sqlalchemy as sa

if TYPE_CHECKING:  # SQLAlchemy 1.3 lacks most of these types.
    from typing_extensions import Unpack

    Connection = sa.Connection
    Table = sa.TableClause
    Column = sa.ColumnElement[Any]
    Condition = sa.ColumnElement[bool]
    Query = sa.Select[Unpack[tuple[Any, ...]]]
    Row = sa.Row[Unpack[tuple[Any, ...]]]

# Select.subquery() came together with select()'s positional columns.
_POSITIONAL_COLUMNS = hasattr(sa.sql.Select, 'subquery')


class _OldSelect(sa.sql.Select):
    """In 1.3, where() takes only one condition."""

    def where(self, *conditions: Any) -> Any:
        return super().where(sa.and_(*conditions))


def select(*columns: Column | Table) -> Query:
    if _POSITIONAL_COLUMNS:
        return sa.select(*columns)
    return _OldSelect(list(columns))  # type: ignore[arg-type]


def exists(table: sa.FromClause, *conditions: Condition) -> Condition:
    """Return an EXISTS over one table. Any other is the outer statement's."""
    rows = select(sa.literal_column('1')).select_from(table)
    return sa.exists(rows.where(*conditions).correlate_except(table))


def case(*branches: tuple[Condition, object]) -> Column:
    if _POSITIONAL_COLUMNS:
        return sa.case(*branches)
    return sa.case(list(branches))  # type: ignore[arg-type]


def is_mysql(session: Any) -> bool:
    return session.get_bind().dialect.name in ('mysql', 'mariadb')


def is_postgresql(db: Connection) -> bool:
    return db.dialect.name == 'postgresql'


def as_dict(row: Row) -> dict[str, Any]:
    return dict(getattr(row, '_mapping', row))


def scalar(query: Query) -> Column:
    return (
        query.scalar_subquery() if _POSITIONAL_COLUMNS else query.as_scalar()
    )
