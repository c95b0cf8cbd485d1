"""explain marks each command that would take something from its user."""

from neutron_consistency.clients import nova as nova_client
from neutron_consistency.cmd import config
from neutron_consistency.db import engine
from neutron_consistency.explain import answer
from neutron_consistency.explain import findings
from neutron_consistency.explain import kinds
from neutron_consistency.tests.servers import nova_stand_in
from neutron_consistency.tests.unit import small_cloud

SERVER = {'device_owner': 'compute:nova', 'device_id': small_cloud.id_of('vm')}
ORPHAN = {**SERVER, 'device_owner': 'network:floatingip'}


class MarkTest(small_cloud.TestCase):
    def setUp(self):
        super().setUp()
        self.network = self.cloud.network('net')
        self.subnet = self.cloud.subnet('sub', self.network)

    def port(self, name, host_part, **row):
        address = [(self.subnet, f'10.0.0.{host_part}')]
        return self.cloud.port(name, self.network, address, **row)

    def marks(self, kind, id):
        rows = self.cli.json('explain', kind, id)
        return {r['resource_id']: r['in_use'] for r in rows if r['command']}

    def test_an_interface_with_a_server_behind_it(self):
        router = small_cloud.id_of('router')
        self.db.add('routers', id=router)
        self.db.add('router_extra_attributes', router_id=router)
        owner = 'network:router_interface'
        port = self.port('interface', 1, device_owner=owner, device_id=router)
        self.db.add(
            'routerports', router_id=router, port_id=port, port_type=owner
        )
        self.assertEqual({port: False}, self.marks('router', router))
        self.port('server', 9, **SERVER)
        self.assertEqual({port: True}, self.marks('router', router))

    def test_a_virtual_ip_that_is_down(self):
        paired, floated, idle = (self.port(f'p{n}', n) for n in (7, 8, 9))
        self.db.add('allowedaddresspairs', port_id=idle, ip_address='10.0.0.7')
        self.db.add('floatingips', id='f', fixed_port_id=floated)
        self.assertEqual(
            {paired: True, floated: True, idle: False},
            self.marks('network', self.network),
        )

    def test_an_amphoras_port_has_a_command_once_it_has_no_owner(self):
        port = self.port('octavia-lb-vrrp-1', 9, **SERVER)
        self.db.sql("UPDATE ports SET name = 'octavia-lb-vrrp-1'")
        self.assertEqual({}, self.marks('network', self.network))
        self.db.sql("UPDATE ports SET device_owner = '', device_id = ''")
        self.assertEqual({port: False}, self.marks('network', self.network))

    def test_a_router_in_an_evpn_whose_plugin_is_off(self):
        if 'evpn_l3_instances' not in str(self.db.content()):
            self.skipTest('This release has no EVPN')
        router = small_cloud.id_of('router')
        self.db.add('routers', id=router)
        self.db.add('evpn_l3_instances', router_id=router)
        (blocker,) = self.cli.json('explain', 'router', router)
        self.assertIn('service plugin evpn', blocker['detail'])

    def test_the_last_command_for_a_servers_port(self):
        said = self.cli.run('explain', 'port', self.port('p', 9, **SERVER)).out
        self.assertRegex(said, 'Delete it with:\n.* && .*  # IN USE')

    def test_another_projects_subnet_from_the_projects_pool(self):
        self.db.add('subnetpools', id='pool', project_id='b' * 32)
        self.db.sql("UPDATE subnets SET subnetpool_id = 'pool'")
        port = self.port('idle', 9)
        self.assertEqual(
            {port: True, self.subnet: True, 'pool': True},
            self.marks('project', 'b' * 32),
        )

    def test_another_projects_rule_with_the_projects_address_group(self):
        if 'address_groups' not in str(self.db.content()):
            self.skipTest('This release has no address groups')
        self.db.add('address_groups', id='group', project_id='b' * 32)
        self.db.add('networks', id='its own', project_id='b' * 32)
        self.db.add(
            'securitygrouprules',
            id='rule',
            project_id='c' * 32,
            remote_address_group_id='group',
        )
        marks = self.marks('project', 'b' * 32)
        self.assertEqual(['its own', 'rule', 'group'], list(marks))
        self.assertTrue(marks['rule'])

    def first_blocker_in_the_api(self):
        conf = config.load([f'--config-file={self.cloud.config_file}'])
        read = engine.Database(conf).read
        found = kinds.explain(
            read,
            answer.Context(conf, lambda *words: 'ours', True),
            'network',
            self.network,
            lambda *asked: findings.stored(read, *asked),
        )
        return found.items[0]

    def test_the_api_drops_a_finding_whose_port_has_changed(self):
        self.port('p', 9, **ORPHAN)
        self.cli.json('scan')
        self.assertIsNotNone(self.first_blocker_in_the_api().finding_id)
        self.db.sql('UPDATE standardattributes SET revision_number = 7')
        self.assertIsNone(self.first_blocker_in_the_api().finding_id)

    def test_an_orphan_that_nova_cannot_rule_out(self):
        port = self.port('p', 9, **ORPHAN)
        nova = self.useFixture(nova_stand_in.Nova())
        self.cli = self.with_config(nova=nova.options)
        self.assertEqual({port: False}, self.marks('network', self.network))
        nova.show = lambda id: (500, {})
        self.assertEqual({port: True}, self.marks('network', self.network))
        self.cli.json('scan')
        self.assertTrue(self.first_blocker_in_the_api().in_use)

    def test_a_few_ports_do_not_list_every_server(self):
        nova = self.useFixture(nova_stand_in.Nova())
        nova.running = [SERVER['device_id']]
        self.port('a', 8, **SERVER)
        self.port('b', 9, **SERVER)
        self.patch(nova_client.Nova, 'server_ids', self.fail)
        command = self.with_config(nova=nova.options)
        command.json('explain', 'network', self.network, codes=[0])
