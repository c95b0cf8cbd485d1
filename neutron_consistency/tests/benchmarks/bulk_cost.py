"""SQL statements of a healthy bulk of 20, with and without the plugin."""

import statistics
import sys

from neutron_consistency.tests.servers import neutron
from neutron_consistency.tests.servers import schema
from neutron_consistency.tests.servers import shared

LIMIT = 1.01


def statements(plugins):
    database = shared.neutron_database()
    observer = database.connect().cursor()

    def questions():
        observer.execute("SHOW GLOBAL STATUS LIKE 'Questions'")
        return int(observer.fetchone()[1])

    counts = []
    with neutron.Neutron(database, plugins) as cloud:
        for _ in range(9):
            network, _ = cloud.network()
            before = questions()
            if cloud.bulk(network, *[{}] * 20).status != 201:
                sys.exit('the bulk failed')
            counts.append(questions() - before - 1)
    # Neutron's own count strays both ways, by up to a hundred.
    return statistics.median(counts)


def main():
    stock, guarded = statements(neutron.STOCK), statements(neutron.GUARDED)
    print(
        f'Neutron {schema.VERSION}: {stock} statements on stock, {guarded} '
        f'with the plugin; ratio {guarded / stock:.4f} (limit {LIMIT})'
    )
    return guarded / stock > LIMIT


if __name__ == '__main__':
    sys.exit(main())
