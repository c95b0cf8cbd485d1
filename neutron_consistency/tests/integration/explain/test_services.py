"""A service's port goes only when that service agrees."""

from neutron_consistency.tests.functional import plants
from neutron_consistency.tests.integration.explain import cases
from neutron_consistency.tests.integration.explain.cases import runs

LIST = 'loadbalancer list -f value -c id --vip-port-id'
DELETE = 'loadbalancer delete --cascade --wait'


class TestCase(cases.TestCase):
    def setUp(self):
        super().setUp()
        self.network_id, _ = self.cloud.network()
        self.elsewhere, _ = self.cloud.network()
        self.device = plants.new_id()


class NovaTest(TestCase):
    @runs('server remove port', 'port delete', 'network delete')
    def test_a_nic(self):
        nic = self.nic(self.network_id)
        self.nic(self.elsewhere)
        self.services.failing = ['DELETE']
        self.assert_fails_harmlessly('network', self.network_id)
        self.services.failing = []
        self.unblock('network', self.network_id, '!.', [nic])

    @runs('server remove port', 'network trunk delete', 'port delete')
    def test_a_trunks_parent(self):
        parent = self.port(self.network_id)
        trunk = self.trunk(parent)
        server = {'device_owner': 'compute:nova', 'device_id': self.device}
        self.cloud.update(
            'port', parent, **server, **{'binding:host_id': plants.HOST}
        )
        self.services.failing = ['DELETE']
        self.assert_fails_harmlessly('port', parent)
        self.services.failing = []
        self.unblock('port', parent, '!!!', [trunk])


class OctaviaTest(TestCase):
    def setUp(self):
        super().setUp()
        # A neighbour's, which a look-up without a result must not hit.
        vip = self.port(self.elsewhere, device_owner='Octavia')
        self.services.balancers[plants.new_id()] = (vip, [vip])

    def balancer(self, **label):
        vip = self.port(self.network_id, **label)
        self.services.balancers[self.device] = (vip, [vip])
        return vip

    @runs(LIST, DELETE, 'network delete')
    def test_a_vip(self):
        vip = self.balancer(device_owner='Octavia')
        self.unblock('network', self.network_id, '!.', [vip])
        self.assertEqual(1, len(self.services.balancers))

    @runs(LIST, DELETE, 'network delete')
    def test_octavia_fails(self):
        self.balancer(name=f'ovn-lb-vip-{self.device}')
        for self.services.failing in (['GET'], ['DELETE']):
            self.assert_fails_harmlessly('network', self.network_id)

    @runs(LIST, DELETE)
    def test_a_false_label_that_names_a_neighbours_load_balancer(self):
        (neighbours,) = self.services.balancers
        label = {'device_owner': 'Octavia', 'device_id': f'lb-{neighbours}'}
        self.assert_fails_harmlessly(
            'port', self.port(self.network_id, **label)
        )

    @runs('network delete')
    def test_an_additional_vip_has_no_command(self):
        self.port(
            self.network_id, name=f'ovn-lb-vip-additional-1-{self.device}'
        )
        self.assert_fails_harmlessly('network', self.network_id)
        self.assertIn('# No command for port', self.said)

    @runs(LIST, DELETE, 'port delete')
    def test_a_vip_that_the_user_supplied(self):
        vip = self.port(self.network_id)
        amphora = self.nic(
            self.network_id,
            name=f'octavia-lb-vrrp-{plants.new_id()}',
            allowed_address_pairs=[{'ip_address': self.address(vip)}],
        )
        self.services.balancers[self.device] = (vip, [amphora])
        self.services.failing = ['GET']
        self.assert_fails_harmlessly('port', vip)
        self.services.failing = []
        self.unblock('port', vip, '!', [amphora], is_blocked=False)


class ManilaTest(TestCase):
    def setUp(self):
        super().setUp()
        label = {'device_owner': 'manila:share', 'device_id': self.device}
        self.port_id = self.port(self.network_id, **label)

    @runs('share server delete --wait', 'network delete')
    def test_a_share_server(self):
        self.services.share_servers[self.device] = self.port_id
        self.services.failing = ['DELETE']
        self.assert_fails_harmlessly('network', self.network_id)
        self.services.failing = []
        self.unblock('network', self.network_id, '!.', [self.port_id])

    @runs('share server delete --wait', 'network delete')
    def test_manila_has_no_such_server(self):
        self.assert_fails_harmlessly('network', self.network_id)
