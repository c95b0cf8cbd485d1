"""The commands that only the checks print have their effect in Neutron."""

from neutron_consistency.common import commands
from neutron_consistency.tests.functional import plants
from neutron_consistency.tests.functional import plants_sharing
from neutron_consistency.tests.integration.diagnose import base as diagnose
from neutron_consistency.tests.integration.explain import cases
from neutron_consistency.tests.integration.explain import sites
from neutron_consistency.tests.integration.explain.cases import OTHER
from neutron_consistency.tests.integration.explain.cases import runs
from neutron_consistency.tests.servers import shared
from neutron_consistency.tests.servers.neutron import ip


class Site(sites.Site):
    endpoints = diagnose.Terminal.endpoints


class AdviceTest(cases.TestCase):
    the_site = staticmethod(
        shared.once(lambda: Site(True, 'router,network_segment_range'))
    )

    def empty(self):
        """The cases share one cloud, which must keep its segment ranges."""

    def paste(self, command):
        self.site.run(str(command))

    def findings(self, check):
        return self.site.cli.json('check', f'--check={check}')

    @runs('network rbac set --target-project', 'network rbac delete')
    def test_an_rbac_policy_gets_a_new_target_and_is_deleted(self):
        id = plants_sharing.rbac_target_name(self.cloud).fields['resource_id']
        path = f'rbac-policies/{id}'
        self.paste(commands.SET_RBAC_TARGET(OTHER, id))
        policy = self.cloud.expect(200, 'GET', path)['rbac_policy']
        self.assertEqual(OTHER, policy['target_tenant'])
        self.paste(commands.delete('rbac-policy', id))
        self.cloud.expect(404, 'GET', path)

    @runs('port set --fixed-ip', 'port unset')
    def test_a_port_with_a_duplicate_address_gets_another(self):
        network_id, _ = self.cloud.network()
        other_id, _ = self.cloud.network()
        for id in (network_id, other_id):
            self.port(id, **ip('10.0.0.100'))
        for table in ('subnets', 'ports', 'ipallocations'):
            self.cloud.db.sql(
                f'UPDATE {table} SET network_id = %s WHERE network_id = %s',
                network_id,
                other_id,
            )
        self.assertEqual(1, len(self.findings('ipam-duplicate-address')))
        port, _ = self.cloud.ports(network_id)
        subnet_id = port['fixed_ips'][0]['subnet_id']
        old = commands.fixed_ip_option(subnet_id, '10.0.0.100')
        self.paste(commands.ADD_FIXED_IP(subnet_id, port['id']))
        self.paste(commands.REMOVE_FIXED_IPS(port['id'], options=[old]))
        self.assertNotEqual('10.0.0.100', self.address(port['id']))
        self.assertEqual([], self.findings('ipam-duplicate-address'))

    @runs(commands.TOUCH_DHCP_SUBNET.program)
    def test_a_subnet_is_updated_even_if_it_has_dhcp(self):
        """Neutron creates a missing metadata port during that update."""
        _, id = self.cloud.network()
        self.assertTrue(self.cloud.show('subnet', id)['enable_dhcp'])
        with self.cloud.watch() as driver:
            self.paste(commands.TOUCH_DHCP_SUBNET(id))
        self.assertIn('update_subnet_postcommit', driver.calls)

    @runs('network segment range delete')
    def test_a_segment_range_is_deleted(self):
        id = self.post(
            'network_segment_ranges',
            'network_segment_range',
            shared=False,
            network_type='vxlan',
            minimum=2000,
            maximum=2000,
        )
        self.paste(commands.delete('segment-range', id))
        self.cloud.expect(404, 'GET', f'network_segment_ranges/{id}')

    @cases.since(17)
    @runs('network set --provider-segment')
    def test_a_network_gets_another_vlan(self):
        network = plants.provider_network(self.cloud, 'vlan', 'physnet0', 201)
        self.paste(commands.SET_NETWORK_VLAN('202', network['id']))
        after = self.cloud.show('network', network['id'])
        self.assertEqual(202, after['provider:segmentation_id'])
