"""The ports of the amphora provider."""

from neutron_consistency.tests.functional import plants
from neutron_consistency.tests.functional import races
from neutron_consistency.tests.integration.octavia import base
from neutron_consistency.tests.servers import cli
from neutron_consistency.tests.servers import octavia


class VipTest(base.TestCase):
    def test_a_refused_create_leaves_a_port_that_blocks_the_network(self):
        port = self.delete_and_undo(self.leak('amphora'))
        self.assertEqual(409, self.neutron.delete('network', self.network_id))
        step = self.explained(port['id'])
        self.assertFalse(step['in_use'])
        self.assertIn(
            f'repair --apply --wait {step["finding_id"]}', step['command']
        )
        self.cli.repair_now(step['finding_id'], codes=[0])
        self.assertEqual(204, self.neutron.delete('network', self.network_id))

    def test_a_load_balancer_in_any_state_keeps_its_port(self):
        every = [
            self.balancer('amphora') for _ in range(octavia.PAGE_SIZE + 1)
        ]
        for balancer, status in zip(every, ('ERROR', 'PENDING_DELETE')):
            self.set_status(balancer, status)
        self.assert_found()
        self.assertTrue(self.explained(every[0]['vip_port_id'])['in_use'])
        self.set_status(every[0], 'DELETED')
        self.assert_found({'id': every[0]['vip_port_id']})

    def test_a_leftover_that_a_user_supplies_after_the_scan_is_spared(self):
        # Older releases of the OVN provider label a port only by its name.
        port = self.port(name=f'ovn-lb-vip-{plants.new_id()}')
        scheduled = races.Scheduled(self.cli, ['octavia-ovn-port'])
        scheduled.steps = [
            s for s in scheduled.steps if s.finding.port_id == port['id']
        ]
        self.balancer('amphora', vip_port_id=port['id'])
        self.assertEqual(['gone'], scheduled.apply())
        self.assertIsNotNone(self.neutron.show('port', port['id']))

    def test_a_port_that_a_user_supplied_outlives_its_load_balancer(self):
        port = self.port()
        balancer = self.balancer('amphora', vip_port_id=port['id'])
        self.assertTrue(self.explained(port['id'])['in_use'])
        self.set_status(balancer, 'DELETED')
        self.assert_found()

    def test_a_members_look_alike_that_is_in_use_needs_to_be_named(self):
        id = plants.new_id()
        port = self.port(
            name=f'octavia-lb-{id}',
            device_owner='Octavia',
            device_id=f'lb-{id}',
        )
        address = port['fixed_ips'][0]['ip_address']
        self.port(allowed_address_pairs=[{'ip_address': address}])
        self.port(name=f'octavia-lb-{id}')
        self.port(
            name=f'octavia-lb-vrrp-{id}',
            device_owner='compute:nova',
            device_id=id,
        )
        [row] = self.cli.repair_now(self.scope, base.CHECKS, '--approve-all')
        self.assertEqual(
            (port['id'], 'needs-approval'), (row['port_id'], row['outcome'])
        )
        self.assertIn('It may be in use', row['detail'])


class VrrpTest(base.TestCase):
    def setUp(self):
        super().setUp()
        self.amphora_id = plants.new_id()

    def vrrp_port(self, **attributes):
        """As Octavia's worker makes it, before Nova attaches it."""
        return self.neutron.create(
            'port',
            name=f'octavia-lb-vrrp-{self.amphora_id}',
            network_id=self.network_id,
            device_owner='Octavia',
            **attributes,
        )

    def amphora(self, id, **row):
        self.octavia.db.insert(
            'amphora', id=id, status='ALLOCATED', cert_busy=False, **row
        )

    def test_it_is_left_over_once_its_amphora_is_deleted(self):
        port = self.vrrp_port()
        self.amphora(self.amphora_id)
        self.assert_found()
        self.octavia.db.sql(
            "UPDATE amphora SET status = 'DELETED' WHERE id = %s",
            self.amphora_id,
        )
        self.delete_and_undo(port)

    def test_the_next_amphora_may_have_it(self):
        self.amphora(plants.new_id(), vrrp_port_id=self.vrrp_port()['id'])
        self.assert_found()

    def test_it_stays_while_its_load_balancer_exists(self):
        balancer = self.balancer('amphora')
        self.set_status(balancer, 'ERROR')
        pair = {'ip_address': balancer['vip_address']}
        self.vrrp_port(allowed_address_pairs=[pair])
        self.assert_found()

    def test_it_is_unknown_while_a_load_balancer_is_pending(self):
        port, balancer = self.vrrp_port(), self.balancer('amphora')
        result = self.cli.run('check', self.scope, base.CHECKS)
        self.assertEqual('', result.out)
        self.assertIn(f'port {port["id"]} is left over is unknown', result.err)
        self.set_status(balancer, 'ACTIVE')
        self.assert_found(port)

    def test_a_load_balancer_that_is_pending_after_the_scan_holds_it(self):
        port = self.vrrp_port()
        scheduled = races.Scheduled(self.cli, ['octavia-amphora-port'])
        scheduled.steps = [
            s for s in scheduled.steps if s.finding.port_id == port['id']
        ]
        self.balancer('amphora')
        self.assertEqual(['waiting'], scheduled.apply())
        self.assertIsNotNone(self.neutron.show('port', port['id']))


class UnknownTest(base.TestCase):
    def assert_kept(self, command, port, cause):
        result = command.run(
            'repair',
            *('--apply', '--grace-period=0', '--approve-all'),
            *(self.scope, '--check=octavia-amphora-port'),
        )
        self.assertEqual(1, result.code, result)
        self.assertIn(cause, result.err)
        self.assertIsNotNone(self.neutron.show('port', port['id']))

    def test_an_octavia_that_is_down(self):
        port, own = self.leak('amphora'), self.port()
        with self.octavia.api_down():
            self.assert_kept(self.cli, port, 'Cannot reach Octavia')
            self.assertTrue(self.explained(own['id'])['in_use'])
            self.assertIn('Cannot reach Octavia', self.cli.run('doctor').out)
        self.assertFalse(self.explained(own['id'])['in_use'])

    def test_a_user_who_sees_only_one_project(self):
        member = self.cloud.keystone.credentials('member')
        command = cli.InProcess(self.neutron, {'consistency_neutron': member})
        self.assert_kept(command, self.leak('amphora'), 'needs the admin role')

    def test_a_catalog_without_octavia(self):
        command = cli.InProcess(self.neutron, base.NO_CATALOG)
        self.port()
        for words in (
            ('doctor',),
            ('check', self.scope, '-v'),
            ('explain', 'network', self.network_id),
        ):
            result = command.run(*words)
            self.assertNotIn('octavia', (result.out + result.err).lower())
        self.assert_kept(command, self.leak('amphora'), 'has no Octavia')
