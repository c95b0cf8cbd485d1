"""Find out which of our tables and columns neutron-db-manage has made.

We look for columns, not for revisions: in a rolling upgrade the schema may be
ahead of this code, or behind it.
"""

from __future__ import annotations

from typing import Mapping

import sqlalchemy as sa

from neutron_consistency.common import constants
from neutron_consistency.common import exceptions
from neutron_consistency.compat import sql
from neutron_consistency.db.own import finding
from neutron_consistency.db.own import tables

MISSING, OUTDATED, CURRENT = 'missing', 'outdated', 'current'

# Later migrations add columns to these.
_GROWN = (tables.findings, tables.journal, tables.hosts)


def is_present(db: sql.Connection) -> bool:
    return set(tables.METADATA.tables) <= set(sa.inspect(db).get_table_names())


def _absent(db: sql.Connection, table: sa.Table) -> set[str]:
    """Return the columns that the table still lacks."""
    key = (__name__, table.name)
    # Only a complete table is remembered, since a migration may run any time.
    if db.info.get(key):
        return set()
    present = {c['name'] for c in sa.inspect(db).get_columns(table.name)}
    absent = set(table.c.keys()) - present
    db.info[key] = not absent
    return absent


def has_runs(db: sql.Connection) -> bool:
    """Return whether the second migration has run."""
    return 'run_id' not in _absent(db, tables.journal)


def state(db: sql.Connection) -> str:
    if not is_present(db):
        return MISSING
    return OUTDATED if any(_absent(db, each) for each in _GROWN) else CURRENT


def require(db: sql.Connection, newer_feature: str | None = None) -> None:
    """Raise an error unless our tables exist.

    :param newer_feature: This option in use needs the second migration.
    """
    if not is_present(db):
        raise exceptions.SchemaMissing()
    if newer_feature and not has_runs(db):
        raise exceptions.SchemaOutdated(newer_feature)


def columns(db: sql.Connection, table: sa.Table) -> dict[str, sql.Column]:
    """Return the columns by name. One that is not there yet reads as null."""
    absent = _absent(db, table)
    found: dict[str, sql.Column] = {
        c.name: sa.type_coerce(sa.null(), c.type) if c.name in absent else c
        for c in table.c
    }
    if 'resource_id' not in found:
        return found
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
    """Return the values whose columns exist."""
    absent = _absent(db, table)
    return {name: v for name, v in values.items() if name not in absent}


def finding_of(finding_id: str, row: sql.Row) -> finding.Finding:
    """Build a finding from the columns that the journal has too."""
    return finding.Finding(
        finding_id,
        row.check_name,
        constants.NONE,
        **{name: getattr(row, name) for name in finding.COLUMNS},
        may_be_in_use=True,
        has_fields=False,
    )
