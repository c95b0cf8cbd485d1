"""What the tests of an upgrade share."""

import functools

from neutron_consistency.checks.upgrade import blocker
from neutron_consistency.db.neutron import migrations
from neutron_consistency.tests.functional import base
from neutron_consistency.tests.integration.upgrade import cases
from neutron_consistency.tests.integration.upgrade import newest
from neutron_consistency.tests.integration.upgrade import world
from neutron_consistency.tests.servers import cli
from neutron_consistency.tests.servers import mariadb
from neutron_consistency.tests.servers import postgresql
from neutron_consistency.tests.servers import schema
from neutron_consistency.tests.servers import shared

SERVERS = {s.KIND: s for s in (mariadb.MariaDB, postgresql.PostgreSQL)}


def cases_on(kind):
    return {
        name: case
        for name, case in cases.CASES.items()
        if case.only in (None, kind) and case.stops.release > schema.RELEASE[0]
    }


@functools.lru_cache(maxsize=None)
def _world(kind):
    server = shared.once(lambda: SERVERS[kind]())()
    return shared.once(lambda: world.World(server))()


class TestCase(base.ReconcilerTestCase):
    """Each test has its own copy of the world's database."""

    kind = 'mariadb'

    def setUp(self):
        base.TestCase.setUp(self)
        self.world = _world(self.kind)
        self.db = self.world.copy()
        self.config = {'database': {'connection': self.db.url}}
        self.cli = cli.InProcess(self.world, self.config)

    def blockers(self):
        return self.cli.findings('--check', ','.join(blocker.all_blockers()))

    def upgrade_to(self, migration=None):
        """The whole way, if it has no migration to stop after."""
        revision = migration.revision if migration else 'heads'
        self.assertIsNone(newest.upgrade(self.db, revision))

    def assert_stops_at(self, migration):
        traceback = newest.upgrade(self.db)
        self.assertIn(f'/{migration.revision}_', traceback or 'it passed')

    def upgrade_all_the_way(self):
        if self.kind == 'postgresql':
            stop = migrations.ALL.index(migrations.MYSQL_ONLY)
            self.upgrade_to(migrations.ALL[stop - 1])
            self.assert_stops_at(migrations.MYSQL_ONLY)
        else:
            self.upgrade_to()
