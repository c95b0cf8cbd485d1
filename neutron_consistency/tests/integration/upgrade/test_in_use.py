"""What is in use is never removed. The finding gives the steps instead."""

import re

import testscenarios

from neutron_consistency.checks.engine import examining
from neutron_consistency.checks.upgrade import blocker
from neutron_consistency.db.neutron import migrations
from neutron_consistency.tests.functional import races
from neutron_consistency.tests.functional import snapshot
from neutron_consistency.tests.integration.upgrade import base
from neutron_consistency.tests.integration.upgrade import cases
from neutron_consistency.tests.integration.upgrade import world
from neutron_consistency.tests.servers.neutron import PROJECT

load_tests = testscenarios.load_tests_apply_scenarios

# For each case, a write that makes its spare row matter.
REVIVALS = {
    'vlan_out_of_range': lambda w, db: db.sql(
        'UPDATE networksegments SET segmentation_id = 0 WHERE id = %s',
        w.segment_id,
    ),
    'duplicate_segment': lambda w, db: world.use_segment(
        db, w.server_port, cases.FIRST, level=2
    ),
    'duplicate_ha_network': lambda w, db: db.insert(
        'ha_router_vrid_allocations', network_id=w.spare_id, vr_id=7
    ),
}


class RevivedTest(base.TestCase):
    scenarios = [
        (f'{kind},{name}', {'kind': kind, 'case': case, 'name': name})
        for kind in base.SERVERS
        for name, case in base.cases_on(kind).items()
        if name in REVIVALS
    ]

    def test_the_statement_alone_spares_it_and_then_there_is_no_repair(self):
        self.case.plant(self.world, self.db)
        scheduled = races.Scheduled(self.cli, [self.case.check])
        REVIVALS[self.name](self.world, self.db)
        alive = snapshot.of_neutron(self.db)
        self.patch(examining, 'recheck', lambda check, cloud, found: found)
        self.assertIn(scheduled.apply(), (['gone'], ['changed']))
        self.assertEqual(alive, snapshot.of_neutron(self.db))
        self.assertEqual(['none'], [f['repair'] for f in self.blockers()])


