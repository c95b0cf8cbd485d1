"""What the tests that drive a real Neutron share."""

from concurrent import futures

from oslo_utils import importutils
import testtools

from neutron_consistency.tests.servers import cli
from neutron_consistency.tests.servers import neutron
from neutron_consistency.tests.servers import process
from neutron_consistency.tests.servers import shared


@shared.once
def stock():
    """Neutron without the plugin, and without our tables."""
    return neutron.Neutron(
        shared.neutron_database(migrate=False), neutron.STOCK, workers=2
    )


@shared.once
def guarded():
    """Neutron with the plugin and nothing else: no migration, no option."""
    return neutron.Neutron(shared.neutron_database(migrate=False), workers=2)


@shared.once
def migrated():
    """Neutron with the plugin and our tables; its worker is off."""
    return neutron.Neutron(shared.neutron_database(), workers=2)


def empty(database):
    """Remove every resource, so that a test sees no other's faults."""
    pools = [
        f'ml2_{t}_allocations' for t in ('vlan', 'vxlan', 'geneve', 'gre')
    ]
    statements = [
        f'DELETE FROM {table} {"WHERE allocated" * (table in pools)}'
        for table in database.tables()
        if not table.startswith(('alembic', 'consistency_hosts'))
    ]
    database.without_foreign_keys(*statements)


class TestCase(testtools.TestCase):
    def start(self, database=None, **kwargs):
        """A Neutron for this test alone."""
        database = database or shared.neutron_database(migrate=False)
        return self.useFixture(neutron.Neutron(database, **kwargs))

    def in_background(self, function, *args, **kwargs):
        # If another thread is the first to import it, Python hangs at exit.
        importutils.try_import('eventlet')
        pool = futures.ThreadPoolExecutor(1)
        self.addCleanup(pool.shutdown, wait=False)
        return pool.submit(function, *args, **kwargs)

    def without_waiting(self, database, function, *args, **kwargs):
        """Return the function's result; fail if it waits for a lock."""
        others, seen = set(database.lock_waits()), set()
        call = self.in_background(function, *args, **kwargs)
        while not futures.wait([call], timeout=0.3).done:
            # One sighting may be of a lock that is about to be released.
            earlier, seen = seen, set(database.lock_waits()) - others
            self.assertEqual(set(), earlier & seen, 'It waits for a lock')
        return call.result()

    def until_it_waits(self, database, function, *args, **kwargs):
        """Start the function; return its future once it waits for a lock."""
        call = self.in_background(function, *args, **kwargs)
        process.wait_until(
            lambda: call.done() or database.lock_waits(), 'a wait for a lock'
        )
        if call.done():
            self.fail(f'It did not wait for a lock: {call.result()}')
        return call

    def held_bulk(self, cloud, stage, network_id, *ports):
        """Start a bulk, and pause it in the driver at its first port."""
        hold = cloud.hold(stage)
        self.addCleanup(hold.release)
        first = {**ports[0], 'name': hold.name}
        bulk = self.in_background(cloud.bulk, network_id, first, *ports[1:])
        hold.wait()
        return hold, bulk


class ReconcilerTestCase(TestCase):
    """Starts from an empty cloud that has our tables."""

    def setUp(self):
        super().setUp()
        self.cloud = self.the_cloud()
        self.db = self.cloud.db
        empty(self.db)
        self.cli = self.the_cli()

    def the_cloud(self):
        return migrated()

    def the_cli(self):
        return cli.InProcess(self.cloud)

    def with_options(self, **options):
        return cli.InProcess(self.cloud, {'consistency': options})

    def assert_outcomes(self, expected, rows):
        self.assertEqual(expected, [row['outcome'] for row in rows], rows)

    def assert_error(self, code, message, result):
        self.assertEqual(code, result.code, result)
        self.assertIn(message, result.err)
