"""Measures work on a machine that may be busy with something else."""

import collections
import os
import sys
import time

import psutil

from neutron_consistency.clients import cloud as cloud_module
from neutron_consistency.cmd import config
from neutron_consistency.reconciler import scanning
from neutron_consistency.tests.benchmarks import big_extras
from neutron_consistency.tests.servers import process


class Site:
    """A database, and the configuration with which every check runs on it."""

    def __init__(self, database, directory, *more_config):
        self.db = database
        path = process.write_ini(
            directory / f'{database.name}.conf',
            big_extras.CONFIG,
            {'database': {'connection': database.url}},
            *more_config,
        )
        self.option = f'--config-file={path}'
        self.cloud = cloud_module.Cloud(config.load([self.option]))

    def scan(self, checks, expected):
        """:param expected: the number of findings of each check with any."""
        selection = scanning.Selection(checks)
        for result in scanning.Scanner(self.cloud).run(selection):
            check, found = result.check, len(result.findings)
            if (result.outcome, found) != ('ok', expected.get(check, 0)):
                sys.exit(f'{check}: {result.note}, {found} found')


def best_seconds(server, works, rounds=3):
    """Each work's least CPU time: ours, our children's and the database's.

    The works take turns, so that a slow minute is slow for all of them.
    """
    database = psutil.Process(int((server.dir / 'pid').read_text()))

    def used():
        others = *os.times()[2:4], *database.cpu_times()[:2]
        return time.process_time() + sum(others)

    seconds = collections.defaultdict(list)
    for _ in range(rounds):
        for name, work in works.items():
            before = used()
            work()
            seconds[name].append(used() - before)
    return {name: min(each) for name, each in seconds.items()}


def meets(what, ratio, goal):
    print(f'{what}: {ratio:.2f} (at most {goal})', flush=True)
    return ratio <= goal
