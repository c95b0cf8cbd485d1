from neutron_consistency.tests.functional import portable
from neutron_consistency.tests.servers import postgresql


def load_tests(loader, tests, pattern):
    return portable.load(
        loader,
        postgresql.PostgreSQL,
        'NeighbourTest',  # about gap locks, which PostgreSQL does not take
    )
