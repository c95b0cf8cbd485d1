"""A repair's own statement spares what came into use after its last check."""

from neutron_consistency.checks.engine import examining
from neutron_consistency.db.neutron import migrations
from neutron_consistency.tests.functional import races
from neutron_consistency.tests.unit import small_cloud
from neutron_consistency.tests.unit.small_cloud import PROJECT


class LastMomentTest(small_cloud.TestCase):
    def setUp(self):
        super().setUp()
        self.patch(examining, 'recheck', lambda check, cloud, found: found)
        self.db.sql('CREATE TABLE alembic_version (version_num TEXT)')
        self.db.insert('alembic_version', version_num=migrations.START)

    def without_constraints(self, table):
        self.db.sql(f'CREATE TABLE loose AS SELECT * FROM {table}')
        self.db.sql(f'DROP TABLE {table}')
        self.db.sql(f'ALTER TABLE loose RENAME TO {table}')

    def assert_spared(self, check, table, rival):
        scheduled = races.Scheduled(self.cli, [check])
        rival()
        before = self.db.sql(f'SELECT * FROM {table}')
        self.assertIn(scheduled.apply(), (['changed'], ['gone']))
        self.assertEqual(before, self.db.sql(f'SELECT * FROM {table}'))

    def test_a_vlan_that_a_segment_has_taken(self):
        table, physnet = 'ml2_vlan_allocations', {'physical_network': 'one'}
        self.without_constraints(table)
        self.db.add(table, vlan_id=0, allocated=0, **physnet)
        self.assert_spared(
            'upgrade-vlan-out-of-range',
            table,
            lambda: self.db.add(
                'networksegments', segmentation_id=0, **physnet
            ),
        )

    def test_an_ha_network_that_has_got_a_port(self):
        table = 'ha_router_networks'
        self.without_constraints(table)
        _, spare = ids = sorted(map(self.cloud.network, 'ab'))
        for id in ids:
            self.db.add(table, project_id=PROJECT, network_id=id)
        self.assert_spared(
            'upgrade-duplicate-ha-network',
            table,
            lambda: self.cloud.port('ha', spare),
        )

    def test_a_quota_whose_twin_is_gone(self):
        self.without_constraints('quotas')
        for id in 'ab':
            self.db.add('quotas', id=id, project_id=PROJECT, resource='port')
        self.assert_spared(
            'upgrade-duplicate-quota',
            'quotas',
            lambda: self.db.sql("DELETE FROM quotas WHERE id = 'b'"),
        )

    def test_the_dns_row_of_a_floating_ip_that_has_got_a_port(self):
        self.db.add('floatingips', id='ip')
        self.db.add('floatingipdnses', floatingip_id='ip')
        self.assert_spared(
            'floatingip-stale-dns',
            'floatingipdnses',
            lambda: self.db.sql("UPDATE floatingips SET fixed_port_id = 'p'"),
        )
