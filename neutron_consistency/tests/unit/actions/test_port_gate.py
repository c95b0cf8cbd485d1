"""Which ports may be changed unattended, whatever their label says."""

import testscenarios

from neutron_consistency.tests.servers import nova_stand_in
from neutron_consistency.tests.unit import small_cloud
from neutron_consistency.tests.unit.small_cloud import id_of

load_tests = testscenarios.load_tests_apply_scenarios

CHECKS = (
    '--check=port-missing-router,port-missing-floatingip,dhcp-stranded-port'
)
PORT, DEVICE = id_of('port'), id_of('device')
INTERFACE = {
    'device_owner': 'network:router_interface',
    'device_id': DEVICE,
    'address': '10.0.0.1',
}
FLOATING = {
    **INTERFACE,
    'device_owner': 'network:floatingip',
    'project_id': '',
}
GATEWAY = {**FLOATING, 'device_owner': 'network:router_gateway'}
DHCP = {'device_owner': 'network:dhcp', 'device_id': 'reserved_dhcp_port'}
LABEL, HOST = 'a member can write', 'bound to a host'
L3 = {'id': 'l3', 'host': 'a', 'agent_type': 'L3 agent'}

# The port, other rows, and the words of its finding if it needs approval.
CASES = {
    "a router's own interface": (INTERFACE, {}, None),
    'the same under OVN': ({**INTERFACE, 'status': 'ACTIVE'}, {}, None),
    "the same on its agent's host": (
        {**INTERFACE, 'status': 'ACTIVE', 'host': 'a'},
        {'agents': {**L3, 'configurations': '{"agent_mode": "dvr_snat"}'}},
        None,
    ),
    'a gateway on a chassis': ({**GATEWAY, 'host': 'a'}, {}, None),
    "a floating IP's own port": (FLOATING, {}, None),
    "a DHCP agent's own port": (
        {**DHCP, 'status': 'ACTIVE', 'host': 'a'},
        {'agents': {**L3, 'agent_type': 'DHCP agent'}},
        None,
    ),
    'bound to a compute host': ({**INTERFACE, 'host': 'a'}, {}, HOST),
    'bound to a DVR compute host': (
        {**INTERFACE, 'host': 'a'},
        {'agents': {**L3, 'configurations': '{"agent_mode": "dvr"}'}},
        HOST,
    ),
    'a bound floating IP': ({**FLOATING, 'host': 'a'}, {'agents': L3}, HOST),
    'DHCP with no agent there': ({**DHCP, 'host': 'a'}, {'agents': L3}, HOST),
    'an ACTIVE floating IP': ({**FLOATING, 'status': 'ACTIVE'}, {}, 'ACTIVE'),
    'not the gateway address': (
        {**INTERFACE, 'address': '10.0.0.9'},
        {},
        LABEL,
    ),
    'a floating IP of Neutron 16': (
        {**FLOATING, 'project_id': 'p', 'status': 'N/A'},
        {'externalnetworks': {'network_id': small_cloud.id_of('network')}},
        None,
    ),
    "a project's floating IP": ({**FLOATING, 'project_id': 'p'}, {}, LABEL),
    "a project's gateway": ({**GATEWAY, 'project_id': 'p'}, {}, LABEL),
    'a security group': (
        INTERFACE,
        {'securitygroupportbindings': {'port_id': PORT}},
        LABEL,
    ),
    'port security': (
        DHCP,
        {
            'portsecuritybindings': {
                'port_id': PORT,
                'port_security_enabled': 1,
            }
        },
        LABEL,
    ),
    'our record': (
        INTERFACE,
        {'consistency_port_events': {'port_id': PORT}},
        'port history',
    ),
    "a trunk's parent": (INTERFACE, {'trunks': {'port_id': PORT}}, 'trunk'),
    'a subport': (DHCP, {'subports': {'port_id': PORT}}, 'trunk'),
    'a floating IP': (
        INTERFACE,
        {'floatingips': {'fixed_port_id': PORT}},
        'does not bring back its floating IP',
    ),
    'a port forwarding': (
        INTERFACE,
        {'portforwardings': {'internal_neutron_port_id': PORT}},
        'does not bring back its port forwardings',
    ),
}


