"""The port's step shows what Nova says of the port's server."""

from neutron_consistency.tests.servers import nova_stand_in
from neutron_consistency.tests.unit import small_cloud

SERVER, GUESS = small_cloud.id_of('server'), 'may be stopped'


class ServerTest(small_cloud.TestCase):
    def setUp(self):
        super().setUp()
        network = self.cloud.network('net')
        address = self.cloud.subnet('sub', network), '10.0.0.5'
        self.db.add(
            'networksegments', network_id=network, network_type='local'
        )
        self.cloud.agent('l2', 'node', 'Open vSwitch agent')
        self.port = self.cloud.port(
            *('nic', network, [address], 'node'),
            device_owner='compute:nova',
            device_id=SERVER,
        )
        self.nova = self.useFixture(nova_stand_in.Nova())
        self.nova.running, self.nova.macs = (
            [SERVER],
            [small_cloud.mac_of('nic')],
        )
        self.nova.project_id = small_cloud.PROJECT

    def step(self, command=None):
        command = command or self.with_config(nova=self.nova.options)
        steps = command.json('diagnose', 'port', self.port, codes=(0, 1, 3))
        return next(each for each in steps if each['step'] == 'port')

    def assert_step(self, state, words):
        step = self.step()
        self.assertEqual(state, step['state'], step)
        self.assertIn(words, step['detail'])
        self.assertNotIn(GUESS, step['detail'])
        self.assertNotIn('attached to no server', step['detail'])
        return step

    def test_only_without_nova_is_there_a_guess(self):
        self.assertIn(GUESS, self.step(self.cli)['detail'])
        self.assert_step('unknown', 'as ACTIVE')
        self.nova.state = {'status': 'SHUTOFF'}
        self.assert_step('broken', 'as SHUTOFF')

    def test_a_stopped_server_that_the_port_only_names(self):
        self.nova.state, self.nova.macs = {'status': 'SHUTOFF'}, []
        self.assert_step('unknown', 'does not show it as a NIC')

    def test_a_nova_that_fails(self):
        self.nova.answer = lambda path, query: (500, {})
        self.assert_step('unknown', 'Nova answered 500')

    def test_only_an_inactive_binding(self):
        self.db.sql("UPDATE ml2_port_bindings SET status = 'INACTIVE'")
        step = self.assert_step('broken', 'binding-stale-inactive')
        self.assertIn('repair --apply', step['command'])

    def test_a_migrations_inactive_binding_is_no_fault(self):
        self.db.sql("UPDATE ports SET status = 'ACTIVE'")
        self.cloud.bind(self.port, 'target', 'INACTIVE')
        self.nova.migrations = ['running']
        self.assert_step('ok', 'It is bound to node')

    def test_another_host(self):
        self.db.sql("UPDATE ml2_port_bindings SET host = 'other'")
        step = self.assert_step('broken', 'binding-wrong-host')
        self.assertIn('repair --apply', step['command'])

    def test_migrating_to(self):
        profile = '{"migrating_to": "other"}'
        self.db.sql('UPDATE ml2_port_bindings SET profile = %s', profile)
        self.assert_step('unknown', 'binding-stale-migration')

    def test_no_command_binds_a_port_with_a_pci_address(self):
        self.db.sql(
            "UPDATE ml2_port_bindings SET vif_type = 'binding_failed', "
            'profile = %s',
            '{"pci_slot": "0000:01:00.1"}',
        )
        self.assertIsNone(self.assert_step('broken', 'unshelve')['command'])
