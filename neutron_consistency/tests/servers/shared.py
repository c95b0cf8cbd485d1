"""Servers that start on first use and serve every test of this process."""

import atexit
import functools
import signal
import sys

from neutron_consistency.tests.servers import mariadb
from neutron_consistency.tests.servers import schema


def once(make_fixture):
    """Decorate a function that returns a fixture."""

    @functools.lru_cache(maxsize=None)
    @functools.wraps(make_fixture)
    def started():
        # Servers have process groups of their own, so no signal reaches them.
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
        fixture = make_fixture()
        fixture.setUp()
        atexit.register(fixture.cleanUp)
        return fixture

    return started


# A suite for another server sets this before its first test.
DATABASE_SERVER = mariadb.MariaDB


@once
def database_server():
    return DATABASE_SERVER()


def neutron_database(*, migrate=True):
    return schema.neutron_database(database_server(), migrate=migrate)
