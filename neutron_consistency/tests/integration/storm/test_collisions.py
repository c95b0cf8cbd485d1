"""Requests collide no more often with our IPAM driver than with Neutron's.

Small pools are the hardest case: there, ours is no faster.
"""

import math
import os

from neutron_consistency.tests.functional import base
from neutron_consistency.tests.integration.ipam import clouds
from neutron_consistency.tests.integration.ipam import contention
from neutron_consistency.tests.servers import galera
from neutron_consistency.tests.servers import mariadb
from neutron_consistency.tests.servers import schema
from neutron_consistency.tests.servers import shared

POOLS = int(os.environ.get('STORM_POOLS', 30))


class CollisionTest(base.TestCase):
    def test_on_one_database_server(self):
        database = shared.neutron_database(migrate=False)
        self.compare('one server', [database])

    def test_on_two_galera_nodes(self):
        first, second = self.useFixture(galera.Cluster()).nodes
        database = schema.neutron_database(first, migrate=False)
        self.compare(
            'Galera', [database, mariadb.Database(second, database.name)]
        )

    def compare(self, title, databases):
        workers = contention.CLIENTS // len(databases)
        servers = {
            driver: [
                self.start(db, config=clouds.config(driver), workers=workers)
                for db in databases
            ]
            for driver in ('internal', 'consistency')
        }
        stock = ours = 0
        for _ in range(POOLS):  # in turns, so that both meet the same load
            stock += contention.fill_pools(servers['internal'], 1)
            ours += contention.fill_pools(servers['consistency'], 1)
        print(
            f'| {schema.VERSION} {title} | retries in '
            f'{POOLS * len(contention.POOL)} ports | internal: {stock} '
            f'| consistency: {ours} |'
        )
        self.assertGreater(stock, 0, 'the race never happened')
        # Counts of chance events: allow three standard deviations.
        self.assertLess(ours - stock, 3 * math.sqrt(ours + stock))
