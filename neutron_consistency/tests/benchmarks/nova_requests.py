"""The requests and the time of Nova's checks, as ports and servers grow."""

import pathlib
import sys
import tempfile

from neutron_consistency.tests.benchmarks import big_database
from neutron_consistency.tests.benchmarks import measuring
from neutron_consistency.tests.servers import mariadb
from neutron_consistency.tests.servers import nova_stand_in
from neutron_consistency.tests.servers import schema

CHECKS = (
    'port-deleted-server',
    'port-unknown-server',
    'port-abandoned-create',
    'port-rescheduled',
    'binding-wrong-host',
    'binding-failed',
    'binding-stale-migration',
    'binding-shelved-host',
)
# Ports, the servers that they name, and how many of those are deleted.
ONE_EACH, FOUR_EACH = (100_000, 100_000, 100), (100_000, 25_000, 100)
SIZES = ((25_000, 25_000, 100), ONE_EACH, FOUR_EACH, (100_000, 100_000, 1000))
ID_PREFIX = '00000000-0000-4000-8000-'


def fill(database, ports, servers):
    """Ports of one network, which Nova created, and then claimed and bound."""
    first = 1_000_000  # clear of the attributes that the migrations make
    numbers = f'FROM seq_{first}_to_{first + ports - 1}'
    database.sql(
        f"""
        SET foreign_key_checks = 0;
        INSERT INTO standardattributes (id, resource_type, created_at)
        SELECT seq, 'ports', NOW() {numbers};
        INSERT INTO ports (
            id, standard_attr_id, project_id, network_id, mac_address,
            admin_state_up, status, device_owner, device_id)
        SELECT {big_database.random_id('port', 'seq')}, seq, 'project',
            'network', seq, 1, 'ACTIVE', 'compute:nova',
            CONCAT('{ID_PREFIX}', LPAD(seq MOD {servers}, 12, '0'))
        {numbers} ORDER BY 1;
        INSERT INTO ml2_port_bindings (port_id, host, vif_type)
        SELECT id, 'node', 'ovs' FROM ports ORDER BY 1;
        INSERT INTO consistency_port_events (
            port_id, id, kind, device_id, host, request_id, by_nova,
            created_at)
        SELECT id, seq, ELT(seq, 'born', 'claimed'), device_id,
            ELT(seq, '', 'node'), CONCAT('req-', device_id), 1,
            NOW(6) + INTERVAL seq SECOND
        FROM ports, seq_1_to_2 ORDER BY 1, 2;
        ANALYZE TABLE ports, ml2_port_bindings, consistency_port_events
        """
    )


def prepare(server, directory, nova, ports, servers, deleted):
    """Return a function that scans such a cloud."""
    database = schema.neutron_database(server)
    fill(database, ports, servers)
    ids = [f'{ID_PREFIX}{number:012}' for number in range(servers)]
    nova.deleted, nova.running = set(ids[:deleted]), ids[deleted:]
    site = measuring.Site(database, directory, {'nova': nova.options})
    expected = {CHECKS[0]: deleted * ports // servers}

    def scan():
        nova.requests.clear()
        site.scan(CHECKS, expected)

    return scan


def report(server, directory):
    novas = {size: server.useFixture(nova_stand_in.Nova()) for size in SIZES}
    scans = {
        size: prepare(server, directory, nova, *size)
        for size, nova in novas.items()
    }
    seconds = measuring.best_seconds(server, scans)
    print('| Ports | Servers | Deleted | Requests | CPU seconds |')
    print('|---|---|---|---|---|')
    for size, nova in novas.items():
        cells = ' | '.join(f'{n:,}' for n in (*size, len(nova.requests)))
        print(f'| {cells} | {seconds[size]:.1f} |')
    ratio = seconds[FOUR_EACH] / seconds[ONE_EACH]
    return measuring.meets('four ports to a server / one', ratio, goal=3)


def main():
    server = mariadb.MariaDB('--innodb-buffer-pool-size=1G')
    with server, tempfile.TemporaryDirectory() as directory:
        sys.exit(not report(server, pathlib.Path(directory)))


if __name__ == '__main__':
    main()
