"""Neutron refuses a delete exactly when `explain` names a blocker.

EXPLAIN_SEEDS=FIRST-LAST runs other seeds, and more of them.
"""

import os
import random

import testscenarios
import testtools

from neutron_consistency.tests.functional import base
from neutron_consistency.tests.functional import plants
from neutron_consistency.tests.integration.explain import sites
from neutron_consistency.tests.integration.explain import topology
from neutron_consistency.tests.servers import schema

load_tests = testscenarios.load_tests_apply_scenarios

# Each kind's table and path.
KINDS = {
    'network': ('networks', 'networks'),
    'subnet': ('subnets', 'subnets'),
    'segment': ('networksegments', 'segments'),
    'router': ('routers', 'routers'),
    'security-group': ('securitygroups', 'security-groups'),
    'port': ('ports', 'ports'),
}
TABLES = (
    *(table for table, _ in KINDS.values()),
    *('floatingips', 'portforwardings', 'trunks', 'networkrbacs'),
    *('subnetpools', 'address_scopes', 'qos_policies'),
)


def seeds():
    if 'EXPLAIN_SEEDS' not in os.environ:
        return [schema.RELEASE[0]]
    first, _, last = os.environ['EXPLAIN_SEEDS'].partition('-')
    return range(int(first), int(last or first) + 1)


class RandomCloudTest(testtools.TestCase):
    # Odd seeds have the plugin and our tables.
    scenarios = [(f'seed {seed}', {'seed': seed}) for seed in seeds()]

    def setUp(self):
        super().setUp()
        self.site = sites.guarded() if self.seed % 2 else sites.stock()
        self.cloud = self.site.cloud
        base.empty(self.cloud.db)
        plants.agent(self.cloud, 'net1', 'L3 agent')
        topology.Topology(self.cloud, self.seed).build()

    def test_the_commands_clear_the_way(self):
        chooser = random.Random(self.seed)
        self.assert_each_blocked_delete_is_refused()
        kinds = [*KINDS, 'port', 'subnet']
        for kind in chooser.sample(kinds, len(kinds)):
            if ids := self.ids(kind):
                self.delete(kind, chooser.choice(ids))
        projects = [*topology.PROJECTS, topology.PROVIDER]
        for project_id in chooser.sample(projects, len(projects)):
            self.empty_project(project_id)

    def assert_each_blocked_delete_is_refused(self):
        # Stock Neutron damages a network or segment whose delete it refuses.
        for kind in ('subnet', 'router', 'security-group', 'port'):
            for id in self.ids(kind):
                if self.explain(kind, id)[1]:
                    self.assertTrue(self.refusal(kind, id))

    def ids(self, kind):
        return self.cloud.db.column(
            f'SELECT id FROM {KINDS[kind][0]} ORDER BY standard_attr_id'
        )

    def refusal(self, kind, id):
        response = self.cloud.api('DELETE', f'{KINDS[kind][1]}/{id}')
        return response.status != 204 and response.body

    def delete(self, kind, id):
        before = self.resources()
        items, commands = self.explain(kind, id)
        for number, command in enumerate(commands):
            if number in (0, len(commands) - 1):
                self.assertTrue(self.refusal(kind, id), f'Needless: {command}')
            self.site.run(command)
        # A router's port, say, goes with the last command.
        if id in self.resources():
            self.assertFalse(self.refusal(kind, id))
        self.assert_all_were_named(before - self.resources() - {id}, items)

    def empty_project(self, project_id):
        _, commands = self.explain('project', project_id)
        for command in commands:
            self.site.run(command)
        for table in {*TABLES, 'quotas'} - {
            'networksegments',
            'portforwardings',
        }:
            left = self.cloud.db.column(
                f'SELECT id FROM {table} WHERE project_id = %s', project_id
            )
            self.assertEqual([], left, table)

    def explain(self, kind, id):
        items = self.site.cli.json('explain', kind, id)
        commands = [i['command'] for i in items if i['role'] == 'blocker']
        lines = '\n'.join([f'explain {kind} {id}', *map(str, commands)])
        self.addDetail('last answer', testtools.content.text_content(lines))
        self.assertNotIn(None, commands)
        self.assertNotIn('pwned', ''.join(commands))
        return items, commands

    def resources(self):
        query = ' UNION '.join(f'SELECT id FROM {table}' for table in TABLES)
        return set(self.cloud.db.column(query))

    def assert_all_were_named(self, deleted, items):
        self.assertEqual([], [id for id in deleted if id not in str(items)])
