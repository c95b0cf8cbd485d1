"""The time until OVN is whole, beside neutron-ovn-db-sync-util's repair mode.

Both meet the same damage, one after the other. `check` must then find nothing.
"""

import argparse
import contextlib
import subprocess
import sys
import time
import typing

import psutil

from neutron_consistency.clients.ovn import names as ovn
from neutron_consistency.clients.ovn import ovsdb
from neutron_consistency.tests.benchmarks import big_database
from neutron_consistency.tests.benchmarks import big_ovn
from neutron_consistency.tests.benchmarks import measuring
from neutron_consistency.tests.benchmarks import ovn as log_mode
from neutron_consistency.tests.integration.ovn.drift import cloud as drift
from neutron_consistency.tests.servers import schema

REPAIR = 'repair', '--apply', *drift.ALL, '--limit=100000'
_IS_A_SERVERS = ['port_security', '!=', ovsdb.set_of([])]


class Cost(typing.NamedTuple):
    seconds: float
    # This is the most that the program and its children held at once. A page
    # that they share counts once.
    megabytes: float

    def __str__(self):
        return f'{self.seconds:.1f} s, {self.megabytes:.0f} MB'


def measure(cloud, argv, codes=(0,)):
    path, began, most = cloud.dir / 'measured.log', time.monotonic(), 0
    with path.open('w') as log:
        job = psutil.Popen(
            argv, env=cloud.env, stdout=log, stderr=subprocess.STDOUT
        )
        while job.poll() is None:
            with contextlib.suppress(psutil.Error):
                family = job, *job.children(recursive=True)
                most = max(most, sum(p.memory_full_info().pss for p in family))
            time.sleep(0.1)
    if job.returncode not in codes:
        sys.exit(f'{argv} failed: {path.read_text()[-3000:]}')
    return Cost(time.monotonic() - began, most / 1e6)


def _take_out(north, table, column, rows, *where):
    members = ovsdb.set_of(ovsdb.reference(row.uuid) for row in rows)
    mutation = {'mutations': [[column, 'delete', members]], 'where': where}
    north.write([{'op': 'mutate', 'table': table, **mutation}])


def lose_ports(north, number):
    """They are spread evenly over the networks."""
    rows = sorted(north.select(ovn.PORT, 'name', _IS_A_SERVERS), key=_name)
    _take_out(north, ovn.SWITCH, 'ports', rows[:number])


def lose_ports_and_rules(north):
    lose_ports(north, big_ovn.PORTS_PER_NETWORK)
    rows = north.select(ovn.ACL, '_uuid', ['action', '!=', 'drop'])
    _take_out(north, ovn.GROUP, 'acls', rows)


def open_ports(north, number):
    rows = sorted(north.select(ovn.PORT, 'name', _IS_A_SERVERS), key=_name)
    is_drop_group = ['name', '==', ovn.DROP_GROUP]
    _take_out(north, ovn.GROUP, 'ports', rows[:number], is_drop_group)


def _name(row):
    return row.name


def compare(cloud, what, damage):
    """Return whether we meet the goals for this damage."""
    costs = []
    for argv in cloud.cli.argv(*REPAIR), log_mode.sync_tool(cloud, 'repair'):
        damage(cloud.north)
        costs.append(measure(cloud, argv))
        # The tool's rows are not all whole, so we finish its work.
        left = cloud.cli.json(*REPAIR, codes=[0])
        print(f'  {costs[-1]}, and {len(left)} findings left', flush=True)
    ours, theirs = costs
    return [
        measuring.meets(f'{what}: time', ours.seconds / theirs.seconds, 0.5),
        measuring.meets(f'{what}: MB', ours.megabytes / theirs.megabytes, 1),
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--ports', type=int, default=20000)
    ports = parser.parse_args().ports
    print(f'Neutron {schema.VERSION}', flush=True)
    with big_database.server() as server:
        with big_ovn.BigCloud(schema.neutron_database(server)) as cloud:
            cloud.add_rules(1000)
            met = compare(cloud, '1000 ports and rules', lose_ports_and_rules)
        with big_ovn.BigCloud(schema.neutron_database(server)) as cloud:
            cloud.grow_to(ports)
            met += compare(
                cloud,
                f'200 of {ports} ports',
                lambda north: lose_ports(north, 200),
            )
            open_ports(cloud.north, ports * 9 // 10)
            check = measure(cloud, cloud.cli.argv('check'), codes=[3])
            repair = measure(cloud, cloud.cli.argv(*REPAIR))
    print(f'  check: {check}; repair: {repair}')
    ratio = repair.seconds / check.seconds
    met.append(measuring.meets('open ports: repair / check', ratio, 3))
    sys.exit(not all(met))


if __name__ == '__main__':
    main()
