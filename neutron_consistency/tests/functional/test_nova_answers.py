"""Answers that a real Nova will not give on demand, from a stand-in."""

import uuid

import sqlalchemy as sa

from neutron_consistency.tests.functional import base
from neutron_consistency.tests.servers import cli
from neutron_consistency.tests.servers import nova_stand_in

CHECKS = '--check=port-deleted-server,port-unknown-server'
LEFTOVERS = '--check=port-abandoned-create,port-rescheduled'


class NovaAnswersTest(base.ReconcilerTestCase):
    def setUp(self):
        super().setUp()
        self.nova = self.useFixture(nova_stand_in.Nova(page_size=2))
        self.network_id = self.cloud.create('network')['id']
        deleted, *running = (str(uuid.uuid4()) for _ in range(6))
        self.nova.deleted, self.nova.running = {deleted}, running
        self.create_ports(deleted, *running)
        self.cli = self.cli_with()
        self.cli.json('repair', '--apply', CHECKS, codes=[3])

    def cli_with(self, **options):
        config = {'nova': {**self.nova.options, **options}}
        return cli.InProcess(self.cloud, config)

    def create_ports(self, *device_ids):
        claims = [
            {'device_id': id, 'device_owner': 'compute:nova'}
            for id in device_ids
        ]
        self.assertEqual(201, self.cloud.bulk(self.network_id, *claims).status)

    def assert_unknown(self, cause):
        """Even with approval, nothing is repaired and no finding closed."""
        ports = self.cloud.ports(self.network_id)
        result = self.cli.run(
            'repair', '--apply', '--grace-period=0', '--approve-all', CHECKS
        )
        self.assert_error(1, cause, result)
        self.assertEqual(ports, self.cloud.ports(self.network_id))
        self.assertEqual(
            ['port-deleted-server'],
            self.db.column('SELECT check_name FROM consistency_findings'),
        )

    def test_requests_grow_with_pages_and_suspects_but_not_ports(self):
        self.create_ports(*self.nova.running, *self.nova.deleted)
        self.nova.requests.clear()
        self.assertEqual(2, len(self.cli.findings(CHECKS, LEFTOVERS)))
        proof, pages, suspect = 2, 3, 2
        self.assertEqual(proof + pages + suspect, len(self.nova.requests))

    def test_statements_do_not_grow_with_healthy_ports(self):
        def statements():
            seen = []

            def note(*arguments):
                seen.append(arguments)

            sa.event.listen(sa.engine.Engine, 'before_cursor_execute', note)
            try:
                self.assertEqual([], self.cli.findings(LEFTOVERS))
            finally:
                sa.event.remove(
                    sa.engine.Engine, 'before_cursor_execute', note
                )
            return len(seen)

        self.create_ports(self.nova.running[0])  # a second NIC
        few = statements()
        self.create_ports(*self.nova.running * 2, str(uuid.uuid4()))
        self.assertEqual(few, statements())
        self.assertGreater(few, 0)

    def test_members_text_never_reaches_a_url(self):
        self.create_ports('../aaaaa-aaaa-aaaa-aaaa-aaaaaaaaaaaa')
        self.nova.requests.clear()
        self.assertEqual(1, len(self.cli.findings(CHECKS, LEFTOVERS)))
        self.assertEqual(7, len(self.nova.requests))
        self.assertEqual(1, len(self.cli.findings()))
        self.assertNotIn('aaaaa-aaaa', str(self.nova.requests))

    def test_404_for_a_server_that_is_only_soft_deleted(self):
        self.nova.deleted_list = lambda id: (
            200,
            {'servers': [{'id': id, 'OS-EXT-STS:vm_state': 'soft-delete'}]},
        )
        (finding,) = self.cli.findings()
        self.assertEqual('port-unknown-server', finding['check'])

    def test_list_that_ends_early(self):
        self.nova.page = lambda marker, limit: (200, {'servers': []})
        self.assert_unknown("Nova's list of servers is short")

    def test_list_that_goes_round_in_circles(self):
        page = self.nova.page
        self.nova.page = lambda marker, limit: page(None, limit)
        self.assert_unknown('leads nowhere')

    def test_list_that_accepts_no_marker(self):
        page = self.nova.page
        refusal = 400, {'badRequest': {'message': 'marker not found'}}
        self.nova.page = lambda marker, limit: (
            refusal if marker else page(marker, limit)
        )
        self.assert_unknown('marker not found')

    def test_no_answer(self):
        self.cli = self.cli_with(timeout=1)
        self.nova.show = lambda id: None
        self.assert_unknown('timed out')

    def test_404_that_is_not_novas(self):
        self.nova.show = lambda id: (404, 'No such backend')
        self.assert_unknown('is the endpoint of [nova] right?')

    def test_cell_that_goes_down_during_the_scan(self):
        def show(id):
            down = {'services': [{'host': 'node', 'status': 'UNKNOWN'}]}
            self.nova.services = lambda: (200, down)
            self.nova.deleted.clear()
            return nova_stand_in.NOT_FOUND

        self.nova.show = show
        self.assert_unknown('cell')

    def test_without_credentials_the_checks_are_skipped_with_a_note(self):
        result = cli.InProcess(self.cloud).run('check')
        self.assert_error(0, '[nova] has no credentials', result)
