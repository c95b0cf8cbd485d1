"""Neutron shows each symptom before the repair, and not after it."""

import subprocess
import sys

from neutron_consistency.compat import quotas
from neutron_consistency.tests.functional import base
from neutron_consistency.tests.functional import faults
from neutron_consistency.tests.functional import plants
from neutron_consistency.tests.functional import plants_leftovers
from neutron_consistency.tests.functional import races
from neutron_consistency.tests.servers import cli
from neutron_consistency.tests.servers import neutron
from neutron_consistency.tests.servers import shared

HOST, PROFILE = 'binding:host_id', 'binding:profile'
SLAAC = {'ipv6_ra_mode': 'slaac', 'ipv6_address_mode': 'slaac'}

# For each line of input: the peers that tunnel_sync would give an agent.
PEERS = """\
import sys
from oslo_config import cfg
from neutron_lib.db import api
from neutron.conf.plugins.ml2 import config
from neutron.db.migration.models import head
from neutron.plugins.ml2.drivers import type_vxlan
api.get_context_manager().configure(connection=sys.argv[1])
config.register_ml2_plugin_opts()
cfg.CONF([])
driver = type_vxlan.VxlanTypeDriver()
for _ in sys.stdin:
    print(*sorted(each['host'] for each in driver.get_endpoints()), flush=True)
"""


class TestCase(base.ReconcilerTestCase):
    def the_cli(self):
        return cli.InProcess(self.cloud, plants_leftovers.AGENTS_ONLY)

    def repair(self):
        (finding,) = self.cli.findings()
        rows = self.cli.repair_now(finding['id'], codes=[0])
        self.assert_outcomes(['repaired'], rows)
        return finding['id']

    def create(self, kind, **attributes):
        """Return the HTTP status."""
        body = {kind: {'project_id': neutron.PROJECT, **attributes}}
        return self.cloud.api('POST', f'{kind}s', body).status


class IpamTest(TestCase):
    def test_a_subnet_that_seemed_full_gives_addresses_again(self):
        network_id = plants_leftovers.ipam_pool_mismatch(self.cloud).fields[
            'network_id'
        ]
        self.assertEqual(409, self.create('port', network_id=network_id))
        self.repair()
        self.assertEqual(201, self.create('port', network_id=network_id))

    def test_no_more_addresses_come_from_outside_the_pools(self):
        pools = [{'start': '10.0.0.9', 'end': '10.0.0.9'}]
        network_id, _ = self.cloud.network(allocation_pools=pools)
        self.db.sql(
            "UPDATE ipamallocationpools SET first_ip = '10.0.0.50', "
            "last_ip = '10.0.0.50'"
        )
        ports = [self.cloud.create('port', network_id=network_id)]
        self.repair()
        ports.append(self.cloud.create('port', network_id=network_id))
        self.assertEqual(
            ['10.0.0.50', '10.0.0.9'],
            [port['fixed_ips'][0]['ip_address'] for port in ports],
        )
        self.assertEqual([], self.cloud.unreserved())

    def test_a_rebuilt_record_serves_and_spares_the_addresses_in_use(self):
        network_id, _ = self.cloud.network('10.0.0.0/29')
        self.cloud.subnet(network_id, 'fd00::/64', **SLAAC)
        old = self.cloud.create('port', network_id=network_id)
        self.db.sql('DELETE FROM ipamsubnets')
        self.assertEqual(404, self.create('port', network_id=network_id))

        ids = [finding['id'] for finding in self.cli.findings()]
        rows = self.cli.repair_now(*ids, codes=[0])
        self.assert_outcomes(['repaired'] * 2, rows)
        (taken,) = (a for a in old['fixed_ips'] if '.' in a['ip_address'])
        self.assertEqual(
            409, self.create('port', network_id=network_id, fixed_ips=[taken])
        )
        self.assertEqual(201, self.create('port', network_id=network_id))
        self.assert_error(1, 'has been used', self.cli.run('undo', ids[0]))
        self.assertEqual(204, self.cloud.delete('port', old['id']))
        self.assertEqual([], self.cli.findings())

    def test_a_rebuild_gives_way_to_an_update_of_the_subnet(self):
        plants_leftovers.ipam_pool_mismatch(self.cloud)
        scheduled = races.Scheduled(self.cli)
        # All that another Galera node could conflict with is this write.
        with self.db.uncommitted(
            'UPDATE standardattributes SET revision_number = 9 WHERE id = %s',
            *self.db.column('SELECT standard_attr_id FROM subnets'),
        ):
            self.assertEqual(['failed'], scheduled.apply())
        self.assertEqual(
            ['10.0.0.2'],
            self.db.column('SELECT last_ip FROM ipamallocationpools'),
        )

    def test_every_way_to_set_pools_is_healthy(self):
        network_id, subnet_id = self.cloud.network(allocation_pools=[])
        tiny = {'enable_dhcp': False, 'gateway_ip': None}
        self.cloud.subnet(network_id, '10.0.1.0/31', **tiny)
        self.cloud.subnet(network_id, '10.0.2.0/24', gateway_ip='10.0.2.9')
        self.cloud.subnet(network_id, '10.0.3.0/24', gateway_ip=None)
        pool = self.cloud.create(
            'subnetpool', name='p', prefixes=['fd00::/56']
        )
        for pool_id in (pool['id'], 'prefix_delegation', 'prefix_delegation'):
            self.cloud.create(
                'subnet',
                network_id=self.cloud.create('network')['id'],
                ip_version=6,
                subnetpool_id=pool_id,
                **SLAAC,
            )
        self.assertEqual([], self.cli.findings())
        for pools in ([], [{'start': '10.0.0.7', 'end': '10.0.0.9'}]):
            self.cloud.update('subnet', subnet_id, allocation_pools=pools)
            self.assertEqual([], self.cli.findings())


