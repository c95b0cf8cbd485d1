from neutron_consistency.tests.functional import other_databases
from neutron_consistency.tests.servers import postgresql


def load_tests(loader, tests, pattern):
    return other_databases.load(
        loader,
        postgresql.PostgreSQL,
        'NeighbourTest',  # about gap locks, which PostgreSQL does not take
    )
