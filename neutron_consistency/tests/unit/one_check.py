"""What the tests of one check at a time share."""

from neutron_consistency.tests.unit import small_cloud


class TestCase(small_cloud.TestCase):
    check = None

    def setUp(self):
        super().setUp()
        self.network = self.cloud.network('net')
        self.subnet = self.cloud.subnet('sub', self.network, enable_dhcp=1)

    def found(self, *filters):
        """The check must have run, and not have been skipped."""
        result = self.cli.run(
            'check', '--check', self.check, *filters, '-fjson'
        )
        self.assertIn(result.code, (0, 3), result)
        self.assertNotIn(f'{self.check}:', result.err)
        return result.json

    def assert_skipped(self, reason, **config):
        result = self.with_config(**config).run('check', '--check', self.check)
        self.assertEqual('', result.out)
        self.assertIn(reason, result.err)

    def repair(self):
        (finding,) = self.found()
        rows = self.cli.repair_now(finding['id'], codes=[0])
        self.assert_outcomes(['repaired'], rows)
        self.assertEqual([], self.found())
        return finding['id']

    def assert_undo_refused(self, reason, finding_id):
        before = self.db.content()
        self.assert_error(1, reason, self.cli.run('undo', finding_id))
        self.assertEqual(before, self.db.content())
