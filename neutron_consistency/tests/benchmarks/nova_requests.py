"""How many requests a scan makes to Nova, as the number of ports grows.

python -m neutron_consistency.tests.benchmarks.nova_requests
"""

import time

from neutron_consistency.tests.servers import cli
from neutron_consistency.tests.servers import neutron
from neutron_consistency.tests.servers import nova_stand_in
from neutron_consistency.tests.servers import shared

CHECKS = (
    'port-deleted-server',
    'port-unknown-server',
    'port-abandoned-create',
    'port-rescheduled',
)
# Ports, the servers that they name, and how many of those are deleted.
SIZES = (
    (25_000, 25_000, 100),
    (100_000, 25_000, 100),
    (100_000, 100_000, 100),
    (100_000, 100_000, 1000),
)
ID_PREFIX = '00000000-0000-4000-8000-'


def fill(database, network_id, ports, servers):
    """Replace all ports with bound ones, spread evenly over the servers."""
    first = 1_000_000  # clear of the attributes of Neutron's own resources
    numbers = f'FROM seq_{first}_to_{first + ports - 1}'
    database.sql(
        f"""
        DELETE FROM standardattributes WHERE resource_type = 'ports';
        INSERT INTO standardattributes (id, resource_type, created_at)
        SELECT seq, 'ports', NOW() {numbers};
        INSERT INTO ports (
            id, standard_attr_id, project_id, network_id, mac_address,
            admin_state_up, status, device_owner, device_id)
        SELECT UUID(), seq, 'project', %s, seq, 1, 'ACTIVE', 'compute:nova',
            CONCAT(%s, LPAD(seq MOD %s, 12, '0')) {numbers};
        INSERT INTO ml2_port_bindings (port_id, host, vif_type)
        SELECT id, 'node', 'ovs' FROM ports;
        ANALYZE TABLE ports, ml2_port_bindings, standardattributes
        """,
        network_id,
        ID_PREFIX,
        servers,
    )


def measure(cloud, network_id, ports, servers, deleted):
    fill(cloud.db, network_id, ports, servers)
    ids = [f'{ID_PREFIX}{number:012}' for number in range(servers)]
    with nova_stand_in.Nova() as nova:
        nova.deleted, nova.running = set(ids[:deleted]), ids[deleted:]
        command = cli.Cli(cloud, {'nova': nova.options})
        started = time.monotonic()
        findings = command.findings(f'--check={",".join(CHECKS)}')
        return len(findings), len(nova.requests), time.monotonic() - started


def main():
    print('| Ports | Servers | Deleted | Findings | Requests | Seconds |')
    print('|---|---|---|---|---|---|')
    with neutron.Neutron(shared.neutron_database()) as cloud:
        network_id = cloud.create('network')['id']
        for size in SIZES:
            *counts, seconds = measure(cloud, network_id, *size)
            cells = ' | '.join(f'{count:,}' for count in (*size, *counts))
            print(f'| {cells} | {seconds:.1f} |', flush=True)


if __name__ == '__main__':
    main()
