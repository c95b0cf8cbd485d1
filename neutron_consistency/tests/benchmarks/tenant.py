"""A tenant's questions about a network of 50,000 ports, and of 200."""

import functools
import sys

from neutron_consistency.tests.benchmarks import crowd
from neutron_consistency.tests.benchmarks import measuring
from neutron_consistency.tests.benchmarks import scan
from neutron_consistency.tests.integration.keystone import base
from neutron_consistency.tests.servers import schema

FEW, MANY = 200, 50_000
GOAL = 3


def ask(cloud, user, route, kind, id):
    path = f'consistency-{route}?resource_type={kind}&resource_id={id}'
    response = cloud.api('GET', path, None, base.identity().headers(user))
    if response.status != 200:
        sys.exit(f'{path}: {response.body}')


def crowded(cloud, ports):
    """Half of the ports are the project's own."""
    projects = base.identity().projects
    ids = crowd.build(cloud, projects['demo'])
    *place, _ = ids.values()
    for name in ('demo', 'other'):
        crowd.add(cloud.db, *place, projects[name], ports // 2)
    questions = {('blockers', kind): id for kind, id in ids.items()}
    (port_id,) = cloud.db.column(
        "SELECT MIN(id) FROM ports WHERE device_owner = '' "
        'AND network_id = %s AND project_id = %s',
        *(ids['network'], projects['demo']),
    )
    return {**questions, ('diagnosis', 'port'): port_id}


def main():
    cloud = base.guarded()
    small, large = crowded(cloud, FEW), crowded(cloud, MANY)
    print(f'Neutron {schema.VERSION}: {MANY} ports against {FEW}')
    results = []
    for question in small:
        asking = functools.partial(ask, cloud, 'member', *question)
        few, many = (
            scan.best_time(functools.partial(asking, ids[question]), 5)
            for ids in (small, large)
        )
        what = f'{" of a ".join(question)}, {few:.2f}s and {many:.2f}s'
        results.append(measuring.meets(what, many / few, GOAL))
    question = ('blockers', 'network')
    asking = functools.partial(ask, cloud, 'admin', *question, large[question])
    print(f"an admin's list of the network: {scan.best_time(asking, 1):.2f}s")
    sys.exit(not all(results))


if __name__ == '__main__':
    main()