class HostTest(TestCase):
    def test_a_removed_agents_address_can_be_used_again(self):
        fields = plants_leftovers.dhcp_orphan_port(self.cloud).fields
        port = {
            'network_id': self.db.column('SELECT id FROM networks')[0],
            **neutron.ip(fields['ip_address']),
        }
        self.assertEqual(409, self.create('port', **port))
        self.repair()
        self.assertEqual(201, self.create('port', **port))

    def test_unscheduling_reserves_a_port_unless_its_id_has_a_suffix(self):
        network_id, subnet_id = self.cloud.network()
        plants.agents_port(self.cloud, network_id, subnet_id, 'net1')
        routed = plants.agents_port(
            self.cloud, network_id, subnet_id, 'net1', '-204'
        )
        agent_id = plants.agent(self.cloud, 'net1', serves=network_id)
        self.assertEqual([], self.cli.findings())
        path = f'agents/{agent_id}/dhcp-networks/{network_id}'
        self.cloud.expect(204, 'DELETE', path)
        self.assertEqual(
            [('dhcp-orphan-port', routed['id'])],
            [(f['check'], f['port_id']) for f in self.cli.findings()],
        )

    def test_a_removed_host_is_given_no_address_of_its_segment(self):
        plants_leftovers.host_stale_segment_mapping(self.cloud)
        port = {
            'network_id': self.db.column('SELECT id FROM networks')[0],
            HOST: faults.DHCP_HOST,
        }
        given = self.cloud.create('port', **port)
        self.assertEqual(1, len(given['fixed_ips']))
        self.assertEqual(['none'], [f['repair'] for f in self.cli.findings()])
        self.cloud.delete('port', given['id'])
        self.repair()
        self.assertEqual(409, self.create('port', **port))

    def test_agents_are_no_longer_told_of_a_removed_hosts_endpoint(self):
        plants_leftovers.host_stale_tunnel_endpoint(self.cloud)
        with subprocess.Popen(
            [sys.executable, '-c', PEERS, self.db.url],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        ) as driver:
            print(file=driver.stdin, flush=True)
            self.assertEqual('alive gone\n', driver.stdout.readline())
            self.repair()
            self.assertEqual('alive\n', driver.communicate('\n')[0])


class TrunkTest(TestCase):
    def test_a_former_subport_can_be_used_again(self):
        fields = plants_leftovers.port_missing_trunk(self.cloud).fields
        id = fields['port_id']
        # On plants.HOST it would be ACTIVE, like a server's port.
        profile = {'parent_name': plants.new_id(), 'tag': 7, 'mine': 1}
        bound = {HOST: 'idle', PROFILE: profile}
        self.cloud.update('port', id, **bound)
        self.assertEqual(409, self.create('trunk', port_id=id))

        finding_id = self.repair()
        port = self.cloud.show('port', id)
        self.assertEqual(
            ('', '', {'mine': 1}),
            (port['device_owner'], port[HOST], port[PROFILE]),
        )
        result = self.cli.run('undo', finding_id)
        self.assertEqual(0, result.code, result)
        port = self.cloud.show('port', id)
        self.assertEqual(bound, {key: port[key] for key in bound})

        self.repair()
        self.assertEqual(201, self.create('trunk', port_id=id))
        self.assert_error(1, 'in use again', self.cli.run('undo', finding_id))

    def test_a_servers_port_with_that_label_stays_bound(self):
        port = plants.server_port(self.cloud)
        self.cloud.update('port', port['id'], device_owner='trunk:subport')
        self.repair()
        now = self.cloud.show('port', port['id'])
        self.assertEqual('', now['device_owner'])
        for key in ('device_id', HOST, 'binding:vif_type'):
            self.assertEqual(port[key], now[key])


class QuotaTest(TestCase):
    def test_a_stale_count_refuses_only_where_the_check_runs(self):
        is_skipped = quotas.default_driver() != quotas.TRACKING_DRIVER
        project = self.drift()
        if is_skipped:
            result = self.cli.run('check', '-v')
            self.assert_error(0, 'quota_driver is DbQuotaNoLockDriver', result)
            self.assertEqual(201, self.create('network', **project))
            database = shared.neutron_database()
            self.cloud = self.start(
                database, config=plants_leftovers.STORED_COUNTS
            )
            self.cli = self.the_cli()
            project = self.drift()
        self.assertEqual(409, self.create('network', **project))
        self.assert_outcomes(['repaired'], self.cli.repair_now(codes=[0]))
        statuses = [self.create('network', **project) for _ in range(3)]
        self.assertEqual([201, 201, 409], statuses)
        self.cloud.expect(200, 'GET', 'networks')  # which stores a count
        self.assertEqual([], self.cli.findings())

    def drift(self):
        fields = plants_leftovers.quota_usage_drift(self.cloud).fields
        return {'project_id': fields['project_id']}
