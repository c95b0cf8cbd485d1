"""This module finds out which risky migrations a schema has yet to pass."""

from __future__ import annotations

from typing import Callable

import sqlalchemy as sa

from neutron_consistency.compat import sql
from neutron_consistency.db.neutron import migrations as m


class Schema:
    def __init__(self, db: sql.Connection) -> None:
        self._inspector = sa.inspect(db)
        self.tables = set(self._inspector.get_table_names())

    def has_column(self, table: str, name: str) -> bool:
        columns = table in self.tables and self._inspector.get_columns(table)
        return any(column['name'] == name for column in columns or ())

    def has_key(self, table: str, columns: str) -> bool:
        """Return whether the table has a unique key of just these columns."""
        if table not in self.tables:
            return False
        keys = self._inspector.get_unique_constraints(table)
        return {*columns.split()} in [set(k['column_names']) for k in keys]

    def cascades(self, table: str, column: str) -> bool:
        return table in self.tables and any(
            key['constrained_columns'] == [column]
            and key.get('options', {}).get('ondelete') == 'CASCADE'
            for key in self._inspector.get_foreign_keys(table)
        )


_SEGMENT = 'network_id network_type physical_network'
_RANGE = 'default network_type physical_network minimum maximum'
# With its key in place, no row can stop a migration.
KEYS = {
    m.UNIQUE_QUOTA: ('quotas', 'project_id resource'),
    m.UNIQUE_SEGMENT: ('networksegments', _SEGMENT),
    m.UNIQUE_NDP_PROXY: ('ndp_proxies', 'router_id ip_address'),
    m.UNIQUE_HA_NETWORK: ('ha_router_networks', 'project_id'),
    m.UNIQUE_RANGE: ('network_segment_ranges', _RANGE),
}


def _indexes_segments(schema: Schema) -> bool:
    return schema.has_key('networksegments', f'{_SEGMENT} segment_index')


# Each test shows that a migration has run. One that stopped halfway may pass
# its test too, so we use them only if the revision is unknown.
_SIGNS: dict[m.Migration, Callable[[Schema], bool]] = {
    # MySQL 5.7 keeps no CHECK; this table came in the same release.
    m.VLAN_RANGE: lambda s: 'address_groups' in s.tables,
    m.SHORT_DESCRIPTION: lambda s: s.has_column(
        'address_groups', 'standard_attr_id'
    ),
    m.UNIQUE_SEGMENT: _indexes_segments,
    m.PORT_RANGES: lambda s: not s.has_column('portforwardings', 'socket'),
    m.GROUP_CASCADE: lambda s: s.cascades(
        'securitygroupportbindings', 'security_group_id'
    ),
    m.SEGMENT_INDEX: _indexes_segments,
    m.TRUSTED_PORTS: lambda s: 'porttrusted' in s.tables,
}


def lacking(db: sql.Connection) -> list[m.Migration] | None:
    """Return the migrations still to run, or None for a foreign database."""
    schema, pending = Schema(db), m.pending(db)
    if 'alembic_version' not in schema.tables:
        return None
    if pending is None:  # The revision may be a distribution's own.
        pending = tuple(
            each
            for each in m.ALL
            if not (each in _SIGNS and _SIGNS[each](schema))
        )
    return [
        each
        for each in pending
        if each.verdict is m.Verdict.CHECKED
        and not (each in KEYS and schema.has_key(*KEYS[each]))
    ]
