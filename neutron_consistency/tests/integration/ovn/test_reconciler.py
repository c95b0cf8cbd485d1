import uuid

import testtools

from neutron_consistency.tests.integration.ovn import clouds
from neutron_consistency.tests.servers import cli
from neutron_consistency.tests.servers import process
from neutron_consistency.tests.servers.neutron import ip


class ReconcilerTest(testtools.TestCase):
    def setUp(self):
        super().setUp()
        self.cloud = clouds.guarded()
        self.cli = cli.Cli(self.cloud)

    def test_a_healthy_cloud_has_no_finding(self):
        cloud = self.cloud
        public = cloud.create('network', **{'router:external': True})['id']
        cloud.subnet(public, '203.0.113.0/24', enable_dhcp=False)
        private, subnet = cloud.network()
        router = cloud.create(
            'router', external_gateway_info={'network_id': public}
        )
        path = f'routers/{router["id"]}/add_router_interface'
        cloud.expect(200, 'PUT', path, {'subnet_id': subnet})
        port = cloud.create('port', network_id=private)
        for port_id in port['id'], None:
            cloud.create(
                'floatingip', floating_network_id=public, port_id=port_id
            )
        # Like a stranded DHCP port, this one has no address.
        self.assertEqual([], cloud.metadata_port(public)['fixed_ips'])

        self.assertEqual([], self.cli.findings())

    def orphan(self, network, device_owner, device_id, **attributes):
        """Return the id of a port that has reached OVN."""
        # Like Neutron's own ports, or the port gate would stop its repair.
        port = self.cloud.create(
            'port',
            network_id=network,
            port_security_enabled=False,
            **attributes,
        )
        self.cloud.db.sql(
            'UPDATE ports SET device_owner = %s, device_id = %s WHERE id = %s',
            device_owner,
            device_id,
            port['id'],
        )
        self.assertIn(port['id'], self.cloud.ovn.switch_ports(network))
        return port['id']

    def assert_gone(self, network, port_id):
        self.assertIsNone(self.cloud.show('port', port_id))
        self.assertEqual(
            {self.cloud.metadata_port(network)['id']},
            self.cloud.ovn.switch_ports(network),
        )
        self.assertNotIn(port_id, self.cloud.ovn.port_bindings())

    def test_a_repair_by_the_command_reaches_ovn(self):
        network = self.cloud.create('network')['id']
        port_id = self.orphan(network, 'network:dhcp', f'dhcp{uuid.uuid4()}')
        (row,) = self.cli.repair_now('--network', network)
        self.assertEqual('repaired', row['outcome'])
        self.assert_gone(network, port_id)

    def test_the_workers_repairs_reach_ovn_and_it_keeps_ticking(self):
        self.cloud.run_periodic_workers()
        network, _ = self.cloud.network()
        for _ in range(2):
            router_id = str(uuid.uuid4())
            port_id = self.orphan(
                network,
                'network:router_interface',
                router_id,
                **ip('10.0.0.1'),
            )
            self.wait_for_repair(port_id)
            self.assert_gone(network, port_id)

    def wait_for_repair(self, port_id):
        def is_journalled():
            entries = self.cli.json('history')
            return (port_id, 'done') in [
                (entry['port_id'], entry['outcome']) for entry in entries
            ]

        process.wait_until(is_journalled, "the worker's repair", pause=2)
