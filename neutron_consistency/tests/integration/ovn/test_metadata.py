"""After a repair, OVN's DHCP leads servers to the metadata port again."""

import re

import testtools

from neutron_consistency.tests.functional import base
from neutron_consistency.tests.functional import plants
from neutron_consistency.tests.functional import plants_metadata
from neutron_consistency.tests.functional import plants_routers
from neutron_consistency.tests.servers import cli
from neutron_consistency.tests.servers import ovn
from neutron_consistency.tests.servers import schema
from neutron_consistency.tests.servers import shared


@shared.once
def cloud():
    # Releases before 29 ignore the option.
    options = {'ovn': {'logical_switch_per_vlan_segment': True}}
    return ovn.OvnCloud(shared.neutron_database(), ovn.GUARDED, options)


class TestCase(base.ReconcilerTestCase):
    def setUp(self):
        base.TestCase.setUp(self)
        self.cloud = cloud()
        self.cli = cli.InProcess(self.cloud)

    def found(self):
        return self.cli.findings('--check', self.checks)

    def repair(self, check, *action):
        (finding,) = self.found()
        self.assertEqual(check, finding['check'])
        rows = self.cli.repair_now(finding['id'], *action)
        self.assertEqual(
            [('repaired', None)], [(r['outcome'], r['note']) for r in rows]
        )
        self.assertEqual([], self.found())
        return finding

    def repair_undo_and_repair(self, check, *action):
        result = self.cli.run('undo', self.repair(check, *action)['id'])
        self.assertEqual(0, result.code, result)
        self.repair(check, *action)


