"""What the tests that drive a real Neutron share."""

from concurrent import futures

import testtools

from neutron_consistency.tests.servers import neutron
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


class TestCase(testtools.TestCase):
    def start(self, database=None, **kwargs):
        """A Neutron for this test alone."""
        database = database or shared.neutron_database(migrate=False)
        return self.useFixture(neutron.Neutron(database, **kwargs))

    def in_background(self, function, *args, **kwargs):
        pool = futures.ThreadPoolExecutor(1)
        self.addCleanup(pool.shutdown, wait=False)
        return pool.submit(function, *args, **kwargs)

    def held_bulk(self, cloud, stage, network_id, *ports):
        """Start a bulk, and pause it in the driver at its first port."""
        hold = cloud.hold(stage)
        self.addCleanup(hold.release)
        first = {**ports[0], 'name': hold.name}
        bulk = self.in_background(cloud.bulk, network_id, first, *ports[1:])
        hold.wait()
        return hold, bulk
