"""What an answer says, beyond commands that work."""

from unittest import mock

import sqlalchemy as sa

from neutron_consistency.explain import inventory
from neutron_consistency.tests.functional import faults
from neutron_consistency.tests.functional import plants
from neutron_consistency.tests.functional import plants_leftovers
from neutron_consistency.tests.functional import test_explain
from neutron_consistency.tests.integration.explain import sites
from neutron_consistency.tests.servers import cli
from neutron_consistency.tests.servers.neutron import PROJECT
from neutron_consistency.tests.servers.neutron import ip

OTHER = 'b' * 32


class TestCase(test_explain.ExplainTestCase):
    def the_cloud(self):
        return sites.guarded().cloud


class BlockerTest(TestCase):
    def test_a_router_that_has_ports_and_lists_none(self):
        router_id, port_id = self.interface()
        self.db.sql("UPDATE ports SET device_id = '', device_owner = ''")
        path = f'ports?device_id={router_id}'
        self.assertEqual([], self.cloud.expect(200, 'GET', path)['ports'])
        (blocker,) = self.assert_neutron_agrees('router', router_id)
        self.assertEqual(
            f'openstack router remove port {router_id} {port_id}',
            blocker['command'],
        )

    def test_a_subnet_that_ipam_has_lost(self):
        _, subnet_id = self.cloud.network()
        self.db.sql('DELETE FROM ipamsubnets')
        (blocker,) = self.assert_neutron_agrees('subnet', subnet_id)
        (finding,) = self.cli.findings()
        self.assertEqual(finding['id'], blocker['finding_id'])

    def test_a_finding_goes_by_our_repair_until_it_is_dismissed(self):
        port_id = plants.port_missing_router(self.cloud).fields['port_id']
        network_id = self.cloud.show('port', port_id)['network_id']
        (finding,) = self.cli.json('scan')
        (blocker,) = self.cli.json(
            'explain', 'network', network_id, codes=[3]
        )[:1]
        self.assertEqual(finding['id'], blocker['finding_id'])

        self.cli.run('dismiss', finding['id'], '--reason=a lab port')
        (dismissed,) = self.items('network', network_id)
        self.assertIn('a lab port', dismissed['detail'])
        self.assertNotIn('repair', dismissed['command'])

        self.db.sql('DELETE FROM consistency_findings')
        self.run_ours(blocker['command'])
        self.assertEqual([], self.assert_neutron_agrees('network', network_id))

    def test_a_finding_about_a_binding_leaves_its_port_in_use(self):
        planted = plants.binding_stale_inactive(self.cloud).fields
        (first,) = self.items('network', planted['network_id'])
        self.assertTrue(first['finding_id'] and first['in_use'], first)
        self.assertIn('openstack server remove port', first['command'])

    def test_a_services_port_is_freed_through_that_service(self):
        network_id = self.cloud.create('network')['id']
        device = plants.new_id()
        for owner, device_id, command in (
            ('compute:az1', device, f'server remove port {device}'),
            ('Octavia', f'lb-{device}', 'loadbalancer delete'),
            ('manila:share', device, f'share server delete --wait {device}'),
        ):
            port = self.port(
                network_id, device_owner=owner, device_id=device_id
            )
            first = self.items('network', network_id)[0]
            self.assertIn(f'openstack {command}', first['command'])
            self.assertIn('in use', first['detail'])
            self.cloud.delete('port', port['id'])

    def test_what_a_member_wrote_is_in_no_command_and_drives_no_terminal(self):
        network_id = self.cloud.create('network')['id']
        bait = '$(reboot)\x1b[2J\nreboot'
        port = self.port(network_id, device_owner='compute:nova')
        # Old releases accept this through their API.
        self.db.sql('UPDATE ports SET name = %s, device_id = %s', bait, bait)
        self.assertEqual(
            [f'openstack port delete {port["id"]}'],
            self.commands('network', network_id),
        )
        said = self.cli.run('explain', 'network', network_id).out
        self.assertIn(r'$(reboot)\x1b[2J\nreboot', said)
        self.assertNotIn('\x1b', said)

    def test_the_text_tells_blockers_from_what_goes_by_itself(self):
        network_id, subnet_id = self.cloud.network()
        dhcp = faults.service_port(self.cloud, network_id, subnet_id, None)
        port = self.port(
            network_id, name='vip', device_owner='keepalived', project_id=OTHER
        )
        self.db.sql("UPDATE standardattributes SET created_at = '2020-01-01'")
        said = self.cli.run('explain', 'network', network_id).out
        blockers, automatic, commands, last = said.split('\n\n')
        self.assertRegex(
            blockers,
            rf'port {port["id"]} \(vip\), [\d.]+\n +owner keepalived, '
            rf'project {OTHER}, \d,\d\d\d days old, no use seen',
        )
        self.assertIn(dhcp['id'], automatic)
        self.assertIn(f'openstack port delete {port["id"]}', commands)
        self.assertIn(f'openstack network delete {network_id}', last)

    def test_too_many_ports_are_not_listed(self):
        network_id = self.cloud.create('network')['id']
        self.cloud.bulk(network_id, {}, {}, {})
        with mock.patch.object(inventory, 'LIMIT', 3):
            self.assertEqual(3, len(self.commands('network', network_id)))
        with mock.patch.object(inventory, 'LIMIT', 2):
            (blocker,) = self.items('network', network_id)
        self.assertIn('too many', blocker['detail'])

    def test_more_ports_need_no_more_statements(self):
        def statements():
            spy.reset_mock()
            self.items('network', network_id)
            return spy.call_count

        spy = mock.Mock()
        listener = (
            sa.engine.Engine,
            'before_cursor_execute',
            lambda *a: spy(),
        )
        sa.event.listen(*listener)
        self.addCleanup(sa.event.remove, *listener)
        network_id, _ = self.cloud.network()
        self.cloud.bulk(network_id, {}, {})
        few = statements()
        self.assertGreater(few, 0)
        self.cloud.bulk(network_id, {}, {})
        self.assertEqual(few, statements())

    def test_names_and_mistakes(self):
        ids = [self.cloud.create('network', name='twin')['id'] for _ in 'ab']
        for message, *arguments in (
            (f'{max(ids)} of project', 'network', 'twin'),
            ('no router has that name', 'router', 'twin'),
            ('Neutron has no port', 'port', ids[0]),
            ('no record of host', 'host', 'nowhere'),
            ('not a kind of resource', 'volume', 'twin'),
            ('Give the name or id', 'network'),
            ('Give a host', 'host', ''),
            ('Only an address', 'network', ids[0], f'--subnet={ids[0]}'),
        ):
            self.assert_error(2, message, self.cli.run('explain', *arguments))
        self.cloud.delete('network', ids[0])
        self.assertIn(ids[1], self.cli.run('explain', 'network', 'twin').out)


