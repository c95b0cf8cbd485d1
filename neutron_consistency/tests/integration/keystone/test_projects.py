"""Only Keystone's word, to a token that sees all, makes a project deleted."""

import uuid

from neutron_consistency.clients import keystone as client
from neutron_consistency.tests.integration.keystone import base
from neutron_consistency.tests.servers import cli
from neutron_consistency.tests.unit import one_check

UNSCOPED = {'project_name': '', 'project_domain_id': ''}


def new_name():
    return f'n-{uuid.uuid4().hex[:12]}'


class TestCase(one_check.TestCase):
    """Neutron's tables are in a file: only Keystone matters here."""

    check = 'project-deleted'

    def setUp(self):
        super().setUp()
        self.keystone = base.identity()
        for table in ('networks', 'subnets'):
            self.db.sql(
                f'UPDATE {table} SET project_id = %s',
                self.keystone.projects['demo'],
            )
        self.log_in('neutron')

    def log_in(self, user, **options):
        options = {**self.keystone.credentials(user), **options}
        self.cli = self.with_config(consistency_neutron=options)

    def own(self, project_id):
        self.cloud.network(new_name(), project_id=project_id)
        return project_id

    def project(self, name=None, **attributes):
        name = name or new_name()
        return self.own(
            self.keystone.create('project', name=name, **attributes)
        )

    def deleted_project(self):
        id = self.project()
        self.keystone.admin('DELETE', f'projects/{id}')
        return id

    def domain(self):
        return self.keystone.create('domain', name=new_name())

    def deleted(self, *filters):
        return [finding['project_id'] for finding in self.found(*filters)]

    def assert_unknown(self, reason):
        result = self.cli.run('check', '--check', self.check)
        self.assert_error(1, reason, result)
        self.assertEqual('', result.out)
        self.assertNotIn('Traceback', result.err)


class DeletedProjectTest(TestCase):
    def test_projects_that_are_alive(self):
        self.project(enabled=False)
        domain = self.own(self.domain())  # a domain is an unlisted project
        self.project(domain_id=domain)
        self.keystone.admin(
            'PATCH', f'domains/{domain}', {'domain': {'enabled': False}}
        )
        id = self.keystone.projects['other']
        for spelling in (id.upper(), str(uuid.UUID(id)), f' {id}', 'other'):
            self.own(spelling)
        for no_id in ('', None, ' ', '../users'):
            self.own(no_id)
        gone = self.deleted_project()
        self.assertEqual([gone], self.deleted())

    def test_ids_that_are_no_uuids(self):
        id = self.keystone.create('project', name=new_name())
        self.keystone.db.sql(
            'UPDATE project SET id = %s WHERE id = %s', 'Legacy-1', id
        )
        self.own('Legacy-1')
        self.assertEqual([], self.deleted('--project=Legacy-1'))
        self.own('Legacy-2')
        self.assertEqual(['Legacy-2'], self.deleted())

    def test_a_weak_token(self):
        self.deleted_project()
        for user in ('member', 'reader', 'unprivileged'):
            self.log_in(user)
            self.assert_unknown('needs the admin role')
            result = self.cli.run('check')
            self.assertIn(result.code, (0, 3), result)
            self.assertRegex(result.err, f'Skipped .*{self.check}.*admin role')
        self.log_in('neutron', password='wrong')
        self.assert_unknown('401')
        self.assert_error(1, '401', self.cli.run('check'))

    def test_a_token_of_one_domain_even_an_admins(self):
        self.deleted_project()
        roles, users = self.keystone.ids('roles'), self.keystone.users
        for user, role, reason in (
            ('admin', 'admin', 'scoped to one domain'),
            ('reader', 'reader', 'needs the admin role'),
        ):
            domain = self.domain()
            grant = f'domains/{domain}/users/{users[user]}/roles/{roles[role]}'
            self.keystone.admin('PUT', grant)
            self.log_in(user, domain_id=domain, **UNSCOPED)
            self.assert_unknown(reason)
            result = self.cli.run('check', '--project=demo')
            self.assert_error(1, reason, result)

    def test_a_system_token_sees_all(self):
        gone = self.deleted_project()
        self.log_in('admin', system_scope='all', **UNSCOPED)
        self.assertEqual([gone], self.deleted())

    def test_a_keystone_that_knows_almost_none_of_our_projects(self):
        for _ in range(10):
            self.own(uuid.uuid4().hex)
        self.assert_unknown('knows only 1 of 11 projects')

    def test_a_keystone_that_is_down_and_then_has_a_list_limit(self):
        gone = self.deleted_project()
        for id in self.keystone.projects.values():
            self.own(id)
        self.addCleanup(self.keystone.restart)
        self.keystone.process.stop()
        self.assert_unknown('Cannot reach Keystone')

        self.keystone.restart(
            {'DEFAULT': {'list_limit': 2, 'max_db_limit': 3}}
        )
        listed = self.keystone.admin('GET', 'projects')
        self.assertEqual(
            (2, True), (len(listed['projects']), listed['truncated'])
        )
        self.assertEqual([gone], self.deleted())

        # Older releases give no link to a next page.
        get = client.Keystone._get

        def without_links(*arguments, **options):
            response = get(*arguments, **options)
            body = {**response.json(), 'links': {'next': None}}
            response.json = lambda: body
            return response

        self.patch(client.Keystone, '_get', without_links)
        self.assertEqual([gone], self.deleted())


class NameTest(TestCase):
    check = 'ipam-leaked-address'

    def test_a_name_selects_its_project(self):
        self.cloud.reserve(self.subnet, '10.0.0.9')
        self.assertEqual(1, len(self.found('--project=demo')))
        self.assertEqual([], self.found('--project=other'))

    def test_a_name_that_two_domains_have(self):
        name = f'Büro & {new_name()}'
        ids = [self.project(name), self.project(name, domain_id=self.domain())]
        result = self.cli.run('check', '--project', name)
        self.assert_error(2, ', '.join(sorted(ids)), result)

    def test_a_name_that_no_project_has(self):
        for name in ('nobody', 'x' * 65, '\U0001f600', '..', 'a/b?c'):
            result = self.cli.run('check', '--project', name)
            self.assert_error(2, 'no project has that name', result)


class RealNeutronTest(base.TestCase):
    def test_neutron_keeps_what_a_deleted_project_had(self):
        identity, command = base.identity(), cli.InProcess(self.cloud)
        demo = identity.projects['demo']
        self.cloud.create('network', project_id=demo)
        id = identity.create('project', name=new_name())
        network = self.cloud.create('network', project_id=id)
        filters = ('--check=project-deleted', f'--project={id}')
        self.assertEqual([], command.findings(*filters))

        identity.admin('DELETE', f'projects/{id}')
        (finding,) = command.findings(*filters)
        self.assertIn('1 network, 1 security group.', finding['detail'])

        self.cloud.delete('network', network['id'])
        path = f'security-groups?project_id={id}'
        (group,) = self.cloud.expect(200, 'GET', path)['security_groups']
        self.cloud.delete('security-group', group['id'])
        self.assertEqual([], command.findings(*filters))
