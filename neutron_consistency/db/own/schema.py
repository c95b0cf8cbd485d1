"""Which of our tables and columns neutron-db-manage has made so far.

Features, not revisions: in a rolling upgrade the schema may be ahead of this
code, or behind it.
"""

from __future__ import annotations

from typing import Mapping

import sqlalchemy as sa

from neutron_consistency.common import constants
from neutron_consistency.common import exceptions
from neutron_consistency.compat import sql
from neutron_consistency.db.own import record
from neutron_consistency.db.own import tables

MISSING, OUTDATED, CURRENT = 'missing', 'outdated', 'current'

# The columns that the second migration adds.
_NEWER = {
    tables.findings: {
        *constants.RESOURCE,
        'dismissed_until',
        'until_decided_at',
        'braked',
    },
    tables.journal: {*constants.RESOURCE, 'run_id', 'reason'},
}


def is_present(db: sql.Connection) -> bool:
    return set(tables.METADATA.tables) <= set(sa.inspect(db).get_table_names())


def is_current(db: sql.Connection) -> bool:
    """For tables that are present. Only a yes is remembered."""
    if not db.info.get(__name__):
        inspector = sa.inspect(db)
        db.info[__name__] = all(
            names <= {c['name'] for c in inspector.get_columns(table.name)}
            for table, names in _NEWER.items()
        )
    return db.info[__name__]


def state(db: sql.Connection) -> str:
    if not is_present(db):
        return MISSING
    return CURRENT if is_current(db) else OUTDATED


def require(db: sql.Connection, newer_feature: str | None = None) -> None:
    """:param newer_feature: what needs the newer columns, if anything."""
    if not is_present(db):
        raise exceptions.SchemaMissing()
    if newer_feature and not is_current(db):
        raise exceptions.SchemaOutdated(newer_feature)


def columns(db: sql.Connection, table: sa.Table) -> dict[str, sql.Column]:
    """Of findings or the journal. One that is not there yet reads as null."""
    absent = () if is_current(db) else _NEWER[table]
    found: dict[str, sql.Column] = {
        c.name: sa.type_coerce(sa.null(), c.type) if c.name in absent else c
        for c in table.c
    }
    # An older node names no resource. The narrowest place stands for it.
    kinds = ('port', 'subnet', 'network')
    places = [table.c[f'{kind}_id'] for kind in kinds]
    found['resource_id'] = sa.func.coalesce(found['resource_id'], *places)
    found['resource_type'] = sa.func.coalesce(
        found['resource_type'],
        sql.case(*((p.isnot(None), k) for p, k in zip(places, kinds))),
    )
    return found


def select(db: sql.Connection, table: sa.Table) -> sql.Query:
    labelled = (c.label(name) for name, c in columns(db, table).items())
    return sql.select(*labelled).select_from(table)


def storable(
    db: sql.Connection, table: sa.Table, values: Mapping[str, object]
) -> dict[str, object]:
    absent = () if is_current(db) else _NEWER[table]
    return {name: v for name, v in values.items() if name not in absent}


def subject_of(finding_id: str, row: sql.Row) -> record.Subject:
    """From the columns that findings and the journal share."""
    facts = (getattr(row, key) for key in record.Subject._fields[2:])
    return record.Subject(finding_id, row.check_name, *facts)
