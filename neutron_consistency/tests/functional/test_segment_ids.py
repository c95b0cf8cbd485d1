"""An id is released as its type driver would release it."""

from neutron_consistency.tests.functional import base
from neutron_consistency.tests.functional import plants
from neutron_consistency.tests.servers import cli

PROVIDERS = (
    ('vlan', 'physnet0', 200),
    ('vlan', 'physnet0', 3000),
    ('vxlan', None, 1000),
    ('vxlan', None, 1001),
    ('geneve', None, 20),
    ('geneve', None, 21),
    ('gre', None, 1),
    ('gre', None, 900),
    ('flat', 'physnet0'),
)
TABLES = ('vlan', 'vxlan', 'geneve', 'gre', 'flat')


class SegmentIdTest(base.ReconcilerTestCase):
    def allocations(self):
        return self.db.checksums([f'ml2_{t}_allocations' for t in TABLES])

    def create_all(self):
        return [plants.provider_network(self.cloud, *p) for p in PROVIDERS]

    def test_release_leaves_what_a_network_delete_leaves(self):
        for network in self.create_all():
            self.cloud.delete('network', network['id'])
        by_neutron = self.allocations()
        for network in self.create_all():
            plants.drop_segments(self.cloud, network)
        self.assert_outcomes(
            ['repaired'] * len(PROVIDERS), self.cli.repair_now()
        )
        self.assertEqual(by_neutron, self.allocations())

    def test_reserve_leaves_what_a_network_create_leaves(self):
        networks = self.create_all()
        by_neutron = self.allocations()
        self.db.sql('DELETE FROM ml2_flat_allocations')
        for table in TABLES[:-1]:
            self.db.sql(f'DELETE FROM ml2_{table}_allocations WHERE allocated')
        self.assert_outcomes(
            ['repaired'] * len(PROVIDERS), self.cli.repair_now()
        )
        self.assertEqual(by_neutron, self.allocations())
        for network in networks:
            self.cloud.delete('network', network['id'])

    def test_without_the_servers_ranges_nothing_is_released(self):
        plants.segment_leaked_id(self.cloud)
        before = self.allocations()
        no_ranges = {'ml2_type_vlan': {'network_vlan_ranges': ''}}
        (row,) = cli.InProcess(self.cloud, no_ranges).repair_now(codes=[1])
        self.assertIn('Add its ml2_conf.ini', row['note'])
        self.assertEqual(before, self.allocations())

    def test_ranges_come_from_the_database_where_their_plugin_is_on(self):
        network = plants.provider_network(self.cloud, 'vxlan', None, 5000)
        plants.drop_segments(self.cloud, network)
        self.db.insert('standardattributes', id=10**6, resource_type='range')
        self.db.insert(
            'network_segment_ranges',
            id=plants.new_id(),
            default=False,
            shared=True,
            network_type='vxlan',
            minimum=5000,
            maximum=5000,
            standard_attr_id=10**6,
        )
        row = 'FROM ml2_vxlan_allocations WHERE vxlan_vni = 5000'
        self.addCleanup(self.db.sql, f'DELETE {row}')
        config = {'DEFAULT': {'service_plugins': 'network_segment_range'}}
        cli.InProcess(self.cloud, config).repair_now(codes=[0])
        self.assertEqual([0], self.db.column(f'SELECT allocated {row}'))

    def test_undo_is_refused_once_the_id_has_a_new_segment(self):
        plants.segment_leaked_id(self.cloud)
        (row,) = self.cli.repair_now()
        plants.provider_network(self.cloud, 'vlan', 'physnet0', 250)
        self.assert_error(
            1, 'handed out since', self.cli.run('undo', row['id'])
        )
