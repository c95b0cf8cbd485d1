"""A live server's bindings under OVN, whose own driver binds the ports."""

import testtools

from neutron_consistency.compat import ovn_rows
from neutron_consistency.tests.functional import server_bindings
from neutron_consistency.tests.functional.server_bindings import HOST
from neutron_consistency.tests.functional.server_bindings import PROFILE
from neutron_consistency.tests.integration.ovn import clouds
from neutron_consistency.tests.servers import northbound
from neutron_consistency.tests.servers import process

HERE, THERE = 'compute-1', 'compute-2'
BOUND = [(HERE, 'ACTIVE', 'ovs')]


class ServerBindingTest(server_bindings.ServersPort, testtools.TestCase):
    def setUp(self):
        super().setUp()
        self.cloud = clouds.guarded()
        self.ovn = northbound.Tools(self.cloud.ovn)
        for host in (HERE, THERE):
            self.add_chassis(host)
        self.boot(HERE)
        self.assertEqual(BOUND, self.bindings())

    def add_chassis(self, host):
        self.ovn.add_chassis(host, is_gateway=False)
        self.addCleanup(self.remove_chassis, host)
        id = self.ovn.sb('get', 'Chassis', host, '_uuid')
        self.ovn.sb(
            'create', 'Chassis_Private', f'name={host}', f'chassis={id}'
        )
        self.beat(host)
        path = f'agents?host={host}'
        process.wait_until(
            lambda: any(
                agent['alive']
                for agent in self.cloud.expect(200, 'GET', path)['agents']
            ),
            'Neutron to see the chassis',
        )

    def beat(self, host):
        """As far ahead as if an ovn-controller answered each ping."""
        for table in ('Chassis', 'Chassis_Private'):
            self.ovn.sb('set', table, host, 'nb_cfg=1000000')

    def remove_chassis(self, host):
        for table in ('Chassis_Private', 'Chassis'):
            command = 'destroy', table, host
            if table == 'Chassis':
                command = 'chassis-del', host
            self.ovn.sb('--if-exists', *command)

    def in_ovn(self, column='options:requested-chassis'):
        row = 'Logical_Switch_Port', self.port['id']
        return self.ovn.nb('--if-exists', 'get', *row, column).strip('"')

    def test_ovn_hears_of_a_rebind_and_of_its_undo(self):
        self.update(**{HOST: THERE})
        finding = self.repair('binding-wrong-host')
        self.assertEqual((BOUND, HERE), (self.bindings(), self.in_ovn()))
        self.undo(finding)
        self.assertEqual(THERE, self.in_ovn())

    def test_ovn_hears_of_an_activation(self):
        self.lose_active_binding(HERE, THERE)
        self.repair('binding-stale-inactive')
        self.assertEqual((BOUND, HERE), (self.bindings(), self.in_ovn()))

    def test_ovn_expects_one_chassis_after_migrating_to_is_cleared(self):
        self.update(**{PROFILE: {'migrating_to': THERE}})
        self.repair('binding-stale-migration')
        self.assertEqual((BOUND, HERE), (self.bindings(), self.in_ovn()))

    def test_a_failed_binding_waits_for_its_chassis(self):
        self.nova.state = {server_bindings.NOVAS_HOST: 'compute-3'}
        self.update(**{HOST: 'compute-3'})
        self.cli = self.cli_with(ml2={'mechanism_drivers': 'ovn'})
        self.assertIn(
            'no chassis', self.only('binding-failed', 'none')['detail']
        )
        self.add_chassis('compute-3')
        self.repair('binding-failed')
        self.assertEqual([('compute-3', 'ACTIVE', 'ovs')], self.bindings())

    def test_a_neighbours_pair_turns_the_port_virtual(self):
        network_id = self.port['network_id']
        check = '--check=port-turns-virtual', f'--network={network_id}'
        # A virtual IP is healthy, whatever labels a member gives it.
        labels = {key: self.port[key] for key in ('device_id', 'device_owner')}
        vip = self.cloud.create('port', network_id=network_id, **labels)
        pairs = [
            {'ip_address': port['fixed_ips'][0]['ip_address']}
            for port in (vip, self.port)
        ]
        neighbour = self.cloud.create(
            'port', network_id=network_id, allowed_address_pairs=pairs
        )
        before = self.cli.findings(*check)
        self.update(name='any update')
        turns = self.in_ovn('type') == 'virtual'
        self.assertEqual(turns, ovn_rows.makes_servers_ports_virtual())
        after = self.cli.findings(*check)
        for found in (before, after):
            self.assertEqual(
                [self.port['id']] * turns, [each['port_id'] for each in found]
            )
        steps = self.cli.json(
            'diagnose', 'port', self.port['id'], codes=(0, 3)
        )
        [step] = (each for each in steps if each['step'] == 'port')
        self.assertEqual(
            (turns, turns),
            (step['state'] == 'broken', neighbour['id'] in step['detail']),
            step,
        )

        self.cloud.update('port', neighbour['id'], allowed_address_pairs=[])
        self.assertEqual([], self.cli.findings(*check))
        self.update(name='the next update')
        self.assertEqual('', self.in_ovn('type'))
