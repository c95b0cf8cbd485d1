"""A live server's bindings on each release. The nova suite has real causes."""

from neutron_consistency.tests.functional import base
from neutron_consistency.tests.functional import plants
from neutron_consistency.tests.functional import races
from neutron_consistency.tests.functional import server_bindings
from neutron_consistency.tests.functional.server_bindings import HOST
from neutron_consistency.tests.functional.server_bindings import NOVAS_HOST
from neutron_consistency.tests.functional.server_bindings import PROFILE

HERE, THERE = plants.HOST, plants.OTHER_HOST
BOUND = [(HERE, 'ACTIVE', 'ovs')]
WRONG, INACTIVE = 'binding-wrong-host', 'binding-stale-inactive'


class TestCase(server_bindings.ServersPort, base.ReconcilerTestCase):
    def setUp(self):
        super().setUp()
        self.boot(HERE)

    def fail_binding(self):
        with self.cloud.refusing(HERE):
            self.update(**{PROFILE: {'any': 'change'}})
        self.assertEqual([(HERE, 'ACTIVE', 'binding_failed')], self.bindings())

    def profile(self):
        return self.cloud.show('port', self.port['id'])[PROFILE]


class RebindTest(TestCase):
    def test_a_port_on_another_host(self):
        profile = {'migrating_to': THERE, 'kept': 1}
        self.update(**{HOST: THERE, PROFILE: profile})
        finding = self.repair(WRONG)
        self.assertEqual(
            (BOUND, {'kept': 1}), (self.bindings(), self.profile())
        )
        self.undo(finding)
        self.assertEqual([(THERE, 'ACTIVE', 'ovs')], self.bindings())
        self.assertEqual(profile, self.profile())

    def test_a_port_on_no_host(self):
        self.update(**{HOST: ''})
        self.undo(self.repair(WRONG))

    def test_a_failed_binding(self):
        self.fail_binding()
        finding = self.repair('binding-failed')
        self.assertEqual(BOUND, self.bindings())
        result = self.cli.run('undo', finding['id'])
        self.assert_error(1, 'would only cut off its server', result)
        self.assertEqual(BOUND, self.bindings())

    def test_migrating_to(self):
        self.update(**{PROFILE: {'migrating_to': THERE}})
        finding = self.repair('binding-stale-migration')
        self.assertEqual((BOUND, {}), (self.bindings(), self.profile()))
        self.undo(finding)

    def test_an_offloaded_server_keeps_its_port(self):
        self.nova.state = server_bindings.OFFLOADED
        finding = self.repair('binding-shelved-host')
        port = self.cloud.show('port', self.port['id'])
        self.assertEqual(
            ('', self.port['device_id']), (port[HOST], port['device_id'])
        )
        self.undo(finding)
        self.assertEqual(BOUND, self.bindings())

    def test_only_an_inactive_binding(self):
        self.lose_active_binding(HERE, THERE)
        finding = self.repair(INACTIVE)
        self.assertEqual(BOUND, self.bindings())
        self.update(name='updates work')
        self.undo(finding)
        self.assertEqual([(HERE, 'INACTIVE', 'unbound')], self.bindings())

    def test_only_an_inactive_binding_on_another_host(self):
        plants.bind(self.cloud, self.port, THERE)
        path = f'ports/{self.port["id"]}/bindings/{HERE}'
        self.cloud.expect(204, 'DELETE', path)
        finding = self.repair(INACTIVE)
        self.assertEqual(BOUND, self.bindings())
        self.undo(finding)
        self.assertEqual([(THERE, 'INACTIVE', 'ovs')], self.bindings())


