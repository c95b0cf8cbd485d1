"""A tenant's answers show nothing of another project. No server runs."""

import functools
import itertools
import json
import re

from neutron_consistency.cmd import config
from neutron_consistency.common import commands
from neutron_consistency.common import exceptions
from neutron_consistency.compat import sql
from neutron_consistency.db import engine
from neutron_consistency.db import rows
from neutron_consistency.db.neutron import kind_tables
from neutron_consistency.diagnose import journey
from neutron_consistency.diagnose import walk
from neutron_consistency.diagnose.stored import Stored
from neutron_consistency.explain import answer
from neutron_consistency.tenants import blockers
from neutron_consistency.tenants import diagnosis
from neutron_consistency.tenants import permission
from neutron_consistency.tenants import subject
from neutron_consistency.tenants import viewer
from neutron_consistency.tenants.resources import TenantResources
from neutron_consistency.tests import nonsense
from neutron_consistency.tests.unit import small_cloud
from neutron_consistency.tests.unit.small_cloud import id_of

OWN, OTHER = small_cloud.PROJECT, 'b' * 32
INTERFACE = 'network:router_interface'
HIDDEN = re.compile(
    r' ?(Something that you cannot|Part of this step).*?quote \S+ ?'
)


class Viewer(viewer.Viewer):
    """The token sees its own project's rows, and those that are shared."""

    def __init__(self, database, shared=(), refused=()):
        self.project_id, self._seen = OWN, {}
        self._database, self._shared, self._refused = database, shared, refused

    def load(self, resources):
        pass

    def field(self, kind, id, name):
        return (self._get(kind, id) or {}).get(name)

    def _show(self, kind, id):
        table = kind_tables.TABLE.get(kind)
        if table is None or 'project_id' not in table.c:
            return None
        row = self._database.ask(rows.get, table, id=id)
        is_seen = row and (row.project_id == OWN or id in self._shared)
        return sql.as_dict(row) if is_seen else None

    def _allows(self, rule, target):
        return rule not in self._refused


class TestCase(small_cloud.TestCase):
    def setUp(self):
        super().setUp()
        self.conf = config.load([f'--config-file={self.cloud.config_file}'])
        self.database = engine.Database(self.conf)
        self.network = self.cloud.network('net')
        self.subnet = self.cloud.subnet('sub', self.network)
        self.own = self.port(
            'own', '10.0.0.5', host='secret-host', device_id='vm'
        )
        self.theirs = self.port('secret-name', '10.0.0.6', project_id=OTHER)

    def port(self, name, address, **row):
        return self.cloud.port(
            name, self.network, [(self.subnet, address)], **row
        )

    def viewer(self, *refused):
        return Viewer(self.database, (self.network, self.subnet), refused)


class BlockerTest(TestCase):
    def rows(self, *refused):
        context = answer.Context(self.conf, lambda *words: 'ours', True)
        asker = self.viewer(*refused)
        return blockers.explain(
            self.database.read, context, asker, 'network', 'net'
        )

    def test_a_neighbours_port_is_only_counted(self):
        found = self.rows()
        self.assertEqual(
            [(None, None), (self.own, f'openstack port delete {self.own}')],
            [
                (r['resource_id'], r['command'])
                for r in found
                if r['role'] == 'blocker'
            ],
        )
        self.assertNotRegex(json.dumps(found), f'secret|{self.theirs}|{OTHER}')

    def test_a_command_that_the_policy_refuses_is_not_given(self):
        self.assertEqual(
            {None}, {r['command'] for r in self.rows('delete_port')}
        )

    def test_the_operators_sentences_change_nothing(self):
        before = self.rows()
        self.useFixture(nonsense.Sentences())
        self.assertEqual(before, self.rows())


class PermissionTest(TestCase):
    def test_a_tenant_must_own_and_may_change_all_that_a_line_changes(self):
        own, theirs = map(commands.ENABLE_PORT, (self.own, self.theirs))
        for expected, command, *refused in (
            (True, own),
            (False, own, 'update_port'),
            (False, theirs),
            (False, own.then(theirs)),
            (False, own.then(commands.UNBIND_PORT(self.own))),
        ):
            judge = permission.Permission(self.viewer(*refused))
            self.assertEqual(expected, judge.may_run(command), str(command))


