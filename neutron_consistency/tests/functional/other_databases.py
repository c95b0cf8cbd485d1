"""The functional tests that the suites of other database servers run too."""

import testtools

from neutron_consistency.tests.servers import shared

MODULES = (
    'test_checks',
    'test_races',
    'test_segment_ids',
    'test_faults',
    'test_network_guard',
    'test_neighbours',
    'test_port_history',
    'test_database',
)
# Parts of tests' ids.
_LEFT_OUT = (
    # They need one more Neutron, and show nothing of the database.
    'test_stock_neutron',
    'SwitchTest',
    'test_switched_off',
    # They are about Neutron's API.
    'if_match',
    'owner_deletes_first',
    'command_killed',
    # Only MariaDB has the variable.
    'GaleraOptionTest',
)


def load(loader, server, *left_out):
    """:param left_out: names of tests that cannot run on this server."""
    shared.DATABASE_SERVER = server
    suite = loader.loadTestsFromNames(f'{__package__}.{m}' for m in MODULES)
    return loader.suiteClass(
        test
        for test in testtools.iterate_tests(suite)
        if not any(part in test.id() for part in _LEFT_OUT + left_out)
    )