class GateTestCase(small_cloud.TestCase):
    def plant(self, address=None, **port):
        network = self.cloud.network('network')
        subnet = self.cloud.subnet('subnet', network)
        addresses = [(subnet, address)] if address else []
        self.cloud.port('port', network, addresses, **port)

    def assert_class(self, words, command=None):
        (finding,) = (command or self.cli).findings(CHECKS)
        self.assertEqual('approval' if words else 'safe', finding['repair'])
        self.assertIn(words or 'under a new id', finding['detail'])


class StateTest(GateTestCase):
    scenarios = [(name, {'case': case}) for name, case in CASES.items()]

    def test_its_class_and_the_sign_that_is_named(self):
        port, rows, words = self.case
        self.plant(**port)
        for table, row in rows.items():
            self.db.add(table, **row)
        self.assert_class(words)


class AddressPairTest(GateTestCase):
    def test_only_a_pair_in_the_same_network_is_a_sign(self):
        self.plant(**INTERFACE)
        self.cloud.network('elsewhere')
        for name, words in (('elsewhere', None), ('network', 'address pair')):
            port = self.cloud.port(f'in {name}', small_cloud.id_of(name), [])
            address = INTERFACE['address']
            self.db.add(
                'allowedaddresspairs', port_id=port, ip_address=address
            )
            self.assert_class(words)

    def test_a_pair_may_name_the_address_as_a_prefix(self):
        self.plant(**INTERFACE)
        port = self.cloud.port('user', small_cloud.id_of('network'), [])
        prefix = f'{INTERFACE["address"]}/32'
        self.db.add('allowedaddresspairs', port_id=port, ip_address=prefix)
        self.assert_class('address pair')


