from neutron_consistency.tests.functional import portable
from neutron_consistency.tests.servers import postgresql


def load_tests(loader, tests, pattern):
    return portable.load(
        loader,
        postgresql.PostgreSQL,
        'test_a_repair_that_cannot_be_journalled',  # has a MySQL trigger
        'NeighbourTest',  # about gap locks, which PostgreSQL does not take
    )
