"""The client's list of blockers, and a project that Keystone has lost."""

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

    def blockers(self, *arguments, user='admin'):
        words = ('network', 'consistency', 'blocker', 'list', *arguments)
        return test_client.client().run(
            'openstack', *words, '-f', 'json', user=user
        )

    def test_the_client_lists_them_for_a_member(self):
        [row] = self.blockers('network', self.network_id, user='member').json
        self.assertEqual(
            f'openstack port delete {self.port_id}', row['Command']
        )
        hidden = self.blockers('network', self.network_id, user='stranger')
        self.assertIn('Neutron has no network', hidden.err)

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
