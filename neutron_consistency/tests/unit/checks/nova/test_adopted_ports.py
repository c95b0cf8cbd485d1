"""Leftovers of a build that Nova has since bound to their server's host."""

import itertools

from neutron_consistency.checks.nova import nics
from neutron_consistency.tests.servers import nova_stand_in
from neutron_consistency.tests.unit import small_cloud

SERVER = small_cloud.id_of('server')
ABANDONED, RESCHEDULED = 'port-abandoned-create', 'port-rescheduled'


class AdoptedTest(small_cloud.TestCase):
    """The server runs on `node`, and all of its ports are bound there."""

    def setUp(self):
        super().setUp()
        nova = self.useFixture(nova_stand_in.Nova())
        nova.running, nova.project_id = [SERVER], small_cloud.PROJECT
        self.cli = self.with_config(nova=nova.options)
        self.network = self.cloud.network('net')
        self.seconds = itertools.count(10)

    def nic(self, name, first_host='node', claimed_by='req-boot'):
        labels = {'device_id': SERVER, 'device_owner': 'compute:nova'}
        id = self.cloud.port(name, self.network, host='node', **labels)
        for kind, host, request_id in (
            ('born', '', 'req-boot'),
            ('claimed', first_host, claimed_by),
        ):
            self.db.add(
                'consistency_port_events',
                id=kind,
                port_id=id,
                kind=kind,
                device_id=SERVER,
                host=host,
                request_id=request_id,
                by_nova=1,
                created_at=f'2020-01-01 00:00:{next(self.seconds)}.000000',
            )
        return id

    def findings(self):
        return self.cli.findings(f'--check={ABANDONED},{RESCHEDULED}')

    def assert_found(self, check, port_id):
        """By a whole scan, and by one that sees only that port at first."""
        (found,) = self.findings()
        self.assertEqual((check, port_id), (found['check'], found['port_id']))
        self.assertIn(
            found['id'], self.cli.run('explain', 'port', port_id).out
        )

    def test_two_usual_nics_are_not_read_in_full(self):
        self.nic('first'), self.nic('second')
        self.patch(nics, 'Nic', None)
        self.assertEqual([], self.findings())

    def test_two_nics_that_have_migrated_are_healthy(self):
        self.nic('first', 'earlier'), self.nic('second', 'earlier')
        self.assertEqual([], self.findings())

    def test_a_port_that_a_later_request_claimed(self):
        left, _ = self.nic('left', claimed_by='req-heal'), self.nic('nic')
        self.assert_found(ABANDONED, left)

    def test_a_port_of_a_failed_build(self):
        left, _ = self.nic('left', 'failed'), self.nic('nic')
        self.assert_found(RESCHEDULED, left)

    def test_a_server_that_has_moved_to_where_its_build_failed(self):
        left, _ = self.nic('left'), self.nic('nic', 'built')
        self.assert_found(RESCHEDULED, left)
