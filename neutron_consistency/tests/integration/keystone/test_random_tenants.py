"""On a random cloud, a tenant is told nothing hidden, and what they are told
works. EXPLAIN_SEEDS=FIRST-LAST runs other seeds, and more of them.
"""

import random

import testscenarios

from neutron_consistency.tests.integration.explain import test_random_clouds
from neutron_consistency.tests.integration.explain import topology
from neutron_consistency.tests.integration.keystone import tenants
from neutron_consistency.tests.servers import schema

load_tests = testscenarios.load_tests_apply_scenarios

KINDS = dict(test_random_clouds.KINDS)
del KINDS['segment']
SERVERS = {'usual': tenants.usual}
if schema.RELEASE >= (18,):
    SERVERS['other defaults'] = tenants.with_other_defaults


class RandomTenantsTest(tenants.TestCase):
    scenarios = [
        (f'{name}, seed {seed}', {'seed': seed, 'asked': server})
        for name, server in SERVERS.items()
        for seed in test_random_clouds.seeds()
    ]

    def setUp(self):
        super().setUp()
        self.front = self.asked()
        self.random = random.Random(self.seed)
        self.projects = {'member': self.demo, 'stranger': self.other}
        topology.Topology(
            self.cloud, self.seed, (self.demo, self.other)
        ).build()
        for table in ('networks', 'ports', 'routers', 'trunks'):
            name = "CONCAT('no', standard_attr_id, 'x')"
            self.cloud.db.sql(f'UPDATE {table} SET name = {name}')
        self.cli.run('scan')

    def resources(self, table):
        return self.cloud.db.sql(
            f'SELECT id, project_id FROM {table} ORDER BY standard_attr_id'
        )

    def test_nothing_is_given_away_and_the_commands_work(self):
        for kind, (table, path) in KINDS.items():
            self.ask_about_each('blockers', kind, table, path)
        for kind, table in (('floating-ip', 'floatingips'), ('port', 'ports')):
            self.ask_about_each('diagnosis', kind, table, table)
        for kind in self.random.sample([*KINDS, 'network', 'subnet'], 7):
            user = self.random.choice(sorted(self.projects))
            resources = self.resources(KINDS[kind][0])
            if own := [id for id, p in resources if p == self.projects[user]]:
                self.delete(user, kind, self.random.choice(own))

    def ask_about_each(self, route, kind, table, path):
        for id, owner in self.resources(table):
            reader = (
                {'reader': self.demo} if self.random.random() < 0.3 else {}
            )
            for user, project_id in {**self.projects, **reader}.items():
                if owner == project_id:
                    packet = self.packet() if route == 'diagnosis' else {}
                    self.answer(user, route, kind, id, **packet)
                else:
                    sees = self.request(user, 'GET', f'{path}/{id}').status
                    self.assertEqual(
                        403 if sees == 200 else 404,
                        self.ask(user, route, kind, id).status,
                        (user, kind, id),
                    )

    def packet(self):
        held = self.cloud.db.column(
            'SELECT ip_address FROM ipallocations JOIN ports ON id = port_id '
            "WHERE LEFT(ip_address, 3) = '10.' ORDER BY standard_attr_id"
        )
        ssh = {'protocol': 'tcp', 'port': '22'}
        sources = ['198.51.100.4', self.random.choice(held)]
        return self.random.choice(
            [{}, ssh, *({**ssh, 'source': each} for each in sources)]
        )

    def delete(self, user, kind, id):
        def blockers(who):
            rows = self.answer(who, 'blockers', kind, id)
            return [row for row in rows if row['role'] in ('blocker', 'info')]

        for row in blockers(user):
            if row['command']:
                self.run_as(user, row['command'])
        if id not in dict(self.resources(KINDS[kind][0])):
            return
        left = blockers(user)
        self.assertEqual([], [row for row in left if row['command']])
        response = self.request(user, 'DELETE', f'{KINDS[kind][1]}/{id}')
        self.assertEqual(not left, response.status == 204, response.body)
