"""These helpers build and run simple statements on one table."""

from __future__ import annotations

from typing import Any

import sqlalchemy as sa

from neutron_consistency.compat import sql


def matching(table: sql.Table, **values: object) -> sql.Condition:
    return sa.and_(*(table.c[name] == value for name, value in values.items()))


def exists(table: sql.Table, **values: object) -> sql.Condition:
    return sql.exists(table, matching(table, **values))


def get(db: sql.Connection, table: sql.Table, **key: object) -> sql.Row | None:
    return db.execute(sql.select(table).where(matching(table, **key))).first()


def holds(db: sql.Connection, condition: sql.Condition) -> bool:
    return bool(db.execute(sql.select(sql.case((condition, 1)))).scalar())


def put(
    db: sql.Connection, table: sql.Table, key: dict[str, Any], **values: object
) -> None:
    """Update or insert. A lost race is a duplicate, which callers retry."""
    if not update(db, table, matching(table, **key), **values):
        db.execute(table.insert().values(**key, **values))


def take(
    db: sql.Connection, table: sql.Table, condition: sql.Condition
) -> list[dict[str, Any]]:
    """Lock and return rows, for the journal, before a change removes them."""
    query = sql.select(*table.c).where(condition).with_for_update()
    return [sql.as_dict(row) for row in db.execute(query)]


def insert_all(
    db: sql.Connection, table: sql.Table, values: list[dict[str, Any]]
) -> None:
    if values:
        db.execute(table.insert(), values)


def insert_numbered(
    db: sql.Connection, table: sql.Table, **values: object
) -> int:
    """Insert a row, and return the `id` that the database gave it."""
    # SQLAlchemy fetches a new key only if it knows which column that is.
    keyed = sa.Table(
        table.name,
        sa.MetaData(),
        sa.Column('id', sa.Integer, primary_key=True),
        *(sa.Column(name, table.c[name].type) for name in values),
    )
    result: Any = db.execute(keyed.insert().values(**values))
    return result.inserted_primary_key[0]


def insert_if(
    db: sql.Connection,
    table: sql.Table,
    row: dict[str, Any],
    *conditions: sql.Condition,
) -> bool:
    """Test and insert in one statement."""
    literals = (
        sa.literal(v, table.c[k].type).label(k) for k, v in row.items()
    )
    source = sql.select(*literals).where(*conditions)
    insert = table.insert().from_select(list(row), source)
    return bool(db.execute(insert).rowcount)


def update(
    db: sql.Connection,
    table: sql.Table,
    *conditions: sql.Condition,
    **values: object,
) -> int:
    """Test and act in one statement; return the number of rows."""
    statement = table.update().where(sa.and_(*conditions))
    return db.execute(statement.values(**values)).rowcount


def delete(
    db: sql.Connection, table: sql.Table, *conditions: sql.Condition
) -> int:
    """Delete the matching rows, and return their number."""
    return db.execute(table.delete().where(sa.and_(*conditions))).rowcount
