from neutron_consistency.tests.functional import other_databases
from neutron_consistency.tests.servers import mysql


def load_tests(loader, tests, pattern):
    # The functional suite runs those statements in the same dialect.
    return other_databases.load(loader, mysql.MySQL, 'SegmentIdTest')
