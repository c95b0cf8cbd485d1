"""Tempest's network API tests pass with the plugin loaded."""

import testtools

from neutron_consistency.tests.integration.tempest import runner
from neutron_consistency.tests.servers import cli
from neutron_consistency.tests.servers import keystone
from neutron_consistency.tests.servers import shared

MODULES = (
    'tempest.api.network.test_networks',
    'tempest.api.network.test_networks_negative',
    'tempest.api.network.test_ports',
    'tempest.api.network.test_routers',
    'tempest.api.network.test_routers_negative',
    'tempest.api.network.test_floating_ips',
    'tempest.api.network.test_floating_ips_negative',
    'tempest.api.network.admin.test_routers',
    'tempest.api.network.admin.test_routers_negative',
    'tempest.api.network.admin.test_floating_ips_admin_actions',
    'tempest.api.network.admin.test_external_network_extension',
    'tempest.api.network.admin.test_external_networks_negative',
)
TESTS = 158  # in those modules, in the pinned Tempest


class TempestTest(testtools.TestCase):
    def test_all_pass_and_leave_nothing_to_find(self):
        identity = self.useFixture(keystone.Keystone(shared.database_server()))
        cloud = self.useFixture(
            keystone.Neutron(identity, shared.neutron_database())
        )
        self.assertIn('guards: bulk-ports', cloud.log)

        records = runner.run(cloud, *MODULES)

        others = [each for each in records if each['status'] != 'success']
        for record in others:
            for name, content in record['details'].items():
                self.addDetail(f'{record["id"]} {name}', content)
        self.assertEqual([], [(each['id'], each['status']) for each in others])
        self.assertEqual(TESTS, len(records))
        # Tempest deletes its projects, but not always their default groups.
        disabled = 'project-deleted,rbac-target-deleted'
        config = {'consistency': {'disabled_checks': disabled}}
        self.assertEqual([], cli.Cli(cloud, config).findings())
        self.assertEqual(([], []), (cloud.leaked(), cloud.unreserved()))
