"""explain KIND NAME_OR_ID. The explain suite has the rest of its tests."""

import shlex

from neutron_consistency.tests.functional import base
from neutron_consistency.tests.functional import faults
from neutron_consistency.tests.functional import plants
from neutron_consistency.tests.servers import cli
from neutron_consistency.tests.servers.neutron import PROJECT

KEYS = {
    'resource_type',
    'resource_id',
    'name',
    'project_id',
    'detail',
    'finding_id',
    'command',
}


class ExplainTestCase(base.ReconcilerTestCase):
    def items(self, kind, id, role='blocker'):
        rows = self.cli.json('explain', kind, id)
        return [row for row in rows if row['role'] == role]

    def commands(self, kind, id):
        return [row['command'] for row in self.items(kind, id)]

    def port(self, network_id, **attributes):
        return self.cloud.create('port', network_id=network_id, **attributes)

    def interface(self):
        network_id, subnet_id = self.cloud.network()
        router_id = self.cloud.create('router')['id']
        path = f'routers/{router_id}/add_router_interface'
        body = self.cloud.expect(200, 'PUT', path, {'subnet_id': subnet_id})
        return router_id, body['port_id']

    def run_ours(self, command):
        words = shlex.split(command)
        quick = self.with_options(grace_period=0)
        result = quick.run(*words[words.index('repair') :])
        self.assertEqual(0, result.code, result)

    def assert_neutron_agrees(self, kind, id):
        """Return the blockers; if there are none, the resource is deleted."""
        blockers = self.items(kind, id)
        status = self.cloud.delete(kind, id)
        self.assertEqual(not blockers, status == 204, (status, blockers))
        return blockers


class ReleaseDifferenceTest(ExplainTestCase):
    """Each of these deletes is refused by some releases, and not by others."""

    def test_neutrons_own_ports(self):
        network_id, subnet_id = self.cloud.network()
        self.port(network_id, device_owner='network:distributed')
        self.assert_neutron_agrees('subnet', subnet_id)
        self.assert_neutron_agrees('network', network_id)

    def test_a_segment_with_a_dhcp_port_with_and_without_our_guard(self):
        for cloud in (base.migrated(), base.stock()):
            self.cloud, self.cli = cloud, cli.InProcess(cloud)
            network_id, segment_id = self.cloud.two_segments()
            port = faults.service_port(self.cloud, network_id, None)
            self.assertIn(
                port['id'], str(self.cli.run('explain', 'segment', segment_id))
            )
            self.assert_neutron_agrees('segment', segment_id)

    def test_a_routers_port_without_an_address(self):
        _, port_id = self.interface()
        self.db.sql('DELETE FROM ipallocations')
        self.assert_neutron_agrees('port', port_id)

    def test_a_port_whose_address_is_not_reserved(self):
        port_id = plants.ipam_unreserved_address(self.cloud).fields['port_id']
        for blocker in self.assert_neutron_agrees('port', port_id):
            self.run_ours(blocker['command'])
            self.assertEqual(204, self.cloud.delete('port', port_id))


class StockTest(base.TestCase):
    def test_it_needs_no_plugin_no_tables_and_no_right_to_write(self):
        cloud = base.stock()
        network_id, _ = cloud.network()
        port = cloud.create(
            'port',
            network_id=network_id,
            device_owner='network:floatingip',
            device_id=plants.new_id(),
        )
        self.addCleanup(cloud.delete, 'port', port['id'])
        cloud.db.sql(
            "CREATE USER IF NOT EXISTS reader@'127.0.0.1';"
            f"GRANT SELECT ON {cloud.db.name}.* TO reader@'127.0.0.1'"
        )
        options = {'database': {'connection': cloud.db.url_for('reader')}}
        rows = cli.Cli(cloud, options).json('explain', 'network', network_id)
        self.assertLessEqual(KEYS, set(rows[0]))
        self.assertTrue(rows[0]['finding_id'])
        # Our repair would need our tables.
        self.assertEqual(
            f'openstack port delete {port["id"]}', rows[0]['command']
        )


class ApiTest(ExplainTestCase):
    def get(self, query, status=200):
        return self.cloud.expect(
            status, 'GET', f'consistency-blockers?{query}'
        )

    def test_it_gives_what_the_command_gives(self):
        port_id = plants.port_missing_router(self.cloud).fields['port_id']
        port = self.cloud.show('port', port_id)
        subnet_id = port['fixed_ips'][0]['subnet_id']
        plants.leak(self.cloud, subnet_id, '10.0.0.100')
        self.port(port['network_id'], **{'binding:host_id': plants.HOST})
        self.cli.json('scan')
        config = f' --config-file={self.cloud.config_file}'
        for kind, id in (
            ('network', port['network_id']),
            ('subnet', subnet_id),
            ('port', port_id),
            ('project', PROJECT),
            ('host', plants.HOST),
        ):
            body = self.get(f'resource_type={kind}&resource_id={id}')
            printed = self.cli.run('explain', kind, id, '-f', 'json')
            printed.out = printed.out.replace(config, '')
            self.assertEqual(printed.json, body['consistency_blockers'])

    def test_the_pages_add_up_to_the_whole_list(self):
        network_id = self.cloud.create('network')['id']
        for _ in range(4):
            self.port(network_id)
        whole = f'resource_type=network&resource_id={network_id}'
        pages, query = [], f'{whole}&limit=2'
        while query:
            body = self.get(query)
            pages.append(body['consistency_blockers'])
            links = body.get('consistency_blockers_links')
            query = links and links[0]['href'].partition('?')[2]
        self.assertEqual([2, 2, 1], list(map(len, pages)))
        self.assertEqual(
            self.get(whole)['consistency_blockers'], sum(pages, [])
        )
        self.get(f'{whole}&limit=-1', 400)

    def test_mistakes(self):
        for status, query in (
            (400, ''),
            (400, 'resource_type=volume&resource_id=x'),
            (400, 'resource_type=port&resource_id=x&resource_id=y'),
            (400, 'resource_type=port&resource_id=%27%00%F0%9F%99%82'),
            (404, 'resource_type=host&resource_id=%27%00%F0%9F%99%82'),
            (404, 'resource_type=project&resource_id=demo'),
            (404, f'resource_type=port&resource_id={plants.new_id()}'),
        ):
            self.assertIn('NeutronError', self.get(query, status))
        self.cloud.expect(405, 'DELETE', 'consistency-blockers')
        self.cloud.expect(200, 'GET', 'extensions/consistency-blockers')

    def test_it_works_without_our_tables(self):
        self.cloud = base.guarded()
        port = self.port(self.cloud.create('network')['id'])
        body = self.get(
            f'resource_type=network&resource_id={port["network_id"]}'
        )
        self.assertEqual(
            port['id'], body['consistency_blockers'][0]['resource_id']
        )
