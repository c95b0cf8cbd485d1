"""Turns the big cloud into one for the checks that it would skip.

That one has OVN's metadata ports, Keystone, and the upgrade from 16 ahead.
"""

import contextlib
import hashlib

from neutron_consistency.checks.upgrade import blocker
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
CHECKS = [
    *OF_OVN,
    'rbac-target-deleted',
    # The others read tables that Neutron 16 lacks.
    *(name for name, c in blocker.all_blockers().items() if not c.needs),
]


@contextlib.contextmanager
def converted(*databases):
    """Yield the configuration."""
    for database in databases:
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
