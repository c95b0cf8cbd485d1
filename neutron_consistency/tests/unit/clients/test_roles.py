"""A check is skipped if its user lacks a role, and fails on other errors."""

from neutron_consistency.tests.servers import nova_stand_in
from neutron_consistency.tests.unit import small_cloud

CHECK = 'port-deleted-server'


class RoleTest(small_cloud.TestCase):
    def setUp(self):
        super().setUp()
        self.nova = self.useFixture(nova_stand_in.Nova())
        self.cli = self.with_config(nova=self.nova.options)

    def answer(self, *answer):
        self.nova.page = lambda marker, limit: answer

    def test_the_check_is_skipped_and_names_the_role(self):
        self.answer(*nova_stand_in.FORBIDDEN)
        for command in ('check', 'scan'):
            result = self.cli.run(command)
            self.assertEqual(0, result.code, result)
            self.assertRegex(result.err, f'Skipped .*{CHECK}.*the admin role')

    def test_a_check_that_was_named_must_run(self):
        self.answer(*nova_stand_in.FORBIDDEN)
        result = self.cli.run('check', f'--check={CHECK}')
        self.assert_error(1, 'needs the admin role', result)

    def test_a_rejected_token_and_a_proxys_refusal_are_failures(self):
        for status, body in (
            (401, {'error': {'message': 'Who is it?'}}),
            (403, '<html>Forbidden</html>'),
        ):
            self.answer(status, body)
            self.assert_error(1, f'answered {status}', self.cli.run('check'))

    def test_a_stored_finding_is_neither_closed_nor_repaired(self):
        server = small_cloud.id_of('server')
        network = self.cloud.network('network')
        claim = {'device_owner': 'compute:nova', 'device_id': server}
        self.cloud.port('port', network, [], **claim)
        self.nova.deleted = {server}
        self.cli.run('scan')
        self.answer(*nova_stand_in.FORBIDDEN)
        self.assertEqual([], self.cli.repair_now())
        named = '--approve-all', f'--check={CHECK}'
        self.assertEqual([], self.cli.repair_now(*named, codes=[1]))
        self.assertIn(
            CHECK,
            self.db.column('SELECT check_name FROM consistency_findings'),
        )
