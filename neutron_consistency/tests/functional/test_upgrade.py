"""A database that the first release wrote, before and after our migration."""

from neutron_consistency.tests.functional import base
from neutron_consistency.tests.functional import plants
from neutron_consistency.tests.servers import cli
from neutron_consistency.tests.servers import earlier_release
from neutron_consistency.tests.servers import nova_stand_in
from neutron_consistency.tests.servers import schema

PATH = 'consistency-findings'


class UpgradeTest(base.TestCase):
    def setUp(self):
        super().setUp()
        self.cloud = self.start()
        release = self.useFixture(
            earlier_release.Release(earlier_release.FORMAT_1)
        )
        release.migrate(self.cloud)
        nova = self.useFixture(nova_stand_in.Nova())
        nova.deleted = {plants.server_port(self.cloud)['device_id']}
        config = {'nova': nova.options}
        self.old = release.cli(self.cloud, config)
        self.new = cli.InProcess(self.cloud, config)

    def listed(self, query=''):
        body = self.cloud.expect(200, 'GET', f'{PATH}?{query}')
        return body['consistency_findings']

    def leak(self, address):
        plants.leak(self.cloud, self.subnet, address)
        (id,) = (
            f['id'] for f in self.new.findings() if f['ip_address'] == address
        )
        return id

    def test_it_opens_lists_and_undoes(self):
        plants.dhcp_stranded_port(self.cloud)
        _, self.subnet = self.cloud.network()
        self.leak('10.0.0.100')
        ids = [finding['id'] for finding in self.new.findings()]
        kept = self.leak('10.0.0.101')
        self.assertEqual(0, self.old.run('dismiss', kept, '--reason=VIP').code)
        self.old.repair_now(*ids, codes=[0])
        journal = self.old.json('history')
        self.assertEqual(
            [None, 'release-address', 'delete-port', 'unbind-port'],
            [entry['action'] for entry in journal],
        )

        self.assert_is_whole(journal, kept)
        self.work_before_the_migration(kept)
        ours = ('--subproject', 'neutron-consistency')
        schema.db_manage(self.cloud.db, *ours, 'upgrade', 'heads')
        self.assertEqual('current', self.new.json('status')['schema'])
        self.assert_is_whole(journal, kept)
        for id in ids:
            result = self.new.run('undo', id)
            self.assertEqual(0, result.code, result)
        self.assertEqual(3, len(self.new.findings()))
        self.share_it_with_an_old_node()

    def assert_is_whole(self, journal, kept):
        now = self.new.json('history')
        self.assertEqual(
            journal,
            [{key: b[key] for key in a} for a, b in zip(journal, now)],
        )
        self.assertEqual(
            ['subnet', 'subnet', 'port', 'port'],
            [entry['resource_type'] for entry in now[:4]],
        )
        (finding,) = self.listed(f'resource_id={self.subnet}')
        self.assertEqual((kept, 'VIP'), (finding['id'], finding['reason']))

    def work_before_the_migration(self, kept):
        self.assertEqual('outdated', self.new.json('status')['schema'])
        id = self.leak('10.0.0.102')
        self.new.json('scan')
        approval = {'state': 'approved', 'reason': 'go'}
        self.cloud.expect(
            200, 'PUT', f'{PATH}/{id}', {'consistency_finding': approval}
        )
        self.new.repair_now(codes=[0])
        self.assertEqual(['10.0.0.101'], self.cloud.leaked())
        for arguments in (
            ('dismiss', kept, '--reason=VIP', '--until=1d'),
            ('repair', '--apply', '--reason=why'),
            ('undo', '--run', plants.new_id()),
        ):
            result = self.new.run(*arguments)
            self.assertEqual(1, result.code, result)
            self.assertIn('upgrade heads', result.err)

    def share_it_with_an_old_node(self):
        id = self.leak('10.0.0.103')
        self.new.json('scan')
        (before,) = self.listed(f'id={id}')
        self.old.json('scan')
        (after,) = self.listed(f'id={id}')
        self.assertEqual(before['first_seen_at'], after['first_seen_at'])
        self.new.repair_now(id, '--reason=why', codes=[0])
        self.assertEqual(0, self.old.run('undo', id).code)