class NovaTest(GateTestCase):
    def setUp(self):
        super().setUp()
        self.nova = self.useFixture(nova_stand_in.Nova())
        self.cli = self.with_config(nova=self.nova.options)

    def test_a_server_that_nova_knows(self):
        self.plant(**INTERFACE)
        self.assert_class(None)
        self.nova.running = [DEVICE]
        self.assert_class('Nova knows a server')

    def test_a_nova_that_cannot_answer(self):
        self.plant(**INTERFACE)
        self.nova.show = lambda id: (500, {})
        self.assert_class('Nova could not say')

    def test_a_nova_that_we_may_not_ask(self):
        self.plant(**INTERFACE)
        self.nova.page = lambda marker, limit: nova_stand_in.FORBIDDEN
        self.assert_class('Nova could not say')

    def test_approve_all_leaves_out_a_port_that_may_be_a_nic(self):
        self.plant(device_id=DEVICE)
        claim = {'device_owner': 'compute:nova', 'device_id': DEVICE}
        self.cloud.port('nic', id_of('network'), [], **claim)
        self.nova.running = [DEVICE]
        self.nova.project_id = small_cloud.PROJECT
        result = self.cli.run(
            'repair', '--check=port-abandoned-create', '--approve-all'
        )
        self.assertIn('Warning: ', result.out)
        self.assert_error(3, 'leaves out 1 finding', result)

    def test_a_migrating_port_that_names_another_server(self):
        self.plant(device_owner='compute:nova', device_id=DEVICE, host='node')
        self.cloud.bind(PORT, 'target', 'INACTIVE')
        self.nova.running = [DEVICE]
        self.assertEqual('approval', self.cli.findings()[0]['repair'])
        self.nova.macs = [small_cloud.mac_of('port')]
        self.assertEqual('safe', self.cli.findings()[0]['repair'])

    def test_a_server_that_was_deleted_before_it_had_a_host(self):
        self.plant(device_owner='compute:nova', device_id=DEVICE)
        server = {'status': 'DELETED', 'OS-EXT-STS:vm_state': 'building'}
        self.nova.deleted_list = lambda id: (
            200,
            {'servers': [{'id': id, **server}]},
        )
        self.assertEqual(
            'port-deleted-server', self.cli.findings()[0]['check']
        )

    def test_a_live_port_that_a_member_points_at_a_deleted_server(self):
        self.plant(device_owner='compute:nova', device_id=DEVICE, host='node')
        self.nova.deleted_list = lambda id: (
            200,
            {'servers': [{'id': id, 'status': 'DELETED'}]},
        )
        for id, kind, server in (
            (1, 'born', 'alive'),
            (2, 'supplied', DEVICE),
        ):
            self.db.add(
                'consistency_port_events',
                id=id,
                port_id=PORT,
                kind=kind,
                device_id=server,
                by_nova=kind == 'born',
                created_at=f'2020-01-0{id} 00:00:00.000000',
            )
        (finding,) = self.cli.findings('--check=port-deleted-server')
        self.assertIn('another server was given it', finding['detail'])

        self.db.sql('UPDATE consistency_port_events SET by_nova = 1')
        (finding,) = self.cli.findings('--check=port-deleted-server')
        self.assertEqual('safe', finding['repair'])

    def test_an_approval_does_not_hold_while_nova_cannot_answer(self):
        self.plant(**{**INTERFACE, 'address': '10.0.0.9'})
        self.cli.json('repair', '--apply', CHECKS)
        self.db.sql("UPDATE consistency_findings SET state = 'approved'")
        self.assertEqual('approved', self.cli.findings(CHECKS)[0]['state'])
        self.nova.show = lambda id: (500, {})
        self.assertEqual('new', self.cli.findings(CHECKS)[0]['state'])

    def test_a_record_with_nothing_of_novas_is_pointed_out(self):
        self.assertNotIn('nova_users', self.cli.run('check').err)
        self.db.add('consistency_port_events', id='1', host='node', by_nova=0)
        self.assert_error(
            0, 'Set [consistency] nova_users', self.cli.run('check')
        )
        self.db.add('consistency_port_events', id='2', by_nova=1)
        self.assertNotIn('nova_users', self.cli.run('check').err)


class ExplainTest(GateTestCase):
    def test_the_delete_of_a_stopped_servers_port_is_marked(self):
        self.plant(**{**FLOATING, 'host': 'a'})
        for kind, name in (('network', 'network'), ('host', 'a')):
            rows = self.cli.json('explain', kind, name)
            (row,) = (row for row in rows if row['role'] == 'blocker')
            self.assertTrue(row['in_use'], row)


class ApprovalTest(GateTestCase):
    def test_a_new_sign_of_life_ends_an_approval(self):
        self.plant(**{**INTERFACE, 'host': 'a'})
        self.cli.json('scan')
        self.db.sql("UPDATE consistency_findings SET state = 'approved'")
        self.assertEqual('approved', self.cli.findings(CHECKS)[0]['state'])
        self.db.add('floatingips', fixed_port_id=PORT)
        self.assertEqual('new', self.cli.findings(CHECKS)[0]['state'])

    def test_approve_all_leaves_out_a_port_that_may_be_in_use(self):
        self.plant(**{**INTERFACE, 'host': 'a'})
        everything = ('repair', CHECKS, '--approve-all')
        result = self.cli.run(*everything, '-f', 'json')
        self.assert_error(3, 'leaves out 1 finding', result)
        self.assert_outcomes(['needs-approval'], result.json)
        named = self.cli.json('repair', result.json[0]['id'])
        self.assert_outcomes(['waiting'], named)
        plan = self.cloud.dir / 'plan.json'
        self.cli.run(*everything, '--save-plan', plan)
        self.assertIn('may be in use', plan.read_text())

    def test_an_external_dns_record_is_named_before_the_repair(self):
        self.plant(**INTERFACE)
        self.db.add('portdnses', port_id=PORT, current_dns_name='www')
        self.assertIn('DNS record', self.cli.findings(CHECKS)[0]['detail'])
