"""The checks and repairs of routers, under ovn-router."""

import testtools

from neutron_consistency.common import terms
from neutron_consistency.tests.functional import plants_routers as routers
from neutron_consistency.tests.integration.ovn import clouds
from neutron_consistency.tests.servers import cli
from neutron_consistency.tests.servers.neutron import ip


class RouterTest(testtools.TestCase):
    def setUp(self):
        super().setUp()
        self.cloud = clouds.guarded()
        self.cli = cli.InProcess(self.cloud)

    def external(self, cidr):
        id = self.cloud.create('network', **{'router:external': True})['id']
        self.cloud.subnet(id, cidr, enable_dhcp=False)
        return id

    def repair(self, network_id):
        (finding,) = self.cli.findings('--network', network_id)
        (row,) = self.cli.repair_now(finding['id'], '--action=delete')
        self.assertEqual('repaired', row['outcome'], row)
        return finding

    def test_several_gateways_and_a_route_are_healthy(self):
        router_id = routers.router(self.cloud, self.external('192.0.2.0/24'))
        nexthop = '192.0.2.9'
        multihoming = 'extensions/external-gateway-multihoming'
        if self.cloud.api('GET', multihoming).status == 200:
            second = {'network_id': self.external('198.51.100.0/24')}
            self.cloud.expect(
                200,
                'PUT',
                f'routers/{router_id}/add_external_gateways',
                {'router': {'external_gateways': [second]}},
            )
            nexthop = '198.51.100.9'
        route = {'destination': '172.16.0.0/24', 'nexthop': nexthop}
        self.cloud.update('router', router_id, routes=[route])
        self.assertEqual([], self.cli.findings())

    def test_a_port_without_a_row_leaves_ovn_and_undo_brings_it_back(self):
        router_id = routers.router(self.cloud)
        network_id, subnet_id = self.cloud.network()
        routers.labelled(
            self.cloud,
            router_id,
            terms.INTERFACE,
            network_id,
            **ip('10.0.0.1'),
        )
        finding = self.repair(network_id)
        metadata = {self.cloud.metadata_port(network_id)['id']}
        self.assertEqual(metadata, self.cloud.ovn.switch_ports(network_id))

        self.assertEqual(0, self.cli.run('undo', finding['id']).code)
        self.assertEqual(2, len(self.cloud.ovn.switch_ports(network_id)))
        self.repair(network_id)
        attached = routers.attach(self.cloud, router_id, subnet_id=subnet_id)
        self.assertEqual(200, attached.status)
