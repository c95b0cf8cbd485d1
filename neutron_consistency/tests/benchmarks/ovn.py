"""The whole `check` under OVN, beside neutron-ovn-db-sync-util's log mode."""

import argparse
from concurrent import futures
import contextlib
import sys
import time
import typing

import psutil

from neutron_consistency.clients.ovn import ovsdb
from neutron_consistency.tests.benchmarks import big_database
from neutron_consistency.tests.benchmarks import big_ovn
from neutron_consistency.tests.benchmarks import measuring
from neutron_consistency.tests.servers import process
from neutron_consistency.tests.servers import schema

# A child's peak memory starts at its parent's, so its parent must be small.
_METER = """
import os, subprocess, sys
with open(sys.argv[1], 'w') as log:
    child = subprocess.Popen(sys.argv[2:], stdout=log, stderr=log)
_, status, used = os.wait4(child.pid, 0)
print(status, used.ru_utime + used.ru_stime, used.ru_maxrss * 1024 / 1e6)
"""


class Cost(typing.NamedTuple):
    seconds: float
    megabytes: float
    # Of MariaDB and of the northbound server.
    servers: float
    # The most that one write waited: by the clock, and in the server's CPU.
    wait: float
    stall: float

    def __str__(self):
        return (
            '{:.2f} CPU s, {:.0f} MB; the servers {:.2f} CPU s; a write '
            'waited {:.2f} s, for {:.2f} s of the server'.format(*self)
        )


def _used(pid):
    return sum(psutil.Process(pid).cpu_times()[:2])


def _longest_write(cloud, job):
    """Write as Neutron would, until the job ends."""
    server, wait, stall = cloud.ovn.pid('nb'), 0, 0
    with contextlib.closing(big_ovn.connect(cloud.ovn)) as north:
        while not job.done():
            began, used = time.monotonic(), _used(server)
            row = {'external_ids': ovsdb.map_of({'probe': str(began)})}
            north.write(
                [
                    {
                        'op': 'update',
                        'table': 'NB_Global',
                        'where': [],
                        'row': row,
                    }
                ]
            )
            wait = max(wait, time.monotonic() - began)
            stall = max(stall, _used(server) - used)
            time.sleep(0.02)
    return wait, stall


def measure(cloud, argv):
    """The program must exit with 0: for `check`, nothing was found."""
    log = cloud.dir / 'measured.log'
    pids = int((cloud.db.server.dir / 'pid').read_text()), cloud.ovn.pid('nb')
    before = sum(map(_used, pids))
    meter = (sys.executable, '-S', '-c', _METER, log)
    with futures.ThreadPoolExecutor(1) as pool:
        job = pool.submit(process.run, *meter, *argv, env=cloud.env)
        waits = _longest_write(cloud, job)
    status, *own = map(float, job.result().split())
    if status:
        sys.exit(f'{argv} failed: {log.read_text()[-3000:]}')
    return Cost(*own, sum(map(_used, pids)) - before, *waits)


def sync_tool(cloud, mode='log'):
    options = {
        'ml2': {'mechanism_drivers': 'ovn'},
        'ovn': {'neutron_sync_mode': mode, 'ovsdb_connection_timeout': 600},
    }
    files = (
        cloud.config_file,
        process.write_ini(cloud.dir / 'sync.conf', options),
    )
    program = process.program('neutron-ovn-db-sync-util')
    return [program, *(f'--config-file={path}' for path in files)]


def costs(cloud, rounds, **programs):
    """They take turns. Each has its least time, and its worst of the rest."""
    runs = {name: [] for name in programs}
    for _ in range(rounds):
        for name, argv in programs.items():
            runs[name].append(measure(cloud, argv))
            print(f'  {name}: {runs[name][-1]}', flush=True)
    return [
        Cost(*map(max, zip(*each)))._replace(seconds=min(each).seconds)
        for each in runs.values()
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--ports', type=int, default=20000)
    parser.add_argument('--rounds', type=int, default=1)
    args = parser.parse_args()
    with contextlib.ExitStack() as stack:
        server = stack.enter_context(big_database.server())
        database = schema.neutron_database(server)
        cloud = stack.enter_context(big_ovn.BigCloud(database))
        check = cloud.cli.argv('check')
        cloud.grow_to(args.ports)
        print(f'Neutron {schema.VERSION}, {args.ports} ports', flush=True)
        ours, theirs = costs(
            cloud, args.rounds, check=check, sync=sync_tool(cloud)
        )
        cloud.grow_to(10 * args.ports)
        print(f'{10 * args.ports} ports', flush=True)
        (big,) = costs(cloud, args.rounds, check=check)
        (id,) = cloud.db.column('SELECT MAX(id) FROM networks')
        one = [*check, '--check=ovn-*', f'--network={id}']
        costs(cloud, args.rounds, network=one)
    met = [
        measuring.meets('CPU / sync', ours.seconds / theirs.seconds, 0.1),
        measuring.meets('MB / sync', ours.megabytes / theirs.megabytes, 0.33),
        measuring.meets('ten times the ports', big.seconds / ours.seconds, 10),
        measuring.meets('seconds that a write stalled', big.stall, 1),
    ]
    sys.exit(not all(met))


if __name__ == '__main__':
    main()
