"""Who may ask what blocks a delete, and a project that Keystone has lost."""

import shlex
import uuid

from neutron_consistency.tests.integration.keystone import base
from neutron_consistency.tests.integration.keystone import test_client
from neutron_consistency.tests.servers import cli


class BlockersTest(base.TestCase):
    def setUp(self):
        super().setUp()
        project = {'project_id': base.identity().projects['demo']}
        self.network_id = self.cloud.create('network', **project)['id']
        self.port_id = self.cloud.create(
            'port', network_id=self.network_id, **project
        )['id']

    def blockers(self, *arguments):
        words = ('network', 'consistency', 'blocker', 'list', *arguments)
        return test_client.client().run('openstack', *words, '-f', 'json')

    def test_only_an_admin_gets_an_answer(self):
        def ask(user, id):
            path = (
                f'consistency-blockers?resource_type=network&resource_id={id}'
            )
            return self.cloud.api(
                'GET', path, headers=base.identity().headers(user)
            )

        self.assertIn(self.port_id, str(ask('admin', self.network_id).body))
        # The member and the reader are of the network's own project.
        for user in ('member', 'reader', 'stranger', 'unprivileged'):
            refusal = ask(user, self.network_id)
            self.assertEqual(403, refusal.status)
            self.assertEqual(refusal.body, ask(user, uuid.uuid4()).body)

    def test_the_client_lists_them_for_a_projects_name(self):
        commands = [
            row['Command'] for row in self.blockers('project', 'demo').json
        ]
        self.assertIn(f'openstack port delete {self.port_id}', commands)
        missing = self.blockers('network', str(uuid.uuid4()))
        self.assertIn('Neutron has no network', missing.err)

    def test_the_quotas_of_a_project_that_keystone_does_not_have(self):
        project_id = uuid.uuid4().hex
        self.cloud.expect(
            200, 'PUT', f'quotas/{project_id}', {'quota': {'port': 7}}
        )
        first, *_ = cli.InProcess(self.cloud).json(
            'explain', 'project', project_id
        )
        result = test_client.client().run(*shlex.split(first['command']))
        self.assertEqual(0, result.code, result)
        query = 'SELECT id FROM quotas WHERE project_id = %s'
        self.assertEqual([], self.cloud.db.column(query, project_id))
