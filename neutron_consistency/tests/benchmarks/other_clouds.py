"""Turns the big cloud into one for the checks that it would skip.

That one has OVN's metadata ports, Keystone, and the upgrade from 16 ahead.
"""

import contextlib
import hashlib

from neutron_consistency.checks.upgrade import blocker
from neutron_consistency.db.neutron import constraints
from neutron_consistency.db.neutron import migrations
from neutron_consistency.tests.functional import plants_metadata
from neutron_consistency.tests.servers import keystone_stand_in
from neutron_consistency.tests.servers.neutron import PROJECT

OF_OVN = [
    'metadata-port-missing',
    'metadata-address-missing',
    'metadata-port-duplicate',
]
SKIPPED = {*OF_OVN, *blocker.all_blockers()}
CHECKS = [*OF_OVN, 'rbac-target-deleted', *blocker.all_blockers()]
# A row for each network or router, in the tables that the cloud leaves empty.
_MORE_ROWS = (
    'ALTER TABLE address_groups ADD description TEXT',
    'INSERT INTO address_groups (id, description, standard_attr_id) '
    'SELECT id, id, standard_attr_id FROM networks',
    'INSERT INTO ndp_proxies (id, router_id, port_id, ip_address, '
    "standard_attr_id) SELECT id, id, id, '2001:db8::1', standard_attr_id "
    'FROM routers',
    'INSERT INTO ha_router_networks (project_id, network_id) '
    'SELECT id, id FROM networks',
    'INSERT INTO network_segment_ranges (id, `default`, shared, network_type, '
    'physical_network, minimum, maximum, standard_attr_id) '
    "SELECT id, 0, 1, 'vlan', id, 1, 9, standard_attr_id FROM networks",
    'INSERT INTO ml2_vlan_allocations (physical_network, vlan_id, allocated) '
    'SELECT id, 1, 0 FROM networks',
)


def _drop_new_keys(database):
    """A foreign key may need the index, so one of its first column stays."""
    for table, columns in constraints.KEYS.values():
        for name in database.column(
            'SELECT index_name FROM information_schema.statistics WHERE '
            'table_schema = DATABASE() AND table_name = %s AND NOT non_unique '
            'GROUP BY index_name HAVING GROUP_CONCAT(column_name ORDER BY '
            "seq_in_index SEPARATOR ' ') = %s",
            table,
            columns,
        ):
            database.sql(
                f'ALTER TABLE {table} ADD INDEX (`{columns.split()[0]}`), '
                f'DROP INDEX {name}'
            )


@contextlib.contextmanager
def converted(*databases):
    """Yield the configuration."""
    for database in databases:
        _drop_new_keys(database)
        database.without_foreign_keys(*_MORE_ROWS)
        database.sql(
            "UPDATE ports SET device_owner = 'network:distributed', "
            "device_id = CONCAT('ovnmeta-', network_id) "
            "WHERE device_owner = 'network:dhcp';"
            f"UPDATE alembic_version SET version_num = '{migrations.START}' "
            f"WHERE version_num = '{migrations.ALL[-1].revision}'"
        )
    with keystone_stand_in.Keystone() as keystone:
        ids = (hashlib.md5(b'%d' % n).hexdigest() for n in range(1000))
        keystone.projects = dict.fromkeys([PROJECT, *ids], 'name')
        yield {
            **plants_metadata.CONFIG,
            'consistency_neutron': keystone.options,
        }
