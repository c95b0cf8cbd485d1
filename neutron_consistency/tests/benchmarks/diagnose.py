"""`diagnose` among a million addresses, against a cloud of one tenant."""

import functools
import sys

from neutron_consistency.tests.benchmarks import big_database
from neutron_consistency.tests.benchmarks import big_extras
from neutron_consistency.tests.benchmarks import measuring
from neutron_consistency.tests.benchmarks import scan
from neutron_consistency.tests.servers import schema
from neutron_consistency.tests.servers.neutron import PROJECT

GOAL = 2
_ONE_TENANT = big_database.PORTS_PER_SUBNET
# The first tenant's server. Half of all subnets have its address too.
_SERVER = big_database.random_id('port', 2)
_SSH = ('--protocol=tcp', '--port=22')


def fill(db, addresses):
    big_database.fill(db, addresses)
    if addresses > _ONE_TENANT:
        big_extras.fill(db, addresses)


def prepare(db):
    """Make the first tenant's path whole; return the questions about it."""
    ((port_id, floating_ip, router_id),) = db.sql(
        'SELECT fixed_port_id, floating_ip_address, router_id '
        f'FROM floatingips WHERE fixed_port_id = {_SERVER}'
    )
    db.without_foreign_keys(
        f"UPDATE ports SET name = 'web' WHERE id = '{port_id}'",
        "UPDATE subnets SET gateway_ip = '192.168.0.3' "
        f'WHERE id = {big_database.random_id("subnet", 1)}',
        "UPDATE subnets SET gateway_ip = '100.64.1.1' "
        f'WHERE id = {big_database.random_id("xsubnet", 1)}',
        f"UPDATE routers SET admin_state_up = 1 WHERE id = '{router_id}'",
        'INSERT INTO routerl3agentbindings (router_id, l3_agent_id) '
        f"VALUES ('{router_id}', {big_database.random_id('l3', 0)})",
        # A group that each fiftieth server is in, and that admits its members.
        'INSERT INTO securitygroups (id, project_id, standard_attr_id) '
        f"VALUES ('group', '{PROJECT}', 1)",
        "INSERT INTO securitygroupportbindings SELECT id, 'group' FROM ports "
        f"WHERE id = '{port_id}' OR id < '05'",
        'INSERT INTO securitygrouprules (id, security_group_id, direction, '
        'ethertype, remote_group_id, standard_attr_id) '
        "VALUES ('rule', 'group', 'ingress', 'IPv4', 'group', 1)",
    )
    outside, near = '--from=198.51.100.4', '--from=192.168.0.9'
    return {
        'floating IP': ('floating-ip', floating_ip, *_SSH, outside),
        'port by id': ('port', port_id, *_SSH, near),
        'port by name': ('port', 'web'),
    }


def ask(site, question):
    scan.run('neutron-consistency', site.option, 'diagnose', *question)


def main():
    addresses = scan.size(__doc__)
    print(f'Neutron {schema.VERSION}, {addresses} addresses', flush=True)
    met = []
    with scan.sites(_ONE_TENANT, addresses, fill=fill) as (small, big):
        questions = prepare(small.db)
        prepare(big.db)
        for name, question in questions.items():
            works = {
                s: functools.partial(ask, s, question) for s in (small, big)
            }
            seconds = measuring.best_seconds(big.db.server, works, rounds=5)
            rows = [site.rows_read(work) for site, work in works.items()]
            print(f'{name}: {seconds[small]:.2f} s, rows read {rows}')
            ratio = seconds[big] / seconds[small]
            met.append(measuring.meets(name, ratio, GOAL))
    sys.exit(not all(met))


if __name__ == '__main__':
    main()
