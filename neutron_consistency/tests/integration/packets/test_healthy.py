"""The judge itself: a healthy cloud passes, and a damaged one does not."""

import testtools

from neutron_consistency.tests.integration.packets import sample


class HealthyTest(testtools.TestCase):
    def setUp(self):
        super().setUp()
        self.cloud = sample.started()
        self.cloud.wait_until_whole()

    def test_every_path_passes_and_ovn_has_no_finding(self):
        self.assertEqual([], self.cloud.failing())
        found = self.cloud.cli.json('check', '--check=ovn-*', codes=[0])
        self.assertEqual([], found)

    def test_a_disabled_port_fails_its_own_paths(self):
        id = self.cloud.ids['db1']
        self.addCleanup(self.cloud.update, 'port', id, admin_state_up=True)
        self.cloud.update('port', id, admin_state_up=False)
        self.cloud.settle()

        self.assertEqual(
            ['port forwarding', 'SNAT', 'remote group', 'DHCP'],
            self.cloud.failing(),
        )
