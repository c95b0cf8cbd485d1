"""`explain` over a million addresses, against a whole `check`."""

import sys
import types

from neutron_consistency.tests.benchmarks import scan
from neutron_consistency.tests.servers import cli
from neutron_consistency.tests.servers import schema
from neutron_consistency.tests.servers.neutron import PROJECT

TENANT = 'b' * 32
NETWORKS_OF_TENANT = 10
PORTS_ON_HOST = 200


def questions(db):
    """Give one project and one host a usual share of the cloud."""

    def first(query, count=1):
        return db.column(f'{query} ORDER BY 1 LIMIT {count}')

    networks = tuple(first('SELECT id FROM networks', NETWORKS_OF_TENANT))
    for table, key in (
        ('networks', 'id'),
        ('subnets', 'network_id'),
        ('ports', 'network_id'),
    ):
        db.sql(
            f'UPDATE {table} SET project_id = %s WHERE {key} IN %s',
            TENANT,
            networks,
        )
    ports = tuple(first('SELECT id FROM ports', PORTS_ON_HOST))
    for table in ('ml2_port_bindings', 'ml2_port_binding_levels'):
        db.sql(f"UPDATE {table} SET host = 'usual' WHERE port_id IN %s", ports)
    db.without_foreign_keys(
        'INSERT INTO securitygroups (id, standard_attr_id) '
        'SELECT MIN(id), 1 FROM networks',
        'INSERT INTO securitygroupportbindings SELECT p.port_id, g.id FROM '
        "ml2_port_bindings p, securitygroups g WHERE p.host = 'usual'",
        'INSERT IGNORE INTO routerports SELECT device_id, id, device_owner '
        "FROM ports WHERE device_owner = 'network:router_interface'",
    )
    (leaky,) = first(
        'SELECT neutron_subnet_id FROM ipamsubnets s JOIN ipamallocations a '
        "ON a.ipam_subnet_id = s.id WHERE a.ip_address LIKE '172.16.%'"
    )
    return {
        'network': ('network', networks[0]),
        'subnet with leaks': ('subnet', leaky),
        'segment': ('segment', *first('SELECT id FROM networksegments')),
        'router': ('router', *first('SELECT id FROM routers')),
        'security group': ('security-group', networks[0]),
        'port': ('port', ports[0]),
        'project': ('project', TENANT),
        'project past the limit': ('project', PROJECT),
        'host': ('host', 'usual'),
        'host past the limit': ('host', 'host'),
        'address in half of the subnets': ('192.168.0.200',),
    }


def seconds(command, *arguments, runs=3):
    def run():
        result = command.run(*arguments)
        if result.code not in (0, 3):
            sys.exit(f'{arguments}: {result}')

    return scan.best_time(run, runs)


def main():
    addresses = scan.size(__doc__)
    with scan.sites(addresses) as (site,):
        asked = questions(site.db)
        command = cli.InProcess(
            types.SimpleNamespace(config_file=site.option.partition('=')[2])
        )
        whole = seconds(command, 'check', runs=2)
        print(f'Neutron {schema.VERSION}, {addresses} addresses')
        print(f'{"check":32} {whole:6.2f}s', flush=True)
        for name, arguments in asked.items():
            taken = seconds(command, 'explain', *arguments)
            print(f'{name:32} {taken:6.2f}s {taken / whole:6.3f}', flush=True)


if __name__ == '__main__':
    main()
