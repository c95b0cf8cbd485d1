"""RBAC entries whose target is no project."""

from neutron_consistency.tests.functional.plants_sharing import TARGET
from neutron_consistency.tests.servers import keystone_stand_in
from neutron_consistency.tests.unit import one_check
from neutron_consistency.tests.unit.small_cloud import PROJECT

DEMO, GONE = 'b' * 32, 'd' * 32


class TestCase(one_check.TestCase):
    def setUp(self):
        super().setUp()
        self.keystone = self.useFixture(keystone_stand_in.Keystone())
        self.keystone.projects = {PROJECT: 'owner', DEMO: 'demo'}
        for target in ('*', DEMO):
            self.share(target)

    def ask_keystone(self):
        self.cli = self.with_config(consistency_neutron=self.keystone.options)

    def share(self, target, table='networkrbacs'):
        id = f'entry{len(self.db.sql(f"SELECT id FROM {table}"))}'
        self.db.add(
            table,
            id=id,
            project_id=PROJECT,
            object_id=self.network,
            **{TARGET: target},
        )

    def commands(self):
        return [
            f['detail'].split('openstack network rbac ')[-1]
            for f in self.found()
        ]


class NameTest(TestCase):
    check = 'rbac-target-name'

    def test_keystone_gives_the_id_if_one_project_has_the_name(self):
        self.share('Demo', 'qospolicyrbacs')
        self.share(GONE)
        vague = ['set --target-project PROJECT_ID entry0']
        self.assertEqual(vague, self.commands())
        self.ask_keystone()
        self.assertEqual(
            [f'set --target-project {DEMO} entry0'], self.commands()
        )
        self.keystone.projects['c' * 32] = 'demo'
        self.assertEqual(vague, self.commands())

    def test_an_id_may_look_like_a_name(self):
        self.share('plain')
        self.cloud.network('its', project_id='plain')
        self.assertEqual([], self.found())
        self.ask_keystone()
        self.keystone.projects['plain'] = 'its name'
        self.assertEqual([], self.found())

    def test_a_members_text_stays_text(self):
        self.share('../x; reboot\x1b')
        self.ask_keystone()
        self.assertIn('"../x; reboot\\x1b"', self.found()[0]['detail'])
        self.assertNotIn(
            'reboot', str(self.keystone.requests + self.commands())
        )


class DeletedTest(TestCase):
    check = 'rbac-target-deleted'

    def test_only_keystone_says_that_a_project_is_gone(self):
        self.share(GONE)
        self.share('demo')
        self.assert_skipped('has no credentials')
        self.ask_keystone()
        self.assertEqual(['delete entry2'], self.commands())

    def test_a_list_that_is_cut_proves_nothing(self):
        self.keystone.list_limit = 1
        self.ask_keystone()
        self.assertEqual([], self.found())

    def test_another_clouds_keystone_is_not_believed(self):
        self.keystone.projects = {'e' * 32: 'stranger'}
        self.ask_keystone()
        result = self.cli.run('check', '--check', self.check)
        self.assert_error(1, 'Keystone knows only 0 of 1', result)
