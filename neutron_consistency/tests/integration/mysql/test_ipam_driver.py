"""Our IPAM driver counts IPv4 addresses with a function of MySQL's."""

from neutron_consistency.tests.integration.ipam import test_differential
from neutron_consistency.tests.servers import mysql
from neutron_consistency.tests.servers import shared


def load_tests(loader, tests, pattern):
    shared.DATABASE_SERVER = mysql.MySQL
    return loader.loadTestsFromTestCase(test_differential.ServerTest)
