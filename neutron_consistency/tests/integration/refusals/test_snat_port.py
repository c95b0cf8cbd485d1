"""The SNAT port that a distributed router gets in an attach that fails."""

from neutron_consistency.tests.integration.refusals import matrix as m
from neutron_consistency.tests.integration.refusals import test_guards


class SnatPortTest(test_guards.GuardTestCase):
    mode = 'dvr'

    def snat_ports_after_a_failed_attach(self, meanwhile=lambda: None):
        def rival():
            self.cloud.update('port', self.ids['free'], device_owner='')
            self.send(204, m.delete('port', 'free'))
            meanwhile()

        attach = m.attach('plain', port_id='$free')
        response = self.overtaken(
            'create_port_postcommit', 'hold', attach, rival
        )
        self.assertGreaterEqual(response.status, 400)
        return [
            port
            for port in self.cloud.ports(self.ids['side'])
            if port['device_owner'] == 'network:router_centralized_snat'
        ]

    def test_it_is_deleted(self):
        self.assertEqual([], self.snat_ports_after_a_failed_attach())

    def test_it_is_kept_for_another_interface_on_its_subnet(self):
        def begin_another_attach():
            self.cloud.create(
                'port',
                network_id=self.ids['side'],
                device_id=self.ids['plain'],
                device_owner='network:router_interface_distributed',
            )

        kept = self.snat_ports_after_a_failed_attach(begin_another_attach)
        self.assertEqual(1, len(kept))
