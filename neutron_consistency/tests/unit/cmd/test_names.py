"""Names on their way in, and the database's values on their way out."""

import argparse
import io
from unittest import mock

from neutron_consistency.osc import blockers
from neutron_consistency.osc import commands
from neutron_consistency.tests.servers import keystone_stand_in
from neutron_consistency.tests.unit import small_cloud
from neutron_consistency.tests.unit import troubled_cloud
from neutron_consistency.tests.unit.small_cloud import PROJECT
from neutron_consistency.tests.unit.troubled_cloud import OTHER_PROJECT

RAW = '\x1b[2J\r\n\x9b\u202e'


class NameTest(troubled_cloud.TestCase):
    def setUp(self):
        super().setUp()
        self.ours, self.theirs = (
            troubled_cloud.subnet(
                self.cloud, id, '10.0.0', used=1, leaked=1, project_id=id
            )[0]
            for id in (PROJECT, OTHER_PROJECT)
        )
        self.db.sql("UPDATE networks SET name = 'net'")

    def rename(self, id, name):
        self.db.sql('UPDATE networks SET name = %s WHERE id = %s', name, id)

    def explained(self, name, *arguments):
        result = self.cli.run('explain', 'network', name, *arguments)
        self.assertEqual(3, result.code, result)
        return result.out.splitlines()[0]

    def test_a_name_may_have_any_space(self):
        self.rename(self.theirs, 'a b')
        for name in (
            '本番\u3000網',
            'a\xa0b',
            'a\tb',
            'a b\u3000',
            'a\u200db',
        ):
            self.rename(self.ours, name)
            self.assertIn(self.ours, self.explained(name))
            (found,) = self.cli.findings('--network', name)
            self.assertEqual(self.ours, found['network_id'])

    def test_what_no_database_could_hold_fits_nothing(self):
        for name in ('a\0', '\udcff'):
            result = self.cli.run('explain', 'network', name)
            self.assert_error(2, 'no network has that name', result)

    def test_a_project_narrows_a_name(self):
        result = self.cli.run('explain', 'network', 'net')
        self.assert_error(2, f'{self.ours} of project {PROJECT}', result)
        for id, project in (
            (self.ours, PROJECT),
            (self.theirs, OTHER_PROJECT),
        ):
            self.assertIn(id, self.explained('net', f'--project={project}'))
            (found,) = self.cli.findings('--network=net', '--project', project)
            self.assertEqual(id, found['network_id'])

    def test_a_project_narrows_a_name_in_the_openstack_client(self):
        def find(name, ignore_missing, project_id=None):
            ids = {PROJECT: 'ours', OTHER_PROJECT: 'theirs'}
            if not project_id:
                raise LookupError('More than one network has the name.')
            return mock.Mock(id=ids[project_id])

        app = mock.Mock(stdout=io.StringIO())
        clients = app.client_manager
        clients.sdk_connection.identity.find_project().id = OTHER_PROJECT
        clients.sdk_connection.network.find_network = find
        clients.consistency.findings.return_value = []
        command = commands.ListFinding(app, argparse.Namespace())
        arguments = ['--network=net', '--project=ci']
        command.run(command.get_parser('x').parse_args(arguments))
        _, asked = clients.consistency.findings.call_args
        self.assertEqual('theirs', asked['network_id'])

    def test_another_projects_resource_is_not_offered_for_delete(self):
        self.rename(self.theirs, 'only theirs')
        for word in ('only theirs', self.theirs):
            result = self.cli.run(
                'explain', 'network', word, '--project', PROJECT
            )
            self.assert_error(2, f'Project {PROJECT} has no network', result)
            self.assertEqual('', result.out)

    def test_projects_have_names_where_keystone_is_configured(self):
        keystone = self.useFixture(keystone_stand_in.Keystone())
        keystone.projects.update({PROJECT: 'de\u3000mo', OTHER_PROJECT: 'ci'})
        run = self.with_config(consistency_neutron=keystone.options).run
        named = f'project {OTHER_PROJECT} (ci)'
        self.assert_error(2, named, run('explain', 'network', 'net'))
        self.assertIn(
            named, run('explain', 'network', 'net', '--project=ci').out
        )
        self.assertIn(
            f'clean-up of {named}', run('explain', 'project', 'ci').out
        )
        result = run(
            'explain', 'network', 'net', '--project=de\u3000mo', '-fjson'
        )
        self.assertEqual({PROJECT}, {i['project_id'] for i in result.json})

        keystone.show = lambda id: (500, {'error': {'message': 'Down.'}})
        result = run('explain', 'network', self.ours)
        self.assert_error(3, 'Projects are shown by id only', result)


class ControlCharacterTest(troubled_cloud.TestCase):
    def assert_harmless(self, output):
        self.assertTrue(output.replace('\n', '').isprintable(), output)
        self.assertNotIn('\n\\x9b', output)

    def test_no_command_passes_them_on(self):
        network, _ = troubled_cloud.subnet(
            self.cloud, RAW, '10.0.0', used=1, leaked=1, project_id=RAW
        )
        self.cloud.port(
            'vm', network, host=RAW, device_owner=RAW, device_id=RAW
        )
        self.db.add('consistency_hosts', host=RAW, version=RAW, guards=RAW)
        self.cli.run('dismiss', '--network', network, '--reason=x')
        self.cli.run('dismiss', '--network', network, '--lift')
        self.db.add(
            'consistency_checks',
            check_name='x',
            scanned_by=RAW,
            scanned_at=small_cloud.LONG_AGO,
        )
        self.assert_harmless(self.cli.run('metrics').out)
        for command in (
            ['check'],
            ['check', '--group-by=project'],
            ['repair'],
            ['history'],
            ['explain', '10.0.0.2'],
            ['explain', 'network', network],
            ['doctor', '--timeout=120'],
            ['status'],
        ):
            formats = [
                'table',
                'value',
                'shell' if 'status' in command else 'csv',
            ]
            outputs = ''
            for options in ([], *(['-f', each] for each in formats)):
                result = self.cli.run(*command, *options)
                self.assert_harmless(result.out + result.err)
                outputs += result.out
            self.assertIn(r'\x1b[2J', outputs, command)

        listed = self.cli.run('check', '-fcsv', '-cproject_id').out
        self.assertRegex(listed, r'\A"project_id"\n"\\+x1b.*u202e"\n\Z')
        self.assertEqual(RAW, self.cli.findings()[0]['project_id'])

    def test_nor_does_the_openstack_client(self):
        app = mock.Mock()
        keys = [*blockers._COLUMNS.values(), *blockers._LONG_COLUMNS.values()]
        item = dict.fromkeys(keys, f'={RAW}')
        client = app.client_manager.consistency
        client.blockers.return_value = client.findings.return_value = [item]
        client.finding.return_value = item
        for kind, arguments, start in (
            (blockers.ListBlocker, ['port', 'p', '-fcsv'], "'="),
            (commands.ListFinding, ['--long', '-fcsv'], "'="),
            (commands.ShowFinding, ['id', '-fvalue'], '='),
        ):
            app.stdout = io.StringIO()
            command = kind(app, argparse.Namespace())
            command.run(command.get_parser('x').parse_args(arguments))
            self.assert_harmless(app.stdout.getvalue())
            self.assertRegex(app.stdout.getvalue(), start + r'\\+x1b')