class WholeTest(TestCase):
    def test_where_a_subnets_addresses_are(self):
        pool = {'start': '10.0.0.10', 'end': '10.0.0.19'}
        network_id, subnet_id = self.cloud.network(allocation_pools=[pool])
        server = {'device_owner': 'compute:nova'}
        self.cloud.bulk(
            network_id,
            {**server, **ip('10.0.0.10')},
            {**server, **ip('10.0.0.11')},
            ip('10.0.0.99'),
        )
        plants.leak(self.cloud, subnet_id, '10.0.0.12')
        rows = self.items('subnet', subnet_id, 'info')
        self.assertEqual(
            {
                'pools': '10',
                'compute:nova': '2',
                'no owner': '1',
                'leaked': '1',
                'outside': '1',
                'free': '7',
            },
            {row['name']: row['detail'].split()[0] for row in rows},
        )
        (leak,) = self.items('subnet', subnet_id, 'finding')
        self.assertIn('10.0.0.12', leak['detail'])

    def test_a_project_marks_what_others_still_use(self):
        shared, unused = (self.cloud.create('network')['id'] for _ in 'ab')
        self.port(shared, project_id=OTHER, security_groups=[])
        self.cloud.expect(
            200, 'PUT', f'quotas/{PROJECT}', {'quota': {'network': 5}}
        )
        items = {i['resource_id']: i for i in self.items('project', PROJECT)}
        self.assertTrue(items[shared]['in_use'])
        self.assertIn(OTHER, items[shared]['detail'])
        self.assertFalse(items[unused]['in_use'])
        self.assertIn('delete_quota', items[PROJECT]['command'])
        said = self.cli.run('explain', 'project', PROJECT).out
        self.assertIn(f'openstack network delete {shared}  # IN USE', said)
        self.assertIn('network: 2 used of 5', said)
        self.assertIn('security_group: 1 used of 10', said)
        self.assertIn('port: 0 used with no limit', said)

    def test_a_host_has_its_bindings_routers_networks_and_agents(self):
        host = plants.OTHER_HOST
        stale = plants.binding_stale_inactive(self.cloud).fields
        network_id = stale['network_id']
        bound = self.port(network_id, **{'binding:host_id': host})
        router_id = self.cloud.create('router')['id']
        dhcp = plants.agent(self.cloud, host, alive=False, serves=network_id)
        l3 = plants.agent(self.cloud, host, 'L3 agent')
        self.db.insert(
            'routerl3agentbindings', router_id=router_id, l3_agent_id=l3
        )
        items = {i['resource_id']: i for i in self.items('host', host)}
        self.assertEqual(
            {stale['port_id'], bound['id'], network_id, router_id, dhcp, l3},
            set(items),
        )
        self.assertEqual(
            [True, False], [items[id]['in_use'] for id in (l3, dhcp)]
        )
        self.assertIn('repair', items[stale['port_id']]['command'])
        self.assertLess(list(items).index(router_id), list(items).index(l3))

    def test_a_hosts_findings_have_their_repairs(self):
        plants_leftovers.host_stale_tunnel_endpoint(self.cloud)
        self.cli = cli.InProcess(self.cloud, plants_leftovers.AGENTS_ONLY)
        (finding,) = self.cli.findings()
        (blocker,) = self.items('host', 'gone')
        self.assertEqual(finding['id'], blocker['finding_id'])
        self.assertIn(f'--wait {finding["id"]}', blocker['command'])
        self.assertEqual(
            ['agent'],
            [item['resource_type'] for item in self.items('host', 'alive')],
        )