class DiagnosisTest(TestCase):
    """The network is another project's, which shares it."""

    SOURCES = ('10.7.0.5', '10.8.0.5', '10.9.0.5', '198.51.100.4')

    def setUp(self):
        super().setUp()
        for table in 'networks', 'subnets':
            self.db.sql(f"UPDATE {table} SET project_id = '{OTHER}'")

    def diagnose(self, *sent, about=None):
        evidence = Stored(
            self.database.read, self.conf, lambda *words: 'ours', True
        )
        asker = self.viewer()
        own = TenantResources(self.database.read, self.conf, asker)
        _, paths = journey.find(
            own,
            journey.Question(*(about or ('port', self.own)), *sent),
            functools.partial(subject.resolve, self.database.read, asker),
        )
        judge = functools.partial(diagnosis.diagnose, asker, evidence)
        return [step.public() for step in walk.along(paths, judge)]

    def hidden_changes(self):
        """Change what the token cannot see, and yield after each change."""
        router = id_of('router')
        self.db.add('routers', id=router, project_id=OTHER, admin_state_up=1)
        self.db.add('router_extra_attributes', router_id=router)
        network = self.cloud.network('secret-net')
        subnet = self.cloud.subnet('secret-sub', network, '10.7.0')
        for table, id in ('networks', network), ('subnets', subnet):
            self.db.sql(
                f"UPDATE {table} SET project_id = '{OTHER}' WHERE id = '{id}'"
            )
        labels = {
            'device_owner': INTERFACE,
            'device_id': router,
            'project_id': OTHER,
        }
        for name, place, address in (
            ('secret-a', self.network, (self.subnet, '10.0.0.1')),
            ('secret-b', network, (subnet, '10.7.0.1')),
        ):
            id = self.cloud.port(name, place, [address], **labels)
            yield self.db.add(
                'routerports',
                router_id=router,
                port_id=id,
                port_type=INTERFACE,
            )
        yield self.db.add(
            'routerroutes',
            router_id=router,
            destination='10.8.0.0/24',
            nexthop='10.7.0.9',
        )
        yield self.db.sql('UPDATE routers SET admin_state_up = 0')
        yield self.db.sql("UPDATE ml2_port_bindings SET host = ''")

    def test_hidden_rows_change_one_step_and_that_for_every_source(self):
        questions = list(
            itertools.product([('tcp', '22'), (None, None)], self.SOURCES)
        )

        def told():
            answers = [
                self.diagnose(*sent, source) for sent, source in questions
            ]
            self.assertNotRegex(
                json.dumps(answers), f'secret|{id_of("router")}'
            )
            marks = {
                tuple(
                    (s['step'], s['state'])
                    for s in each
                    if HIDDEN.search(s['detail'])
                )
                for each in answers
            }
            (mark,) = marks
            self.assertLessEqual(len(mark), 1)
            rest = [
                [
                    (words, s['command'])
                    for s in each
                    if (words := HIDDEN.sub('', s['detail']))
                ]
                for each in answers
            ]
            return rest, mark

        first, _ = told()
        marks = set()
        for _ in self.hidden_changes():
            rest, mark = told()
            self.assertEqual(first, rest)
            marks.update(mark)
        self.assertIn(('router', 'broken'), marks)

    def test_hidden_rows_change_one_step_for_every_destination(self):
        def told(address):
            answer = self.diagnose('tcp', '22', None, address)
            self.assertNotRegex(json.dumps(answer), f'secret|{self.theirs}')
            self.assertEqual('sender-port', answer[0]['step'])
            rest = [HIDDEN.sub('', step['detail']) for step in answer]
            marked = [s['step'] for s in answer if HIDDEN.search(s['detail'])]
            return list(filter(None, rest)), tuple(marked)

        first = [told(address)[0] for address in self.SOURCES]
        for _ in self.hidden_changes():
            rest, marks = zip(*map(told, self.SOURCES))
            self.assertEqual(first, list(rest))
            (mark,) = set(marks)
            self.assertLessEqual(len(mark), 1)

    def test_a_hidden_port_answers_as_an_address_that_nobody_has(self):
        def answers(address):
            found = [
                self.diagnose('icmp', None, address),
                self.diagnose('icmp', None, None, address),
            ]
            error = self.assertRaises(
                exceptions.NotFound, self.diagnose, about=('address', address)
            )
            return f'{found} {error}'.replace(address, 'IT')

        self.assertEqual(answers('10.0.0.77'), answers('10.0.0.6'))
        for name in 'secret-name', self.theirs:
            self.assertRaises(
                exceptions.ConsistencyError, self.diagnose, 'icmp', None, name
            )
        self.assertEqual(
            self.diagnose(), self.diagnose(about=('address', '10.0.0.5'))
        )

    def test_no_rule_is_offered_for_a_group_that_hidden_ports_have(self):
        def join(port_id):
            self.db.add(
                'securitygroupportbindings',
                port_id=port_id,
                security_group_id=group,
            )
            return self.diagnose('tcp', '22', self.SOURCES[0])[-1]

        group = id_of('group')
        self.db.add('securitygroups', id=group, project_id=OWN, stateful=1)
        self.assertIn(group, join(self.own)['command'])
        step = join(self.theirs)
        self.assertEqual(('broken', None), (step['state'], step['command']))

    def test_a_hidden_subnet_of_an_own_router_may_have_any_source(self):
        list(itertools.islice(self.hidden_changes(), 2))
        self.db.sql(f"UPDATE routers SET project_id = '{OWN}'")
        self.db.sql(
            f"UPDATE ports SET project_id = '{OWN}' WHERE device_owner != ''"
        )
        for source in self.SOURCES:
            first = self.diagnose('tcp', '22', source)[0]
            self.assertEqual(
                ('router', None), (first['step'], first['command'])
            )
            self.assertIn('may lead to the source', first['detail'])
            self.assertNotIn('has no way', first['detail'])

    def test_nonsense_changes_no_state_and_no_command(self):
        def verdicts():
            found = self.diagnose('tcp', '22', self.SOURCES[0])
            return [(step['state'], step['command']) for step in found]

        self.db.sql('UPDATE ports SET admin_state_up = 0')
        before = verdicts()
        self.assertIn(('broken', str(commands.ENABLE_PORT(self.own))), before)
        self.useFixture(nonsense.Sentences())
        self.assertEqual(before, verdicts())
