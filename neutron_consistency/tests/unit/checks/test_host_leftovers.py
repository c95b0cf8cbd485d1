"""What a removed host or trunk leaves, and the healthy states like it."""

import uuid

from neutron_consistency.checks.segments import hosts
from neutron_consistency.tests.unit import one_check
from neutron_consistency.tests.unit.small_cloud import LONG_AGO
from neutron_consistency.tests.unit.small_cloud import id_of


class DhcpOrphanTest(one_check.TestCase):
    check = 'dhcp-orphan-port'

    def port(self, device_id, **row):
        labels = {'device_owner': 'network:dhcp', 'device_id': device_id}
        return self.cloud.port(device_id, self.network, **labels, **row)

    def device_id(self, host):
        return f'dhcp{uuid.uuid5(uuid.NAMESPACE_DNS, host)}-{self.network}'

    def schedule(self, host, **row):
        self.db.add(
            'networkdhcpagentbindings',
            network_id=self.network,
            dhcp_agent_id=self.cloud.agent(host, host, **row),
        )

    def test_a_dead_or_disabled_agent_keeps_its_ports(self):
        self.schedule(
            'a.example', heartbeat_timestamp=LONG_AGO, admin_state_up=0
        )
        self.port(self.device_id('a'))
        self.port(self.device_id('a') + '-204')
        self.assertEqual([], self.found())

    def test_an_agent_whose_name_changed_in_case_keeps_its_port(self):
        self.schedule('Net1')
        self.port(self.device_id('net1'), host='net1')
        self.assertEqual([], self.found())

    def test_ports_that_are_no_agents(self):
        for id in (
            '',
            'reserved_dhcp_port',
            f'ovnmeta-{self.network}',
            'dhcp',
        ):
            self.port(id)
        self.assertEqual([], self.found())

    def test_a_stranded_port_is_one_finding_only(self):
        self.port(self.device_id('gone'))
        self.db.sql('UPDATE subnets SET enable_dhcp = 0')
        checks = [finding['check'] for finding in self.cli.findings()]
        self.assertEqual(['dhcp-stranded-port'], checks)

    def test_it_names_the_host_and_says_when_no_agent_is_left(self):
        self.cloud.agent('unscheduled', 'net2')
        self.port(self.device_id('net2'), host='net2')
        self.assertIn('has no DHCP agent now', self.found()[0]['detail'])
        self.schedule('net1')
        (finding,) = self.found()
        self.assertIn('an agent on net2', finding['detail'])
        self.assertNotIn('has no DHCP agent now', finding['detail'])

    def test_another_core_plugin_may_schedule_nothing(self):
        self.port(self.device_id('edge'))
        self.assert_skipped('not ml2', DEFAULT={'core_plugin': 'vendor'})


class TrunkTest(one_check.TestCase):
    check = 'port-missing-trunk'

    def port(self, name, **row):
        return self.cloud.port(
            name, self.network, device_owner='trunk:subport', **row
        )

    def test_a_subport_and_a_parent_that_once_was_one(self):
        self.db.add('trunks', id='trunk', port_id=self.port('parent'))
        self.db.add('subports', trunk_id='trunk', port_id=self.port('child'))
        self.assertEqual([], self.found())

    def test_only_a_trunks_id_is_no_sign_of_a_server(self):
        self.db.add('trunks', id='trunk', port_id=self.port('parent'))
        self.port('left', device_id='trunk')
        self.port('labelled', device_id=id_of('server'))
        self.port('blanked', status='ACTIVE', host='node')
        unbound = [f for f in self.found() if 'unbinds it' in f['detail']]
        self.assertEqual([id_of('left')], [f['port_id'] for f in unbound])

    def test_another_plugin_may_keep_its_trunks_elsewhere(self):
        self.port('child')
        self.assert_skipped('has no trunk', DEFAULT={'service_plugins': 'x'})


class HostTests:
    def test_any_agent_in_any_case_keeps_the_rows(self):
        self.add('cmp1')
        self.cloud.agent('a', 'CMP1', 'L3 agent', heartbeat_timestamp=LONG_AGO)
        self.assertEqual([], self.found())

    def test_without_agent_rows_it_cannot_be_told(self):
        self.add('chassis')
        for drivers, reason in (
            ('ovn', 'cannot be told'),
            ('openvswitch,vendor', 'cannot be told'),
            ('', 'add ml2_conf.ini'),
        ):
            self.assert_skipped(reason, ml2={'mechanism_drivers': drivers})

    def test_a_users_port_on_the_host_leaves_only_advice(self):
        self.add('cmp1')
        self.cloud.port(
            'a',
            self.network,
            host='cmp1',
            device_owner='network:x',
            project_id='',
        )
        self.assertEqual(['approval'], [f['repair'] for f in self.found()])
        self.cloud.port(
            'b', self.network, host='Cmp1', device_owner='network:x'
        )
        self.assertEqual(['none'], [f['repair'] for f in self.found()])

    def test_undo_serves_an_agent_that_came_back_without_its_rows(self):
        self.add('cmp1')
        finding_id = self.repair()
        self.cloud.agent('back', 'cmp1')
        self.assertEqual(0, self.cli.run('undo', finding_id).code)
        self.db.sql('DELETE FROM agents')
        self.assertEqual([finding_id], [f['id'] for f in self.found()])

    def test_undo_is_refused_once_the_host_has_new_rows(self):
        self.add('cmp1')
        finding_id = self.repair()
        self.add('cmp1')
        self.assert_undo_refused('new', finding_id)


class MappingTest(HostTests, one_check.TestCase):
    check = 'host-stale-segment-mapping'

    def add(self, host, segments='ab'):
        for id in segments:
            if not self.db.sql(
                'SELECT 1 FROM networksegments WHERE id = %s', id
            ):
                self.db.add('networksegments', id=id, network_id=self.network)
            self.db.add('segmenthostmappings', segment_id=id, host=host)

    def mappings(self):
        query = (
            'SELECT host, segment_id FROM segmenthostmappings ORDER BY 1, 2'
        )
        return self.db.sql(query)

    def test_a_host_is_one_finding_and_undo_skips_a_deleted_segment(self):
        self.patch(hosts, '_ROWS_PER_PAGE', 1)
        self.patch(hosts, '_MAPPINGS_PER_AGENT', 1)
        self.add('gone')
        self.add('alive', 'a')
        self.cloud.agent('agent', 'alive')
        finding_id = self.repair()
        self.assertEqual([('alive', 'a')], self.mappings())
        self.db.sql("DELETE FROM networksegments WHERE id = 'b'")
        self.assertIn('1 of its 2', self.cli.run('undo', finding_id).out)
        self.assertEqual([('alive', 'a'), ('gone', 'a')], self.mappings())


class EndpointTest(HostTests, one_check.TestCase):
    check = 'host-stale-tunnel-endpoint'

    def add(self, host):
        self.db.add('ml2_geneve_endpoints', host=host, ip_address='192.0.2.7')

    def test_an_endpoint_that_names_no_host(self):
        self.add(None)
        self.assertEqual([], self.found())

    def test_a_renamed_hosts_agent_keeps_its_endpoint(self):
        self.add('old')
        self.cloud.agent('odd', 'odd', configurations='[')
        tunnels = '{"tunneling_ip": "192.0.2.7"}'
        self.cloud.agent('new', 'new', configurations=tunnels)
        self.assertEqual([], self.found())

    def test_undo_is_refused_once_the_address_is_anothers(self):
        self.add('gone')
        finding_id = self.repair()
        self.add('successor')
        self.assert_undo_refused('has a new geneve endpoint', finding_id)
