"""A small cloud with something to show in every part of the report."""

import datetime

from neutron_consistency.checks.engine import registry
from neutron_consistency.tests.unit import small_cloud

OTHER_PROJECT = 'b' * 32
_CHECKS = (
    'ipam-leaked-address',
    'ipam-unreserved-address',
    'ipam-missing-subnet',
    'segment-leaked-id',
    'binding-stale-inactive',
    'port-rescheduled',
)


class TestCase(small_cloud.TestCase):
    """Has only the checks that these tests need: each one costs time."""

    def setUp(self):
        super().setUp()
        few = {name: registry.all_checks()[name] for name in _CHECKS}
        self.patch(registry, 'all_checks', lambda: few)


def addresses(prefix, first, last):
    return [f'{prefix}.{n}' for n in range(first, last + 1)]


def days_ago(days):
    now = datetime.datetime.now(datetime.timezone.utc).replace(tzinfo=None)
    return (now - datetime.timedelta(days)).isoformat(' ', 'microseconds')


def subnet(cloud, name, prefix, used=0, leaked=0, **row):
    """One active port has the first addresses; the next ones are leaked."""
    network = cloud.network(name, **row)
    id = cloud.subnet(f'{name}-v4', network, prefix, **row)
    held = [(id, each) for each in addresses(prefix, 2, used + 1)]
    if held:
        cloud.port(f'{name}-port', network, held, status='ACTIVE', **row)
    cloud.reserve(id, *addresses(prefix, used + 2, used + leaked + 1))
    return network, id


def vlans(cloud, network, physnet, ids, used, leaked):
    for n, id in enumerate(ids):
        cloud.db.add(
            'ml2_vlan_allocations',
            physical_network=physnet,
            vlan_id=id,
            allocated=n < used + leaked,
        )
        if n < used:
            cloud.db.add(
                'networksegments',
                id=small_cloud.id_of(f'{physnet}{id}'),
                network_id=network,
                network_type='vlan',
                physical_network=physnet,
                segmentation_id=id,
                segment_index=n,
            )


def fill(cloud, cli):
    """It ends with 43 leaked addresses, 6 leaked VLANs and 3 other faults."""
    public, _ = subnet(cloud, 'public', '203.0.113', used=212, leaked=31)
    ctlplane, _ = subnet(cloud, 'ctlplane', '192.168.24', 140, leaked=12)
    _, ci = subnet(cloud, 'ci', '10.20.0', 61, 25, project_id=OTHER_PROJECT)
    vlans(cloud, public, 'physnet0', range(200, 401), used=148, leaked=6)
    for name in ('db-1', 'db-2'):
        port = cloud.port(name, ctlplane, host='compute-1', status='ACTIVE')
        cloud.bind(port, 'compute-2', 'INACTIVE')
    cloud.port('vip', ctlplane)
    for name in ('old-1', 'old-2'):
        cloud.port(name, ctlplane, host='compute-1', device_owner='compute:az')
    cloud.db.sql(
        'DELETE FROM ipamsubnets WHERE neutron_subnet_id = %s',
        subnet(cloud, 'storage', '172.16.1')[1],
    )

    cli.repair_now('--subnet', ci)
    cli.json('scan')
    for table, column, ages in (
        ('findings', 'first_seen_at', (45, 45, 45, 12, 12, 3, 0)),
        ('journal', 'created_at', (23, 23, 23, 16, 9, 9, 8, 2)),
    ):
        ids = cloud.db.column(f'SELECT id FROM consistency_{table}')
        for n, id in enumerate(sorted(ids)):
            cloud.db.sql(
                f'UPDATE consistency_{table} SET {column} = %s WHERE id = %s',
                days_ago(ages[n % len(ages)]),
                id,
            )
