"""The report with 100,000 findings: time, growth, memory and the page."""

import argparse
import os
import subprocess
import sys

from neutron_consistency.tests.integration.report import browser
from neutron_consistency.tests.servers import cli
from neutron_consistency.tests.servers import schema
from neutron_consistency.tests.unit import small_cloud
from neutron_consistency.tests.unit import troubled_cloud

_PER_SUBNET = 200


def fill(cloud, subnets):
    cloud.db.sql('BEGIN')
    for n in subnets:
        _, id = troubled_cloud.subnet(cloud, f'net-{n}', '10.0.0', used=20)
        cloud.db.connection.executemany(
            'INSERT INTO ipamallocations (ip_address, ipam_subnet_id, status) '
            "VALUES (?, ?, 'ALLOCATED')",
            (
                (f'10.0.0.{30 + host}', small_cloud.id_of(id))
                for host in range(_PER_SUBNET)
            ),
        )
    cloud.db.sql('COMMIT')


def cost(cloud, *arguments):
    """CPU seconds and peak MB. On SQLite they include the database's."""
    child = subprocess.Popen(
        cli.Cli(cloud).argv(*arguments),
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.WEXITSTATUS(status)
    if child.returncode != 3:
        sys.exit(f'{arguments} exited with {child.returncode}')
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6


def drawing_seconds(tab, path):
    tab.call('Performance.enable', timeDomain='threadTicks')
    tab.open(path)
    tab.screenshot(900)
    metrics = tab.call('Performance.getMetrics')['metrics']
    tab.call('Performance.disable')
    return next(m['value'] for m in metrics if m['name'] == 'TaskDuration')


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('findings', type=int, nargs='?', default=100000)
    subnets = parser.parse_args().findings // _PER_SUBNET
    print(f'Neutron {schema.VERSION}, SQLite')
    with small_cloud.SmallCloud() as cloud, browser.Browser() as tab:
        path = cloud.dir / 'report.html'
        for added in (range(subnets // 10), range(subnets // 10, subnets)):
            fill(cloud, added)
            check, _ = cost(cloud, 'check')
            report, peak = cost(cloud, 'report', '--output', path)
            print(
                f'{added.stop * _PER_SUBNET} findings: {report:.1f} s of CPU, '
                f'{report / check:.2f} of check, {peak:.0f} MB; the page has '
                f'{path.stat().st_size / 1000:.0f} kB, and takes Chromium '
                f'{drawing_seconds(tab, path):.2f} s',
                flush=True,
            )


if __name__ == '__main__':
    main()
