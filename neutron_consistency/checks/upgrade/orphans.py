"""A foreign key that a migration drops and makes again holds for each row.

Only SQL that ran with foreign keys switched off can break one.
"""

from __future__ import annotations

from typing import Iterator

from neutron_consistency.checks.engine import base
from neutron_consistency.checks.upgrade import blocker
from neutron_consistency.compat import sql
from neutron_consistency.db.neutron import migrations
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.db.own.finding import Finding

_VALUES_PER_PAGE = 10000
# Each foreign key has its table, its column, and the table that it leads to.
_KEYS = {
    migrations.PORT_RANGES: (
        (t.port_forwardings, 'floatingip_id', t.floating_ips),
        (t.port_forwardings, 'internal_neutron_port_id', t.ports),
        (t.port_forwardings, 'standard_attr_id', t.attributes),
    ),
    migrations.GROUP_CASCADE: (
        (t.group_ports, 'security_group_id', t.security_groups),
    ),
    migrations.SEGMENT_INDEX: ((t.segments, 'network_id', t.networks),),
}


class OrphanRows(blocker.Blocker):
    """It has no repair, since the key would refuse the undo."""

    name = 'upgrade-orphan-rows'
    resource_type = 'table'
    stops = tuple(_KEYS)

    def refused_by(
        self, migration: migrations.Migration, scan: base.Scan
    ) -> Iterator[Finding]:
        if not scan.scope.is_everything:
            return
        for table, name, parent in _KEYS[migration]:
            column = table.c[name]
            is_orphan = ~sql.exists(parent, parent.c.id == column)
            query = sql.select(column).where(is_orphan).distinct()
            for (id,) in scan.rows(query, column, _VALUES_PER_PAGE):
                yield self.finding(
                    (table.name, name, id),
                    f'Rows of {table.name} have the {name} {id}, which is '
                    f'not in {parent.name}. Restore that row. Or save '
                    'these rows, and delete them in SQL.',
                    resource_id=table.name,
                    row=f'{name}={id}',
                )
