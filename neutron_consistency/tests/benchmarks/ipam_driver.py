"""The cost of a port create with each IPAM driver, as a subnet fills.

Two servers share a database and its subnets, and take turns. All of it takes
a quarter of an hour, mostly in the internal driver's bulks.
"""

import argparse
import collections
import contextlib
import itertools
import statistics
import sys
import time
from typing import NamedTuple

import psutil

from neutron_consistency.tests.benchmarks import full_subnet
from neutron_consistency.tests.servers import neutron
from neutron_consistency.tests.servers import schema
from neutron_consistency.tests.servers import shared

STOCK, OURS = DRIVERS = ('internal', 'consistency')
FULL = 40000


class Case(NamedTuple):
    ports: int
    held: int
    driver: str


class Cost(NamedTuple):
    neutron: float
    database: float
    wall: float

    @property
    def cpu(self):
        return self.neutron + self.database


def cpu_seconds(pid):
    parent = psutil.Process(pid)
    family = [parent, *parent.children(recursive=True)]
    return sum(sum(each.cpu_times()[:2]) for each in family)


def create(cloud, subnet, ports):
    """Send one request, and return its cost."""
    database = int((cloud.db.server.dir / 'pid').read_text())
    pids = (cloud.process.pid, database)
    before = [*map(cpu_seconds, pids), time.monotonic()]
    if ports == 1:
        created = [cloud.create('port', network_id=subnet.network_id)]
    else:
        bulk = cloud.bulk(subnet.network_id, *[{}] * ports, timeout=3600)
        if bulk.status != 201:
            sys.exit(f'the bulk failed: {bulk[:2]}')
        created = bulk.body['ports']
    ended = time.monotonic()
    after = [*map(cpu_seconds, pids), ended]
    subnet.remove(created)
    return Cost(*(end - start for start, end in zip(before, after)))


def start(database, driver):
    config = {'DEFAULT': {'ipam_driver': driver}}
    return neutron.Neutron(database, neutron.STOCK, config)


def measure(options):
    """Return the costs of each case's requests."""
    database = shared.neutron_database(migrate=False)
    cidr = '2001:db8::/64' if options.ipv6 else '10.0.0.0/16'
    costs = collections.defaultdict(list)
    with contextlib.ExitStack() as stack:
        clouds = {
            driver: stack.enter_context(start(database, driver))
            for driver in options.drivers
        }
        for cloud in clouds.values():  # the first requests fill caches
            warm_up = full_subnet.FullSubnet(cloud, cidr, 10)
            for ports in (1, 2, 1):
                create(cloud, warm_up, ports)
        subnets = {
            held: full_subnet.FullSubnet(cloud, cidr, held)
            for held in options.held
        }
        database.sql('ANALYZE TABLE ports, ipallocations, ipamallocations')
        cases = itertools.product(options.ports, options.held, clouds)
        for case in [Case(*case) for case in cases] * options.repeats:
            if sum(cost.cpu for cost in costs[case]) < options.seconds:
                cloud, subnet = clouds[case.driver], subnets[case.held]
                costs[case].append(create(cloud, subnet, case.ports))
    return costs


def missed_targets(means):
    """Print the ratios that this run has the cases for."""
    missed = False
    for title, case, base, limit in (
        ('full, to stock', (FULL, OURS), (FULL, STOCK), 1 / 6),
        ('full, to empty', (FULL, OURS), (0, OURS), 1.5),
        # The two do nearly the same work, so this allows for noise.
        ('empty, to stock', (0, OURS), (0, STOCK), 1.05),
    ):
        with contextlib.suppress(KeyError):
            ratio = means[(1, *case)].cpu / means[(1, *base)].cpu
            print(f'One port, CPU, {title}: {ratio:.3f} (limit {limit:.3f})')
            missed |= ratio > limit
    return missed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add('--held', type=int, nargs='+', default=[0, 1000, 10000, FULL])
    add('--ports', type=int, nargs='+', default=[1, 100], help='per request')
    add('--drivers', nargs='+', choices=DRIVERS, default=DRIVERS)
    add('--repeats', type=int, default=100, help='of a case, at most')
    add('--seconds', type=int, default=20, help='of CPU that end the repeats')
    add('--ipv6', action='store_true', help='in a /64, not a /16')

    means = {}
    costs = measure(parser.parse_args())
    print(f'Neutron {schema.VERSION}, mean seconds for a request')
    print('ports   held driver      neutron database     wall requests')
    for case, runs in costs.items():
        means[case] = Cost(*map(statistics.mean, zip(*runs)))
        print(
            '{:5} {:6} {:11}{:8.3f} {:8.3f} {:8.3f} {:8}'.format(
                *case, *means[case], len(runs)
            )
        )
    return missed_targets(means)


if __name__ == '__main__':
    sys.exit(main())
