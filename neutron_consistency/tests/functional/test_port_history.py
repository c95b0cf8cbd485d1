"""The record of how servers' ports are born and claimed."""

import contextlib
import uuid

from neutron_consistency.tests.functional import base
from neutron_consistency.tests.servers import shared

HOST = 'node-any-1'
SERVER = str(uuid.uuid4())
CLAIM = {
    'device_id': SERVER,
    'device_owner': 'compute:nova',
    'binding:host_id': HOST,
}
RELEASE = {'device_id': '', 'device_owner': '', 'binding:host_id': ''}


def create_port(cloud, **attributes):
    network_id = cloud.create('network')['id']
    return cloud.create('port', network_id=network_id, **attributes)['id']


def events(cloud):
    return cloud.db.sql(
        'SELECT kind, device_id, host FROM consistency_port_events '
        'ORDER BY created_at'
    )


class RecordTest(base.ReconcilerTestCase):
    @contextlib.contextmanager
    def assert_statements(self, expected):
        """Count, in the database's own log, those that name our tables."""
        with self.db.logged_statements() as logged:
            yield
        ours = [line for line in logged if 'consistency_port' in line]
        # On PostgreSQL, each worker asks once whether the table exists.
        ours = [line for line in ours if 'pg_class' not in line]
        self.assertEqual(expected, len(ours), ours)

    def test_an_event_costs_one_statement_to_write_and_one_to_erase(self):
        with self.assert_statements(1):
            port_id = create_port(self.cloud, device_id=SERVER)
        with self.assert_statements(1):
            self.cloud.update('port', port_id, **CLAIM)
        with self.assert_statements(0):
            self.cloud.update('port', port_id, name='renamed')
        self.assertEqual(
            [('born', SERVER, ''), ('claimed', SERVER, HOST)],
            events(self.cloud),
        )

        with self.assert_statements(1 + 2):  # the first finds the events
            self.cloud.delete('port', port_id)
        self.assertEqual([], events(self.cloud))

    def test_binding_that_follows_the_claim_is_recorded(self):
        port_id = create_port(self.cloud, device_id=SERVER)
        self.cloud.update('port', port_id, device_owner='compute:nova')
        self.cloud.update('port', port_id, **CLAIM)
        self.assertEqual(
            [('claimed', SERVER, ''), ('bound', SERVER, HOST)],
            events(self.cloud)[1:],
        )

    def test_users_port_is_recorded_only_while_a_server_has_it(self):
        port_id = create_port(self.cloud)
        self.cloud.update('port', port_id, **CLAIM)
        self.assertEqual([('supplied', SERVER, HOST)], events(self.cloud))

        self.cloud.update('port', port_id, **RELEASE)
        self.assertEqual([], events(self.cloud))

    def test_record_of_an_earlier_use_does_not_count_for_the_next(self):
        port_id = create_port(self.cloud, device_id=SERVER)
        self.cloud.update('port', port_id, device_owner='compute:nova')
        # Released on a host without the plugin.
        self.db.sql("UPDATE ports SET device_id = '', device_owner = ''")

        self.cloud.update('port', port_id, device_id=SERVER)
        self.assertEqual([], events(self.cloud))

    def test_other_ports_cost_nothing(self):
        with self.assert_statements(0):
            for attributes in (
                {},
                {'device_id': 'no-uuid'},
                {'device_id': SERVER, 'device_owner': 'Octavia'},
            ):
                port_id = create_port(self.cloud, **attributes)
                self.cloud.update('port', port_id, name='renamed')
                self.cloud.delete('port', port_id)
            network_id = self.cloud.create('network')['id']
            bulk = self.cloud.bulk(network_id, {'device_id': SERVER}, {})
        self.assertEqual(201, bulk.status)

    def test_port_that_is_rolled_back_leaves_no_record(self):
        network_id = self.cloud.create('network')['id']
        port = {'network_id': network_id, 'device_id': SERVER}
        for name in ('fail-precommit', 'fail-postcommit'):
            body = {'port': {**port, 'project_id': 'a', 'name': name}}
            self.cloud.expect(500, 'POST', 'ports', body)
            self.assertEqual([], events(self.cloud))

    def test_scan_forgets_ports_that_went_on_an_unguarded_host(self):
        gone = create_port(self.cloud, device_id=str(uuid.uuid4()))
        create_port(self.cloud, device_id=SERVER)
        self.db.sql('DELETE FROM ports WHERE id = %s', gone)
        self.cli.json('scan')
        self.assertEqual([('born', SERVER, '')], events(self.cloud))


def assert_requests_are_served(test, cloud):
    port_id = create_port(cloud, device_id=SERVER)
    cloud.update('port', port_id, **CLAIM)
    test.assertEqual(HOST, cloud.show('port', port_id)['binding:host_id'])
    test.assertEqual(204, cloud.delete('port', port_id))


class FailingRecordTest(base.ReconcilerTestCase):
    def test_failing_insert(self):
        with self.db.refusing_inserts('consistency_port_events'):
            assert_requests_are_served(self, self.cloud)

    def test_deadlock_is_left_for_neutron_to_retry(self):
        """A real one rolls back the port too, so it must not be swallowed."""
        with self.db.deadlocking_once('consistency_port_events'):
            create_port(self.cloud, device_id=SERVER)
        self.assertEqual([('born', SERVER, '')], events(self.cloud))


class NoRecordTest(base.TestCase):
    def test_missing_table(self):
        assert_requests_are_served(self, base.guarded())
        # One warning for each worker, not a traceback for each request.
        lines = base.guarded().log.splitlines()
        complaints = [line for line in lines if 'consistency_port' in line]
        self.assertIn(len(complaints), (1, 2), complaints)
        self.assertIn('history is not being recorded', complaints[0])

    def test_switched_off(self):
        config = {'consistency': {'record_port_history': False}}
        cloud = self.start(shared.neutron_database(), config=config)
        create_port(cloud, device_id=SERVER)
        self.assertEqual([], events(cloud))