class NoProofTest(TestCase):
    def setUp(self):
        super().setUp()
        self.update(**{HOST: THERE})

    def test_a_server_that_is_busy_or_bare_metal(self):
        for state in (
            {'OS-EXT-STS:task_state': 'migrating'},
            {'status': 'VERIFY_RESIZE'},
            {'status': 'SHELVED'},
            {'OS-EXT-SRV-ATTR:hypervisor_hostname': plants.new_id()},
            {'tenant_id': 'another'},
            {'addresses': {}},
        ):
            self.nova.state = {NOVAS_HOST: HERE, **state}
            self.assertEqual([], self.found(), state)

    def test_an_open_migration(self):
        self.nova.migrations = ['error', 'pre-migrating']
        self.assertEqual([], self.found())

    def test_a_server_that_moves_while_we_look(self):
        answer = self.nova.answer

        def moving(path, query):
            if path == '/os-migrations':
                self.nova.state = {NOVAS_HOST: THERE}
            return answer(path, query)

        self.nova.answer = moving
        self.assertEqual([], self.found())

    def test_a_cell_that_is_down_fails_the_check(self):
        down = {'services': [{'host': HERE, 'status': 'UNKNOWN'}]}
        self.nova.services = lambda: (200, down)
        result = self.cli.run('check', f'--check={WRONG}')
        self.assert_error(1, 'A cell of Nova is down', result)

    def test_a_device_or_an_allocation_gets_the_steps(self):
        for key in ('pci_slot', 'allocation'):
            self.db.sql(
                'UPDATE ml2_port_bindings SET profile = %s',
                f'{{"{key}": "a"}}',
            )
            self.assertIn('unshelve', self.only(WRONG, 'none')['detail'])

    def test_a_host_that_cannot_bind_gets_no_port(self):
        self.cli = self.cli_with(ml2={'mechanism_drivers': 'openvswitch'})
        self.assertIn('has no L2 agent', self.only(WRONG, 'none')['detail'])
        plants.agent(self.cloud, HERE, 'Open vSwitch agent', alive=False)
        self.assertIn('is dead', self.only(WRONG, 'none')['detail'])
        self.db.sql("UPDATE agents SET heartbeat_timestamp = '2037-01-01'")
        self.assertIn('no segment', self.only(WRONG, 'none')['detail'])
        self.db.sql(
            'UPDATE agents SET configurations = %s',
            '{"tunnel_types": ["vxlan"]}',
        )
        self.only(WRONG)

    def test_approve_all_leaves_a_port_that_is_active_elsewhere(self):
        self.db.sql("UPDATE ports SET status = 'ACTIVE'")
        rows = self.cli.repair_now('--approve-all', f'--check={WRONG}')
        self.assert_outcomes(['needs-approval'], rows)
        self.assertEqual([(THERE, 'ACTIVE', 'ovs')], self.bindings())

    def test_requests_grow_with_pages_and_suspects_but_not_ports(self):
        healthy = [plants.new_id() for _ in range(4)]
        self.nova.running += healthy
        nics = [
            {'device_id': id, 'device_owner': 'compute:nova', HOST: HERE}
            for id in healthy * 3
        ]
        self.cloud.bulk(self.port['network_id'], *nics)
        self.only(WRONG)
        proof, pages, suspect = 3, 3, 3
        self.assertEqual(proof + pages + suspect, len(self.nova.requests))


class OvertakenTest(TestCase):
    def scheduled(self, check):
        # A port that is ACTIVE elsewhere would have to be named.
        self.db.sql("UPDATE ports SET status = 'DOWN'")
        return races.Scheduled(self.cli, [check])

    def test_a_migration_begins_after_the_scan(self):
        self.lose_active_binding(HERE, THERE)
        scheduled = self.scheduled(INACTIVE)
        self.nova.migrations = ['running']
        self.assertEqual(['changed'], scheduled.apply())
        self.assertEqual([(HERE, 'INACTIVE', 'unbound')], self.bindings())

    def test_the_server_moves_to_a_third_host_after_the_scan(self):
        self.update(**{HOST: THERE})
        scheduled = self.scheduled(WRONG)
        self.nova.state = {NOVAS_HOST: 'node-any-c'}
        self.assertEqual(['changed'], scheduled.apply())
        self.assertEqual([(THERE, 'ACTIVE', 'ovs')], self.bindings())

    def test_nova_binds_the_port_at_the_last_moment(self):
        self.update(**{HOST: THERE})
        scheduled = self.scheduled(WRONG)
        update = scheduled.api.update

        def overtaken(*arguments):
            self.update(**{HOST: 'node-any-c'})
            return update(*arguments)

        self.patch(scheduled.api, 'update', overtaken)
        self.assertEqual(['changed'], scheduled.apply())
        self.assertEqual([('node-any-c', 'ACTIVE', 'ovs')], self.bindings())

    def test_a_rebind_that_fails_is_taken_back(self):
        self.update(**{HOST: THERE})
        scheduled = self.scheduled(WRONG)
        with self.cloud.refusing(HERE):
            self.assertEqual(['failed'], scheduled.apply())
        self.assertEqual([(THERE, 'ACTIVE', 'ovs')], self.bindings())

    def test_a_rebind_that_cannot_be_taken_back_says_what_it_left(self):
        self.update(**{HOST: THERE})
        finding = self.only(WRONG)
        with self.cloud.refusing(HERE), self.cloud.refusing(THERE):
            (row,) = self.cli.repair_now(finding['id'], codes=[1])
        self.assertIn('was "ovs", is "binding_failed"', row['note'])

    def test_an_activation_that_cannot_bind_fails_and_has_an_undo(self):
        self.lose_active_binding(HERE, THERE)
        finding = self.only(INACTIVE)
        with self.cloud.refusing(HERE):
            rows = self.cli.repair_now(finding['id'], codes=[1])
        self.assert_outcomes(['failed'], rows)
        self.only('binding-failed')
        self.undo(finding)

    def test_no_undo_takes_a_port_from_where_it_has_moved_since(self):
        self.update(**{HOST: THERE})
        finding = self.repair(WRONG)
        self.update(**{HOST: 'node-any-c'})
        self.assert_error(1, 'by now', self.cli.run('undo', finding['id']))
        self.assertEqual([('node-any-c', 'ACTIVE', 'ovs')], self.bindings())

    def test_no_undo_of_an_activation_during_a_migration(self):
        self.lose_active_binding(HERE, THERE)
        finding = self.repair(INACTIVE)
        plants.bind(self.cloud, self.port, THERE)
        self.assert_error(1, 'by now', self.cli.run('undo', finding['id']))
        self.assertIn(BOUND[0], self.bindings())
