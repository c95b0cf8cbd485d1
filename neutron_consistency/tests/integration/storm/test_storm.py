import contextlib

import testtools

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
        cloud = self.useFixture(
            neutron.Neutron(
                shared.neutron_database(),
                config={'consistency': EAGER_WORKER},
                workers=2,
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
        report('plugin', cloud, ledger, repairs=len(journal))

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
