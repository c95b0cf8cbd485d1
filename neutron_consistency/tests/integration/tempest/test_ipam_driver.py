"""Tempest's port API tests pass with ipam_driver = consistency."""

import testtools

from neutron_consistency.tests.integration.ipam import clouds
from neutron_consistency.tests.integration.tempest import runner
from neutron_consistency.tests.servers import keystone
from neutron_consistency.tests.servers import shared


class TempestTest(testtools.TestCase):
    def test_all_pass_and_leave_no_address_behind(self):
        identity = self.useFixture(keystone.Keystone(shared.database_server()))
        cloud = self.useFixture(
            keystone.Neutron(
                identity, shared.neutron_database(), config=clouds.config()
            )
        )
        with cloud.db.logged_statements() as statements:
            records = runner.run(cloud, 'tempest.api.network.test_ports')

        others = [each for each in records if each['status'] != 'success']
        self.assertEqual([], others)
        self.assertNotEqual([], clouds.counts(statements))
        self.assertEqual([], cloud.leaked() + cloud.unreserved())
