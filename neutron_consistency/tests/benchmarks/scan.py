"""The checks over a million addresses: time, growth, memory and start-up."""

import argparse
import contextlib
import functools
import os
import pathlib
import subprocess
import sys
import tempfile
import time

from sqlalchemy import event

from neutron_consistency.checks.engine import registry
from neutron_consistency.tests.benchmarks import big_database
from neutron_consistency.tests.benchmarks import big_extras
from neutron_consistency.tests.benchmarks import measuring
from neutron_consistency.tests.benchmarks import other_clouds
from neutron_consistency.tests.benchmarks import uneven_subnets
from neutron_consistency.tests.servers import process
from neutron_consistency.tests.servers import schema

_HAS_PORT = 'p.subnet_id = s.neutron_subnet_id AND p.ip_address = a.ip_address'
_RESERVED = 'a.ipam_subnet_id = s.id'
# Single statements that give each address check's answer; the fastest counts.
BARE_SQL = {
    'ipam-leaked-address': [
        'SELECT STRAIGHT_JOIN a.ip_address FROM ipamsubnets s '
        f'JOIN ipamallocations a ON {_RESERVED} LEFT JOIN ipallocations p '
        f'FORCE INDEX (subnet_id) ON {_HAS_PORT} WHERE p.subnet_id IS NULL',
        'SELECT STRAIGHT_JOIN a.ip_address FROM ipamallocations a '
        f'FORCE INDEX (PRIMARY) JOIN ipamsubnets s ON {_RESERVED} '
        f'LEFT JOIN ipallocations p FORCE INDEX (PRIMARY) ON {_HAS_PORT} '
        'WHERE p.subnet_id IS NULL',
    ],
    'ipam-unreserved-address': [
        'SELECT STRAIGHT_JOIN p.ip_address FROM ipamsubnets s '
        'JOIN ipallocations p ON p.subnet_id = s.neutron_subnet_id '
        f'LEFT JOIN ipamallocations a ON {_RESERVED} '
        'AND a.ip_address = p.ip_address WHERE a.ip_address IS NULL',
        'SELECT STRAIGHT_JOIN p.ip_address FROM ipallocations p '
        'FORCE INDEX (PRIMARY) LEFT JOIN (SELECT neutron_subnet_id, '
        'MIN(id) id FROM ipamsubnets GROUP BY neutron_subnet_id) s '
        'ON s.neutron_subnet_id = p.subnet_id LEFT JOIN ipamallocations a '
        f'ON {_RESERVED} AND a.ip_address = p.ip_address '
        'WHERE a.ip_address IS NULL',
    ],
}
LEAKS = 500
FAULTS = {'ipam-leaked-address': LEAKS}


def best_time(work, runs=3):
    times = []
    for _ in range(runs):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


class Site(measuring.Site):
    def __init__(self, database, directory, *more_config):
        super().__init__(database, directory, *more_config)
        self.directory = directory
        self.longest_transaction = self._began = 0
        event.listen(self.cloud.db.connect(), 'begin', self._begin)
        event.listen(self.cloud.db.connect(), 'commit', self._commit)

    def _begin(self, connection):
        self._began = time.perf_counter()

    def _commit(self, connection):
        length = time.perf_counter() - self._began
        self.longest_transaction = max(self.longest_transaction, length)

    def rows_read(self, work):
        """By the database. Unlike a time, that does not vary."""
        query = "SHOW GLOBAL STATUS WHERE Variable_name LIKE 'Handler_read%'"
        before = sum(int(value) for _, value in self.db.sql(query))
        work()
        return sum(int(value) for _, value in self.db.sql(query)) - before