class MetadataTest(TestCase):
    checks = (
        'metadata-port-missing,metadata-address-missing,'
        'metadata-port-duplicate'
    )

    def setUp(self):
        super().setUp()
        self.network_id, self.subnet_id = self.cloud.network()
        self.cloud.subnet(self.network_id, '10.0.1.0/24', enable_dhcp=False)
        self.cloud.subnet(self.network_id, '2001:db8::/64')
        self.port = self.cloud.metadata_port(self.network_id)
        self.assertEqual([], self.found())

    def route(self):
        """Where OVN's DHCP sends requests for metadata."""
        options = self.cloud.ovn.dhcp_options(self.subnet_id)
        found = re.search(r'169\.254\.169\.254/32,([\d.]+)', options)
        return found and found[1]

    def assert_served(self):
        port = self.cloud.metadata_port(self.network_id)
        address = {'subnet_id': self.subnet_id, 'ip_address': self.route()}
        self.assertIn(address, port['fixed_ips'])
        self.assertEqual(self.port['device_owner'], port['device_owner'])
        self.assertEqual('localport', self.cloud.ovn.port_type(port['id']))
        self.assertEqual([], port['security_groups'])

    def take_the_old_address(self):
        """So that the old DHCP options cannot be right by chance."""
        address = {'fixed_ips': [{'ip_address': self.route()}]}
        self.cloud.create('port', network_id=self.network_id, **address)

    def test_a_missing_port(self):
        self.assertEqual(204, self.cloud.delete('port', self.port['id']))
        self.take_the_old_address()
        self.repair_undo_and_repair('metadata-port-missing')
        self.assert_served()

    def test_a_missing_address(self):
        self.cloud.update('port', self.port['id'], fixed_ips=[])
        self.take_the_old_address()
        self.repair_undo_and_repair('metadata-address-missing')
        self.assert_served()

    def test_after_an_undo_dhcp_names_no_free_address(self):
        self.cloud.update('port', self.port['id'], fixed_ips=[])
        for check in 'metadata-address-missing', 'metadata-port-missing':
            id = self.repair(check)['id']
            self.assert_served()
            self.assert_error(0, '', self.cli.run('undo', id))
            self.assertIsNone(self.route())
            self.assertIn(
                '0.0.0.0/0', self.cloud.ovn.dhcp_options(self.subnet_id)
            )
            self.cloud.delete('port', self.port['id'])
        self.repair('metadata-port-missing')
        self.assert_served()

    def test_a_refused_undo_leaves_the_route(self):
        self.cloud.update('port', self.port['id'], fixed_ips=[])
        id = self.repair('metadata-address-missing')['id']
        self.cloud.db.sql(
            "UPDATE ml2_port_bindings SET host = 'h' WHERE port_id = %s",
            self.port['id'],
        )
        self.assert_error(1, 'another use', self.cli.run('undo', id))
        self.assert_served()

    def test_a_port_without_its_device_id_counts_while_ovn_serves_it(self):
        self.cloud.update('port', self.port['id'], device_id='')
        if self.cloud.ovn.port_type(self.port['id']) == 'localport':
            self.assertEqual([], self.found())
            self.cloud.update(
                'port', self.port['id'], device_id=self.port['device_id']
            )
        else:
            self.repair('metadata-port-missing')
            self.assertEqual(204, self.cloud.delete('port', self.port['id']))
            self.assert_served()

    @testtools.skipUnless(schema.RELEASE >= (24,), 'no metadata over IPv6')
    def test_a_missing_port_of_a_network_with_only_ipv6(self):
        network_id = self.cloud.create('network')['id']
        self.cloud.subnet(network_id, '2001:db8:1::/64')
        self.cloud.delete('port', self.cloud.metadata_port(network_id)['id'])
        self.repair_undo_and_repair('metadata-port-missing')
        port = self.cloud.metadata_port(network_id)
        self.assertEqual('localport', self.cloud.ovn.port_type(port['id']))

    def test_a_second_port(self):
        second = plants_metadata.metadata_port(
            self.cloud,
            self.network_id,
            fixed_ips=[{'subnet_id': self.subnet_id}],
        )
        self.cloud.update('port', second, name='second')
        self.repair_undo_and_repair('metadata-port-duplicate')
        self.assertEqual(
            self.port['id'], self.cloud.metadata_port(self.network_id)['id']
        )
        self.assert_served()
        self.cloud.subnet(self.network_id, '10.0.3.0/24')
        self.assertEqual([], self.found())

    def two_ports_of_which_neutron_takes_the_second(self):
        """It takes the lower id. Return a subnet with no free address."""
        pool = [{'start': '10.0.0.2', 'end': '10.0.0.2'}]
        while True:
            network_id, subnet_id = self.cloud.network(allocation_pools=pool)
            first = self.cloud.metadata_port(network_id)['id']
            second = plants_metadata.metadata_port(
                self.cloud, network_id, fixed_ips=[]
            )
            if second < first:
                return subnet_id
            self.assertEqual(204, self.cloud.delete('network', network_id))

    def test_with_two_ports_a_subnets_update_fails_until_the_repair(self):
        id = self.two_ports_of_which_neutron_takes_the_second()
        request = 'PUT', f'subnets/{id}', {'subnet': {'name': 'new'}}
        self.assertIn(self.cloud.api(*request).status, (409, 500))
        self.repair('metadata-port-duplicate')
        self.cloud.expect(200, *request)

    def test_a_members_look_alike_costs_no_port_anything(self):
        label = {k: self.port[k] for k in ('device_owner', 'device_id')}
        id = self.cloud.create('port', network_id=self.network_id)['id']
        self.addCleanup(self.cloud.delete, 'port', id)
        self.cloud.update('port', id, **label)
        self.assertEqual(
            [(id, 'none')], [(f['port_id'], f['repair']) for f in self.found()]
        )

    @testtools.skipIf(schema.RELEASE < (29,), 'one port serves all segments')
    def test_a_port_for_each_segment_is_healthy_and_the_advice_works(self):
        network_id, _ = self.cloud.two_segments()
        path = f'segments?network_id={network_id}'
        for n, each in enumerate(
            self.cloud.expect(200, 'GET', path)['segments']
        ):
            self.cloud.subnet(
                network_id, f'10.{n}.0.0/24', segment_id=each['id']
            )
        first, _ = self.cloud.ports(network_id)
        self.assertEqual([], self.found())

        self.cloud.update('port', first['id'], fixed_ips=[])
        self.repair_undo_and_repair('metadata-address-missing')
        self.assertEqual(204, self.cloud.delete('port', first['id']))
        (finding,) = self.found()
        subnet_id = finding['detail'].split()[-1]
        self.cloud.update('subnet', subnet_id, enable_dhcp=True)
        self.assertEqual([], self.found())


class GatewayTest(TestCase):
    checks = 'router-port-mismatch'

    def test_a_router_has_its_gateway_and_default_route_again(self):
        external = plants.external_network(self.cloud)
        id = plants_routers.router(self.cloud, external)
        _, subnet_id = self.cloud.network()
        plants_routers.attach(self.cloud, id, subnet_id=subnet_id)
        gateway = self.cloud.show('router', id)['external_gateway_info']
        healthy = self.cloud.ovn.routes_and_nat(id)
        self.assertRegex(healthy, r'0\.0\.0\.0/0 +192\.0\.2\.1 +dst-ip')

        self.cloud.db.sql(
            'UPDATE routers SET gw_port_id = NULL WHERE id = %s', id
        )
        broken = self.cloud.show('router', id)
        self.assertIsNone(broken['external_gateway_info'])
        # What OVN keeps after an update depends on the release; 16 fails.
        self.cloud.api('PUT', f'routers/{id}', {'router': {'name': 'x'}})
        self.repair_undo_and_repair('router-port-mismatch', '--action=link')
        router = self.cloud.update('router', id, name='mended')
        self.assertEqual(gateway, router['external_gateway_info'])
        self.assertEqual(healthy, self.cloud.ovn.routes_and_nat(id))