class StepsTest(base.TestCase):
    def test_the_steps_for_ha_networks_and_static_segments_work(self):
        cloud = self.start(self.db, plugins=world.PLUGINS)
        # The race, made by hiding the first network from a second router.
        ((first,),) = self.db.sql('SELECT network_id FROM ha_router_networks')
        self.db.sql('DELETE FROM ha_router_networks')
        router_ids = [
            self.world.ha_router_id,
            cloud.create('router', ha=True)['id'],
        ]
        self.db.insert(
            'ha_router_networks', project_id=PROJECT, network_id=first
        )
        segment = {
            'provider:network_type': 'vlan',
            'provider:physical_network': 'physnet1',
        }
        network_id = cloud.create(
            'network',
            segments=[
                {**segment, 'provider:segmentation_id': n} for n in (7, 8)
            ],
        )['id']
        self.assertEqual(['none'] * 2, [f['repair'] for f in self.blockers()])

        for id in router_ids:
            cloud.update('router', id, admin_state_up=False)
            cloud.update('router', id, ha=False)
        for id in self.db.column('SELECT network_id FROM ha_router_networks'):
            self.assertEqual(204, cloud.delete('network', id))
        for id in router_ids:
            cloud.update('router', id, ha=True)
            cloud.update('router', id, admin_state_up=True)
        (found,) = self.blockers()
        (spare,) = (
            id
            for id in self.db.column('SELECT id FROM networksegments')
            if f'has segment {id}' in found['detail']
        )
        self.assertEqual(204, cloud.delete('segment', spare))

        self.assertEqual([], self.cli.findings())
        self.assertIsNotNone(cloud.show('network', network_id))
        self.assertEqual(
            [(4, 1)],
            self.db.sql(
                'SELECT COUNT(*), COUNT(DISTINCT network_id) FROM ports '
                "WHERE device_owner = 'network:router_ha_interface'"
            ),
        )

    def steps(self, pattern):
        (found,) = self.blockers()
        self.assertEqual('none', found['repair'])
        return re.search(pattern, found['detail']).groups()

    def test_the_steps_for_a_vlan_work(self):
        if 'vlan_out_of_range' not in base.cases_on(self.kind):
            self.skipTest('This release has the constraint')
        cloud = self.start(self.db, plugins=world.PLUGINS)
        provider = {
            'provider:network_type': 'vlan',
            'provider:physical_network': 'physnet1',
            'provider:segmentation_id': 4000,
        }
        network = cloud.create('network', **provider)
        port = cloud.create('port', network_id=network['id'])
        self.db.sql(
            'UPDATE ml2_vlan_allocations SET vlan_id = 4095 '
            'WHERE vlan_id = 4000; UPDATE networksegments '
            'SET segmentation_id = 4095 WHERE segmentation_id = 4000'
        )
        sql, id = self.steps(r'SQL: (.*);.* --provider-segment VLAN ([-\w]+)')
        self.db.sql(sql)
        cloud.update('network', id, **{'provider:segmentation_id': 4001})
        self.assertEqual([], self.blockers())
        self.assertIsNotNone(cloud.show('port', port['id']))
        self.upgrade_to(migrations.VLAN_RANGE)

    def test_the_steps_for_segment_ranges_work(self):
        cases.duplicate_segment_range(self.world, self.db)
        self.db.sql(
            'UPDATE network_segment_ranges SET shared = 0, project_id = %s '
            "WHERE physical_network = BINARY 'PhysNet1'",
            PROJECT,
        )
        self.db.sql(*self.steps(r'SQL: (.*);$'))
        self.assertEqual([], self.blockers())
        self.upgrade_to(migrations.UNIQUE_RANGE)

    def test_the_steps_for_ndp_proxies_name_both(self):
        """In SQL, since this release has no API for them."""
        db = self.db
        self.upgrade_to(migrations.NDP_PROXIES)
        cases.duplicate_ndp_proxy(self.world, db)
        for proxy_id, (port_id, subnet_id, network_id) in zip(
            db.column('SELECT id FROM ndp_proxies'),
            db.sql(
                'SELECT MIN(port_id), subnet_id, network_id '
                'FROM ipallocations GROUP BY subnet_id, network_id'
            ),
        ):
            db.insert(
                'ipallocations',
                port_id=port_id,
                subnet_id=subnet_id,
                network_id=network_id,
                ip_address='2001:db8::5',
            )
            db.sql(
                'UPDATE ndp_proxies SET port_id = %s WHERE id = %s',
                port_id,
                proxy_id,
            )
        *ids, router_id = self.steps(
            r'proxy delete (\S+) && .* proxy delete ([-\w]+).* '
            r'--ip-address 2001:db8::5 (\S+)$'
        )
        self.assertEqual(self.world.router_id, router_id)
        self.assertCountEqual(db.column('SELECT id FROM ndp_proxies'), ids)

    def test_the_last_of_a_projects_ha_networks_is_never_removed(self):
        cases.duplicate_ha_network(self.world, self.db)
        scheduled = races.Scheduled(self.cli, ['upgrade-duplicate-ha-network'])
        self.db.sql(
            'DELETE FROM ha_router_networks WHERE network_id != %s',
            self.world.spare_id,
        )
        self.patch(examining, 'recheck', lambda check, cloud, found: found)
        self.assertEqual(['changed'], scheduled.apply())

    def test_every_check_has_a_case_for_each_of_its_migrations(self):
        self.assertEqual(
            {
                (name, migration)
                for name, check in blocker.all_blockers().items()
                for migration in check.stops
            },
            {(case.check, case.stops) for case in cases.CASES.values()},
        )