def run(*argv):
    """Return the program's peak memory in MB."""
    child = subprocess.Popen(
        [process.program(argv[0]), *argv[1:]],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.WEXITSTATUS(status)
    if child.returncode not in (0, 3):
        sys.exit(f'{argv} exited with {child.returncode}')
    return usage.ru_maxrss * 1024 / 1e6


def against_bare_sql(site, work, rounds):
    """The work's seconds, and those of both checks' fastest statements."""
    works = {
        query: functools.partial(site.db.sql, query)
        for queries in BARE_SQL.values()
        for query in queries
    }
    works['ours'] = work
    seconds = measuring.best_seconds(site.db.server, works, rounds)
    bare = sum(min(map(seconds.get, each)) for each in BARE_SQL.values())
    print(f'CPU seconds: {seconds["ours"]:.2f}, bare SQL {bare:.2f}')
    return seconds['ours'] / bare


def report_address_checks(site):
    def scan():
        site.scan(list(BARE_SQL), uneven_subnets.FAULTS)

    ratio = against_bare_sql(site, scan, rounds=5)
    return measuring.meets('uneven subnets, address checks / SQL', ratio, 1.25)


def report_whole_check(site):
    def check():
        peak = run('neutron-consistency', site.option, 'check')
        print(f'check, {LEAKS} findings: {peak:.0f} MB', flush=True)

    ratio = against_bare_sql(site, check, rounds=3)
    return measuring.meets("check / the address checks' SQL", ratio, 8)


def report_growth(small, big, checks):
    """Of each check alone. In one scan, some of them share a reading."""
    print(f'{"check":28}  a tenth      all  growth of rows')
    for check in checks:
        scans = {
            site: functools.partial(site.scan, [check], FAULTS)
            for site in (small, big)
        }
        few, rows = (site.rows_read(scan) for site, scan in scans.items())
        # The clock counts in hundredths, so the small cloud goes ten times.
        scans[small] = lambda scan=scans[small]: [scan() for _ in range(10)]
        seconds = measuring.best_seconds(big.db.server, scans, rounds=2)
        tenth, whole = seconds[small] / 10, seconds[big]
        print(
            f'{check:28} {tenth:7.2f}s {whole:7.2f}s {whole / tenth:7.1f} '
            f'{rows / few:7.1f}',
            flush=True,
        )
    print(f'longest transaction: {big.longest_transaction:.2f} s')


def report_other_cloud(*both):
    with other_clouds.converted(*(site.db for site in both)) as config:
        small, big = (Site(site.db, site.directory, config) for site in both)
        report_growth(small, big, other_clouds.CHECKS)


def report_memory(site, findings):
    big_database.leak(site.db, findings - LEAKS)
    for command in ('check', 'check -f json', 'repair --apply -f json'):
        peak = run('neutron-consistency', site.option, *command.split())
        print(f'{command}, {findings} findings: {peak:.0f} MB', flush=True)


def report_start_up(site):
    theirs = best_time(lambda: run('neutron-db-manage', '--help'), runs=7)
    for command in (['--help'], [site.option, 'status']):
        ours = best_time(
            lambda c=command: run('neutron-consistency', *c), runs=7
        )
        print(f'{command[-1]} / neutron-db-manage --help: {ours / theirs:.2f}')


def size(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument('addresses', type=int, nargs='?', default=1000000)
    return parser.parse_args().addresses


def _healthy(database, addresses):
    big_database.fill(database, addresses)
    big_extras.fill(database, addresses)
    big_database.leak(database, LEAKS)


@contextlib.contextmanager
def sites(*sizes, fill=_healthy):
    with big_database.server() as server, tempfile.TemporaryDirectory() as tmp:
        databases = [schema.neutron_database(server) for _ in sizes]
        for database, addresses in zip(databases, sizes):
            fill(database, addresses)
        yield [Site(database, pathlib.Path(tmp)) for database in databases]


def main():
    addresses = size(__doc__)
    print(f'Neutron {schema.VERSION}, {addresses} addresses', flush=True)
    with sites(addresses, fill=uneven_subnets.fill) as (uneven,):
        met = [report_address_checks(uneven)]
    with sites(addresses // 10, addresses) as (small, big):
        report_start_up(small)
        met.append(report_whole_check(big))
        local = (n for n, c in registry.all_checks().items() if not c.asks)
        report_growth(
            small, big, [n for n in local if n not in other_clouds.SKIPPED]
        )
        report_memory(big, addresses // 10)
        report_other_cloud(small, big)
    sys.exit(not all(met))


if __name__ == '__main__':
    main()
