"""The targets of RBAC entries, against a real Keystone."""

from neutron_consistency.tests.functional.plants_sharing import TARGET
from neutron_consistency.tests.integration.keystone import test_projects


class TestCase(test_projects.TestCase):
    def share(self, target):
        id = test_projects.new_name()
        self.db.add(
            'networkrbacs',
            id=id,
            project_id=self.keystone.projects['demo'],
            object_id=self.network,
            **{TARGET: target},
        )
        return id

    def new_project(self, name=None, **attributes):
        name = name or test_projects.new_name()
        return self.keystone.create('project', name=name, **attributes)

    def commands(self):
        return [f['detail'].split(' network rbac ')[-1] for f in self.found()]


class DeletedTargetTest(TestCase):
    check = 'rbac-target-deleted'

    def test_only_a_project_that_is_gone_is_found(self):
        for target in ('*', self.new_project(enabled=False), self.domain()):
            self.share(target)
        project_id = self.new_project()
        entry = self.share(project_id)
        self.assertEqual([], self.found())
        self.keystone.admin('DELETE', f'projects/{project_id}')
        self.assertEqual([f'delete {entry}'], self.commands())

    def test_a_members_token_proves_nothing(self):
        self.share(self.new_project())
        self.log_in('member')
        result = self.cli.run('check', '--check', self.check)
        self.assertEqual((1, ''), (result.code, result.out), result)


class NamedTargetTest(TestCase):
    check = 'rbac-target-name'

    def test_the_command_has_the_id_while_one_project_has_the_name(self):
        name = test_projects.new_name()
        project_id, entry = self.new_project(name), self.share(name)
        self.share(project_id)
        command = f'set --target-project {{}} {entry}'
        self.assertEqual([command.format(project_id)], self.commands())
        self.new_project(name, domain_id=self.domain())
        self.assertEqual([command.format('PROJECT_ID')], self.commands())
