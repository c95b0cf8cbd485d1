from unittest import mock

import fixtures
from oslotest import base

from neutron_consistency.guards.ports import bulk_rollback


class RollbackTest(base.BaseTestCase):
    """A database that fails in the clean-up."""

    def setUp(self):
        super().setUp()
        self.log = self.useFixture(fixtures.FakeLogger())
        self.core, self.context = mock.Mock(), mock.Mock(request_id='req-1')

    def broken(self, name, *effects):
        patch = fixtures.MockPatchObject(
            bulk_rollback, name, side_effect=effects
        )
        self.useFixture(patch)
        return bulk_rollback.Rollback(self.core, internal_ipam=True)

    def test_ports_that_cannot_be_looked_up_count_as_present(self):
        rollback = self.broken('_surviving_ports', OSError('down'))
        self.assertTrue(rollback.delete_ports(self.context, {'p'}, {}))
        self.assertIn(
            'ports p, which keep their reservations: down', self.log.output
        )

    def test_one_failed_release_does_not_stop_the_next(self):
        rollback = self.broken('_release_row', OSError('down'), True)
        address = bulk_rollback.reservations.Address
        rollback.release(self.context, {address('s', '1'), address('s', '2')})
        self.assertEqual(
            'Bulk req-1: could not release 1 in subnet s, which stays '
            'reserved: down\nBulk req-1: released 2 in subnet s\n',
            self.log.output,
        )
