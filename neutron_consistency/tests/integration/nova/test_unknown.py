"""Without a positive answer from Nova, nothing is repaired or closed."""

from neutron_consistency.tests.integration.nova import base
from neutron_consistency.tests.servers import cli
from neutron_consistency.tests.servers import nova


class UnknownTest(base.TestCase):
    def setUp(self):
        super().setUp()
        self.port = self.orphan()
        # Stores the finding, and repairs nothing within the grace period.
        self.cli.json('repair', '--apply', self.scope, codes=[3])

    def stored_findings(self):
        return self.neutron.db.sql(
            'SELECT check_name, port_id FROM consistency_findings '
            'WHERE network_id = %s',
            self.network_id,
        )

    def assert_unknown(self, cause, command=None, code=1):
        before = self.bindings()

        result = (command or self.cli).run(
            'repair', '--apply', '--grace-period=0', self.scope
        )

        self.assertEqual(code, result.code, result)
        self.assertIn(cause, result.err)
        self.assertEqual(before, self.bindings())
        self.assertEqual(
            [('port-deleted-server', self.port['id'])], self.stored_findings()
        )

    def test_nova_is_unreachable(self):
        with self.nova.api_down():
            self.assert_unknown('Cannot reach Nova')
        self.assert_repaired('port-deleted-server', self.port)

    def test_token_lacks_admin(self):
        self.boot()
        weak = {'nova': self.cloud.keystone.credentials('unprivileged')}
        self.assert_unknown('admin role', cli.Cli(self.neutron, weak), 0)

    def test_cell_is_down(self):
        self.boot()
        with self.nova.cell_down():
            self.assert_unknown('cell')

    def test_cell_is_down_and_no_list_of_servers_shows_it(self):
        # A deleted server of a down cell gives 404, like an archived one.
        # Nova mentions the cell's other servers only if the page has room.
        self.cloud.fill_cell0(nova.PAGE_SIZE)
        with self.nova.cell_down():
            self.assert_unknown('cell')
