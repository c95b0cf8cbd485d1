"""Ports that a running server's own build left behind."""

from neutron_consistency.tests.integration.nova import base


class AbandonedCreateTest(base.TestCase):
    def leak(self, **kwargs):
        """Return the server, its abandoned port and its NICs."""
        server = self.boot('lose-reply', **kwargs)
        stale, *nics = sorted(server.ports(), key=lambda p: p['device_owner'])
        return server, stale, nics

    def test_port_is_deleted_and_both_nics_on_its_network_stay(self):
        server, stale, nics = self.leak(nics=2)

        self.assert_repaired('port-abandoned-create', stale)

        self.assert_ports(*nics)
        self.assertEqual({nic['mac_address'] for nic in nics}, server.macs)

    def test_port_with_no_record_needs_approval(self):
        _, stale, nics = self.leak()
        self.forget_history(stale, *nics)

        [finding] = self.assert_untouched('port-abandoned-create')
        self.assertIn('no record', finding['detail'])

        self.approve(finding)
        self.assert_ports(*nics)

    def assert_adopted(self, server, stale, nics):
        self.assertTrue(self.neutron.show('port', stale['id'])['device_owner'])
        [finding] = self.assert_untouched('port-abandoned-create')
        self.assertEqual(stale['id'], finding['port_id'])
        self.approve(finding)
        self.assert_ports(*nics)

    def test_port_that_a_migration_made_nova_adopt_needs_approval(self):
        server, stale, nics = self.leak()
        server.live_migrate()
        self.assert_adopted(server, stale, nics)

    def test_port_that_the_heal_task_adopted_needs_approval(self):
        server, stale, nics = self.leak(nics=2)
        server.heal()
        self.assert_adopted(server, stale, nics)


class RescheduledTest(base.TestCase):
    def leak(self, faults=''):
        """Return the server, the first host's port and the second's."""
        server = self.boot(f'{base.LEAKING_RESCHEDULE} {faults}')
        by_host = {port['binding:host_id']: port for port in server.ports()}
        return server, by_host[server.other_host], by_host[server.host]

    def test_port_that_the_server_does_not_have_is_deleted(self):
        server, stale, nic = self.leak('lose-cache deaf')

        finding = self.assert_repaired('port-rescheduled', stale)

        self.assertIn(stale['binding:host_id'], finding['detail'])
        self.assert_ports(nic)
        self.assertEqual({nic['mac_address']}, server.macs)

    def test_port_that_the_heal_task_moved_needs_approval(self):
        server, stale, _ = self.leak('lose-cache deaf')
        [before] = self.cli.findings(self.scope)
        server.heal()

        [finding] = self.assert_untouched('port-rescheduled')
        self.assertEqual(before['id'], finding['id'])
        self.assertIn(
            f'bound to {stale["binding:host_id"]}', finding['detail']
        )

    def test_port_that_the_server_has_needs_approval_with_a_warning(self):
        server, stale, nic = self.leak()
        self.assertIn(stale['mac_address'], server.macs)

        [finding] = self.assert_untouched('port-rescheduled')
        self.assertIn('unplugs a NIC', finding['detail'])

        self.approve(finding)
        self.assert_ports(nic)

    def test_port_that_the_server_has_without_an_address_needs_approval(self):
        server, stale, _ = self.leak()
        self.neutron.update('port', stale['id'], fixed_ips=[])
        server.wait_until_it_lacks(stale['mac_address'])

        self.assert_untouched('port-rescheduled')

    def test_port_needs_approval_when_nova_has_lost_the_cache_of_nics(self):
        server, _, _ = self.leak('deaf')
        self.nova.db.sql(
            "UPDATE instance_info_caches SET network_info = '[]' "
            'WHERE instance_uuid = %s',
            server.id,
        )

        self.assert_untouched('port-rescheduled')

    def test_port_with_no_record_needs_approval(self):
        _, stale, nic = self.leak('lose-cache deaf')
        self.forget_history(stale, nic)

        [finding] = self.assert_untouched('port-rescheduled')
        self.assertIn('no record', finding['detail'])
