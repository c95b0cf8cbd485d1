"""Run by neutron-db-manage, with a version table of our own."""

from __future__ import annotations

from typing import Any

from alembic import context
from oslo_db.sqlalchemy import engines

from neutron_consistency.db.own import tables


def _is_ours(item: Any, name: Any, kind: str, *rest: Any) -> bool:
    return kind != 'table' or name.startswith('consistency_')


def _migrate(**target: Any) -> None:
    context.configure(
        target_metadata=tables.METADATA,
        version_table=tables.VERSION_TABLE,
        include_object=_is_ours,
        **target,
    )
    with context.begin_transaction():
        context.run_migrations()


def _main(database: Any) -> None:
    if context.is_offline_mode():
        _migrate(url=database.connection or None, dialect_name=database.engine)
        return
    engine = engines.create_engine(database.connection)
    try:
        # Commit ourselves: alembic leaves a transaction that it did not begin.
        with engine.begin() as connection:
            _migrate(connection=connection)
    finally:
        engine.dispose()


_main(vars(context.config)['neutron_config'].database)
