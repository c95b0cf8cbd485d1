import contextlib

import testtools

from neutron_consistency.tests.integration.ipam import clouds
from neutron_consistency.tests.integration.storm import audit
from neutron_consistency.tests.integration.storm import storm
from neutron_consistency.tests.servers import cli
from neutron_consistency.tests.servers import neutron
from neutron_consistency.tests.servers import process
from neutron_consistency.tests.servers import schema
from neutron_consistency.tests.servers import shared

# Far shorter than is wise, so that repairs meet requests in flight.
EAGER_WORKER = {
    'scan_interval': 2,
    'grace_period': 2,
    'auto_repair': ','.join(
        [
            'ipam-leaked-address',
            'ipam-unreserved-address',
            'ipam-orphan-subnet',
            'segment-leaked-id',
            'segment-unreserved-id',
            'binding-orphan-level',
            'binding-missing',
        ]
    ),
}


def report(title, cloud, ledger, **extra):
    figures = {**extra, **audit.figures(cloud, ledger)}
    cells = ' | '.join(f'{name}: {value}' for name, value in figures.items())
    print(f'| {schema.VERSION} {title} | {cells} |')


class StormTest(testtools.TestCase):
    def test_with_the_plugin_nothing_is_left_and_nothing_is_harmed(self):
        self.assert_clean_after_a_storm('internal')

    def test_nor_with_the_plugin_and_our_ipam_driver(self):
        self.assert_clean_after_a_storm('consistency')

    def assert_clean_after_a_storm(self, ipam_driver):
        config = {**clouds.config(ipam_driver), 'consistency': EAGER_WORKER}
        cloud = self.useFixture(
            neutron.Neutron(
                shared.neutron_database(), config=config, workers=2
            )
        )
        cloud.run_periodic_workers()
        ledger = storm.Storm(cloud).run()
        command = cli.Cli(cloud)
        with contextlib.suppress(AssertionError):  # those below say more
            process.wait_until(
                lambda: not command.findings(), 'the last repairs', 60, pause=2
            )
        journal = command.json('history')
        title = f'plugin, {ipam_driver} IPAM'
        lost = sum('IpamAllocation' in why for why in clouds.retries(cloud))
        report(title, cloud, ledger, repairs=len(journal), collisions=lost)

        dirt = audit.dirt(cloud, ledger)
        self.assertEqual({kind: [] for kind in dirt}, dirt)
        self.assertEqual([], command.findings())
        self.assertNotEqual([], journal)
        self.assertEqual([], audit.repairs_of_the_living(journal, ledger))

    def test_stock_neutron_leaves_dirt(self):
        database = shared.neutron_database(migrate=False)
        cloud = self.useFixture(
            neutron.Neutron(database, neutron.STOCK, workers=2)
        )
        ledger = storm.Storm(cloud).run()
        report('stock', cloud, ledger)

        dirt = audit.dirt(cloud, ledger)
        self.assertNotEqual([], dirt['leaked addresses'])
        self.assertNotEqual([], dirt['ports of failed bulks'])
