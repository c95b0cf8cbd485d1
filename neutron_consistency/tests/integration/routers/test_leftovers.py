"""What failed for a user works after the repair, or after the advice."""

import re

from neutron_consistency.tests.functional import plants
from neutron_consistency.tests.functional import plants_routers as routers
from neutron_consistency.tests.functional import plants_sharing
from neutron_consistency.tests.integration.refusals import clouds
from neutron_consistency.tests.integration.routers import test_repairs
from neutron_consistency.tests.servers import cli
from neutron_consistency.tests.servers import keystone_stand_in
from neutron_consistency.tests.servers import neutron
from neutron_consistency.tests.servers import schema
from neutron_consistency.tests.servers import shared


@shared.once
def with_dns():
    config = {
        'DEFAULT': {
            'external_dns_driver': 'file',
            'dns_domain': 'cloud.test.',
        },
        'ml2': {'extension_drivers': 'port_security,dns'},
    }
    return clouds.Agents(shared.neutron_database(), config=config)


class LeftoverTest(test_repairs.RouterTestCase):
    def the_cloud(self):
        return with_dns()

    def routed_network(self, **attributes):
        self.external = plants.external_network(self.cloud)
        network_id = self.cloud.create('network', **attributes)['id']
        routers.attach(
            self.cloud,
            routers.router(self.cloud, self.external),
            subnet_id=self.cloud.subnet(network_id, '10.0.0.0/24'),
        )
        return network_id

    def test_a_router_gets_its_gateway_back(self):
        port = self.cloud.create('port', network_id=self.routed_network())
        healthy = self.cloud.show('router', self.router_id)
        self.db.sql('UPDATE routers SET gw_port_id = NULL')

        def gateway():
            router = self.cloud.show('router', self.router_id)
            return router['external_gateway_info']

        self.assertIsNone(gateway())
        self.undo(self.repair('--action=link'))
        self.assertIsNone(gateway())
        finding = self.repair('--action=link')
        self.assertEqual(healthy['external_gateway_info'], gateway())

        self.cloud.create(
            'floatingip', floating_network_id=self.external, port_id=port['id']
        )
        refused = self.cli.run('undo', finding['id'])
        self.assert_error(1, 'a new floating IP', refused)
        self.assertIsNotNone(gateway())

    def test_the_next_association_is_published(self):
        network_id = self.routed_network(dns_domain='example.org.')
        floating = self.cloud.create(
            'floatingip', floating_network_id=self.external
        )

        def boot_and_delete(name):
            """Was the name published, and was a duplicate record logged?"""
            port = self.cloud.create(
                'port', network_id=network_id, dns_name=name
            )
            log_start = len(self.cloud.log)
            self.cloud.update('floatingip', floating['id'], port_id=port['id'])
            is_duplicate = 'Duplicate' in self.cloud.log[log_start:]
            self.assertEqual([], self.cli.findings())
            record = self.cloud.dir / f'dns-{name}.example.org.'
            was_published = record.exists()
            (row,) = self.db.sql('SELECT * FROM floatingipdnses')
            self.cloud.delete('port', port['id'])
            # Only releases with the fix delete the row.
            if not self.db.sql('SELECT * FROM floatingipdnses'):
                self.assertGreater(schema.RELEASE, (24,))
                self.db.sql(
                    'INSERT INTO floatingipdnses VALUES (%s, %s, %s, %s, %s)',
                    *row,
                )
            return was_published, is_duplicate

        self.assertEqual((True, False), boot_and_delete('web'))
        self.assertEqual((False, False), boot_and_delete('web'))
        self.assertEqual((True, True), boot_and_delete('mail'))
        for name in 'mail', 'web':
            self.repair_undo_and_repair()
            self.assertEqual((True, False), boot_and_delete(name))

    def test_the_advice_shares_the_network(self):
        at = plants_sharing.rbac_target_name(self.cloud).fields
        keystone = self.useFixture(keystone_stand_in.Keystone())
        keystone.projects = {neutron.PROJECT: 'owner', 'b' * 32: 'demo'}
        self.cli = cli.InProcess(
            self.cloud, {'consistency_neutron': keystone.options}
        )

        def is_shared():
            demo = clouds.identity('b' * 32, 'member,reader')
            path = f'networks/{at["network_id"]}'
            return self.cloud.api('GET', path, headers=demo).status == 200

        self.assertFalse(is_shared())
        (finding,) = self.cli.findings('--check=rbac-target-name')
        project_id, id = re.search(
            r'rbac set --target-project (\S+) (\S+)$', finding['detail']
        ).groups()
        body = {'rbac_policy': {'target_tenant': project_id}}
        self.cloud.expect(200, 'PUT', f'rbac-policies/{id}', body)
        self.assertTrue(is_shared())
        self.assertEqual([], self.cli.findings('--check=rbac-target-name'))
