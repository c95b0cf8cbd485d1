"""This suite has the tests of the ovn suite that need only an ovsdb-server."""

import pkgutil

import testtools

from neutron_consistency.tests.integration.ovn import drift
from neutron_consistency.tests.integration.ovn.drift import small


def load_tests(loader, tests, pattern):
    modules = pkgutil.iter_modules(drift.__path__, f'{drift.__name__}.')
    suite = loader.loadTestsFromNames(
        each.name for each in modules if '.test_' in each.name
    )
    if loader.errors:
        raise ImportError('\n'.join(loader.errors))
    return loader.suiteClass(
        test
        for test in testtools.iterate_tests(suite)
        if isinstance(test, small.TestCase)
    )
