"""The checks over a million addresses: time, growth, memory and start-up."""

import argparse
import contextlib
import os
import pathlib
import subprocess
import sys
import tempfile
import time

from sqlalchemy import event

from neutron_consistency.checks.engine import registry
from neutron_consistency.clients import cloud as cloud_module
from neutron_consistency.cmd import config
from neutron_consistency.reconciler import scanning
from neutron_consistency.tests.benchmarks import big_database
from neutron_consistency.tests.benchmarks import big_extras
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


def best_time(work, runs=3):
    times = []
    for _ in range(runs):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


class Site:
    def __init__(self, server, directory, addresses):
        self.db = schema.neutron_database(server)
        big_database.fill(self.db, addresses)
        big_extras.fill(self.db, addresses)
        big_database.leak(self.db, LEAKS)
        path = process.write_ini(
            directory / f'{addresses}.conf',
            big_extras.CONFIG,
            {'database': {'connection': self.db.url}},
        )
        self.option = f'--config-file={path}'
        self.cloud = cloud_module.Cloud(config.load([self.option]))
        self.longest_transaction = self._began = 0
        event.listen(self.cloud.db.connect(), 'begin', self._begin)
        event.listen(self.cloud.db.connect(), 'commit', self._commit)

    def _begin(self, connection):
        self._began = time.perf_counter()

    def _commit(self, connection):
        length = time.perf_counter() - self._began
        self.longest_transaction = max(self.longest_transaction, length)

    def cost(self, check):
        """Seconds, and the rows that the database read, which do not vary."""

        def scan():
            (result,) = scanning.Scanner(self.cloud).run(
                scanning.Selection([check])
            )
            expected = LEAKS if check == 'ipam-leaked-address' else 0
            if (result.outcome, len(result.findings)) != ('ok', expected):
                sys.exit(
                    f'{check}: {result.note}, {len(result.findings)} found'
                )

        runs, before = 3 if check in BARE_SQL else 2, self._rows_read()
        return best_time(scan, runs), (self._rows_read() - before) / runs

    def _rows_read(self):
        counters = self.db.sql(
            "SHOW GLOBAL STATUS WHERE Variable_name LIKE 'Handler_read%'"
        )
        return sum(int(value) for _, value in counters)

    def bare_seconds(self, check):
        return min(
            best_time(lambda query=query: self.db.sql(query))
            for query in BARE_SQL[check]
        )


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


def report_time(small, big):
    print(f'{"check":28}  a tenth      all  growth of rows  / bare SQL')
    for check, instance in registry.all_checks().items():
        if instance.asks:
            continue
        tenth, few_rows = small.cost(check)
        whole, rows = big.cost(check)
        ratio = ''
        if check in BARE_SQL:
            ratio = f'{whole / big.bare_seconds(check):.2f}'
        print(
            f'{check:28} {tenth:7.2f}s {whole:7.2f}s {whole / tenth:7.1f} '
            f'{rows / few_rows:7.1f} {ratio:>11}',
            flush=True,
        )
    print(f'longest transaction: {big.longest_transaction:.2f} s')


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


@contextlib.contextmanager
def sites(*sizes):
    with big_database.server() as server, tempfile.TemporaryDirectory() as tmp:
        yield [Site(server, pathlib.Path(tmp), each) for each in sizes]


def main():
    addresses = size(__doc__)
    with sites(addresses // 10, addresses) as (small, big):
        print(f'Neutron {schema.VERSION}, {addresses} addresses', flush=True)
        report_start_up(small)
        report_time(small, big)
        report_memory(big, addresses // 10)


if __name__ == '__main__':
    main()
