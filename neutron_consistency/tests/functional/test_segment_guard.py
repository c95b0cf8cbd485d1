import re

from neutron_consistency.tests.functional import base
from neutron_consistency.tests.functional import faults
from neutron_consistency.tests.functional import plants


class SegmentGuardTest(base.TestCase):
    def setUp(self):
        super().setUp()
        self.cloud = base.guarded()
        self.network, self.segment = self.cloud.two_segments()

    def port(self, subnet=None, **kwargs):
        return faults.service_port(self.cloud, self.network, subnet, **kwargs)

    def test_each_deleted_port_is_logged(self):
        ports = [self.port(), self.port(host=None, device_id='')]
        self.assertEqual(204, self.cloud.delete('segment', self.segment))
        self.assertEqual([], self.cloud.ports(self.network))
        logged = re.findall(
            rf'req-\S+: deleted DHCP port (\S+) with segment {self.segment}',
            self.cloud.log,
        )
        self.assertEqual([port['id'] for port in ports], logged)

    def test_a_bound_server_port_refuses_and_nothing_changes(self):
        self.port()
        self.port(host=None)
        self.port(device_owner='compute:nova', device_id='server')
        before = self.cloud.ports(self.network)
        response = self.cloud.api('DELETE', f'segments/{self.segment}')
        self.assertEqual(409, response.status)
        self.assertIn('is still bound with', str(response.body))
        self.assertEqual(before, self.cloud.ports(self.network))

    def test_ports_that_are_not_this_segments_are_spared(self):
        subnet = self.cloud.subnet(self.network, '10.0.4.0/24')
        self.port(host='node-physnet1-a')
        self.port(subnet, host=None)
        self.port(host=None, device_id=f'ovnmeta-{self.network}')
        plants.nameless_metadata_port(self.cloud, self.network)
        self.port(host=None, device_owner='')
        elsewhere = self.cloud.create('network')['id']
        faults.service_port(self.cloud, elsewhere, None, host=None)
        before = self.cloud.ports(self.network)
        self.assertEqual(204, self.cloud.delete('segment', self.segment))
        self.assertEqual(before, self.cloud.ports(self.network))
        self.assertEqual(1, len(self.cloud.ports(elsewhere)))

    def test_a_stranded_port_that_will_not_go_does_not_refuse_the_delete(self):
        port = self.port(host=None, name='fail-delete')
        self.assertEqual(204, self.cloud.delete('segment', self.segment))
        self.assertIn(f'not delete DHCP port {port["id"]}', self.cloud.log)

    def test_network_delete_works_as_before(self):
        self.port(self.cloud.subnet(self.network, '10.0.4.0/24'))
        self.assertEqual(204, self.cloud.delete('network', self.network))
        self.assertIsNone(self.cloud.show('segment', self.segment))

    def test_unbound_ports_are_kept_on_request(self):
        options = {'delete_unbound_dhcp_ports': False}
        self.cloud = self.start(config={'consistency': options})
        self.network, segment = self.cloud.two_segments()
        self.port()
        kept = self.port(host=None)
        self.assertEqual(204, self.cloud.delete('segment', segment))
        left = [port['id'] for port in self.cloud.ports(self.network)]
        self.assertEqual([kept['id']], left)
