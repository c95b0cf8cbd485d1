"""Gives a running Neutron something to report, and writes the report."""

from neutron_consistency.tests.functional import plants
from neutron_consistency.tests.servers import cli


def write(cloud, path):
    """It needs our tables, and leaves five leaked addresses in the cloud."""
    network, subnet = cloud.network(name='report')
    for _ in range(3):
        cloud.create('port', network_id=network)
    held = cloud.db.column(
        'SELECT ip_address FROM ipallocations WHERE subnet_id = %s', subnet
    )
    free = (f'10.0.0.{n}' for n in range(100, 110))
    plants.leak(cloud, subnet, *[a for a in free if a not in held][:7])

    command = cli.InProcess(cloud)
    found = command.findings('--subnet', subnet)
    command.repair_now(*(finding['id'] for finding in found[:2]))
    command.json('scan')
    result = command.run('report', '--output', path)
    if result.code != 3:
        raise AssertionError(result)
