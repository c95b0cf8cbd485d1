"""A deleted project's inventory, and answers that our Keystone cannot give."""

from neutron_consistency.checks.projects import deleted
from neutron_consistency.checks.projects import holdings
from neutron_consistency.clients import keystone as client
from neutron_consistency.common import text
from neutron_consistency.tests.functional import races
from neutron_consistency.tests.servers import keystone_stand_in
from neutron_consistency.tests.unit import one_check
from neutron_consistency.tests.unit.small_cloud import PROJECT

GONE = 'd' * 32


class ProjectTest(one_check.TestCase):
    check = 'project-deleted'

    def setUp(self):
        super().setUp()
        self.keystone = self.useFixture(keystone_stand_in.Keystone())
        self.keystone.projects[PROJECT] = 'demo'
        self.cli = self.with_config(consistency_neutron=self.keystone.options)

    def deleted(self, *filters):
        return [finding['project_id'] for finding in self.found(*filters)]

    def alive(self, count):
        ids = [f'{number:032x}' for number in range(count)]
        for id in ids:
            self.keystone.projects[id] = f'name of {id}'
            self.cloud.network(id, project_id=id)
        return ids

    def assert_unknown(self, reason):
        result = self.cli.run('check', '--check', self.check)
        self.assert_error(1, reason, result)
        self.assertEqual('', result.out)

    def test_one_finding_has_its_inventory_and_public_addresses(self):
        gone = {'project_id': GONE}
        self.db.add('externalnetworks', network_id=self.network)
        self.cloud.port(
            'direct', self.network, [(self.subnet, '10.0.0.5')], **gone
        )
        gateway = self.cloud.port(
            'gateway', self.network, [(self.subnet, '10.0.0.6')], project_id=''
        )
        self.db.add('routers', id='r', gw_port_id=gateway, **gone)
        self.db.add(
            'routerports',
            router_id='r',
            port_id=gateway,
            port_type='network:router_gateway',
        )
        self.db.add('floatingips', floating_ip_address='10.0.0.7', **gone)
        private = self.cloud.network('private', project_id=GONE.upper())
        subnet = self.cloud.subnet('its', private, '10.9.9', **gone)
        self.cloud.port('inside', private, [(subnet, '10.9.9.9')], **gone)
        self.db.add('securitygroups', **gone)
        self.db.add('quotas', **gone)
        (finding,) = self.found()
        self.assertEqual(
            ('project', GONE, 'none'),
            (
                finding['resource_type'],
                finding['resource_id'],
                finding['repair'],
            ),
        )
        self.assertIn(
            '1 network, 1 subnet, 1 router, 1 floating IP, 2 ports, '
            '1 security group, 1 quota. Its public addresses: 10.0.0.5, '
            '10.0.0.6, 10.0.0.7.',
            finding['detail'],
        )
        (found,) = races.scanned(self.cli, [self.check])
        self.assertEqual(('10.0.0.5', '10.0.0.6', '10.0.0.7'), found.addresses)
        self.patch(text, 'counted', lambda number, noun: 'nonsense')
        (reworded,) = races.scanned(self.cli, [self.check])
        self.assertNotEqual(found.detail, reworded.detail)
        self.assertEqual(found.version, reworded.version)

    def test_requests_grow_with_pages_and_suspects(self):
        self.patch(client, '_PAGE', 10)
        self.patch(holdings, '_PROJECTS_PER_PAGE', 7)
        self.alive(25)
        for number in range(5):
            self.cloud.network(f'lost {number}', project_id=GONE)
        self.assertEqual([GONE], self.deleted())
        # A token, the proof, three pages and one suspect.
        self.assertEqual(6, len(self.keystone.requests))
        self.assertEqual([], self.deleted(f'--project={PROJECT}'))
        self.assertEqual(11, len(self.keystone.requests))

    def test_names_cost_a_request_for_each_page(self):
        ids = self.alive(25)
        checks = ['dhcp-orphan-port']
        keystone = races.Scheduled(self.cli, checks).cloud.authority(
            'keystone'
        )
        self.assertEqual(
            {id: f'name of {id}' for id in ids},
            keystone.project_names([*ids, GONE, '']),
        )
        self.assertEqual(2, len(self.keystone.requests))

    def test_many_short_lived_projects_do_not_discredit_keystone(self):
        for number in range(20):
            self.db.add(
                'securitygroups', id=number, project_id=f'{number:032}'
            )
        self.assertEqual(20, len(self.deleted()))

    def test_behind_a_list_with_no_next_page_each_project_is_asked_for(self):
        self.alive(25)
        self.cloud.network('lost', project_id=GONE)
        self.keystone.list_limit = 2
        self.assertEqual([GONE], self.deleted())
        self.patch(deleted, '_MOST_BEYOND_A_CUT', 20)
        self.assert_unknown('list_limit')

    def test_a_name_in_a_list_that_is_cut_may_not_be_the_only_one(self):
        self.keystone.projects[GONE], self.keystone.list_limit = 'demo', 1
        self.assert_error(
            2, 'Several', self.cli.run('check', '--project=demo')
        )

    def test_a_404_that_is_not_keystones(self):
        self.cloud.network('lost', project_id=GONE)
        self.keystone.show = lambda id: (404, {'error': 'no such route'})
        self.assert_unknown('is the endpoint')

    def test_without_a_keystone_it_is_skipped_and_a_name_is_refused(self):
        for options in ({}, {'auth_type': 'none'}):
            self.assert_skipped('no credentials', consistency_neutron=options)
            command = self.with_config(consistency_neutron=options)
            result = command.run('check', '--project=demo')
            self.assert_error(2, 'openstack project show', result)
