"""Whether neutron-db-manage has made our tables."""

from __future__ import annotations

import sqlalchemy as sa

from neutron_consistency import exceptions
from neutron_consistency.compat import sql
from neutron_consistency.db.own import tables


def is_present(db: sql.Connection) -> bool:
    """Tables, not revisions: in a rolling upgrade the schema is ahead."""
    return set(tables.METADATA.tables) <= set(sa.inspect(db).get_table_names())


def require(db: sql.Connection) -> None:
    if not is_present(db):
        raise exceptions.SchemaMissing()
