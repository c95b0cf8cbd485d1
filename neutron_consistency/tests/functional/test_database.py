"""The reconciler's connection, beside other transactions."""

import datetime
import itertools

import sqlalchemy as sa

from neutron_consistency.cmd import config
from neutron_consistency.common import exceptions
from neutron_consistency.db import engine
from neutron_consistency.db import rows
from neutron_consistency.tests.functional import base
from neutron_consistency.tests.functional import plants
from neutron_consistency.tests.servers import cli
from neutron_consistency.tests.servers import relay
from neutron_consistency.tests.servers import schema

COUNTERS = sa.table('counters', sa.column('id'), sa.column('n'))


def connect(test, command):
    database = engine.Database(config.load(command.argv()[1:]))
    test.addCleanup(database.connect().dispose)
    return database


class TransactionTest(base.ReconcilerTestCase):
    def setUp(self):
        super().setUp()
        self.db.sql('CREATE TABLE counters (id INT PRIMARY KEY, n INT)')
        self.addCleanup(self.db.sql, 'DROP TABLE counters')
        self.database = connect(self, self.cli)

    def counts(self):
        return self.db.column('SELECT n FROM counters')

    def write_with_a_rival(self, statement, read, write):
        """The rival commits between the read and write of the first try."""
        rivals = [statement]

        def work(db):
            seen = read(db)
            while rivals:
                self.db.sql(rivals.pop())
            write(db, seen)

        self.database.write(work)

    def test_an_update_of_a_row_that_changed_meanwhile_is_made(self):
        self.db.insert('counters', id=1, n=0)
        self.write_with_a_rival(
            'UPDATE counters SET n = 10',
            lambda db: rows.get(db, COUNTERS, id=1),
            lambda db, _: db.execute(
                COUNTERS.update().values(n=COUNTERS.c.n + 1)
            ),
        )
        self.assertEqual([11], self.counts())

    def test_a_duplicate_is_tried_again(self):
        self.write_with_a_rival(
            'INSERT INTO counters VALUES (1, 10)',
            lambda db: rows.get(db, COUNTERS, id=1),
            lambda db, seen: (
                seen or rows.insert_all(db, COUNTERS, [{'id': 1, 'n': 0}])
            ),
        )
        self.assertEqual([10], self.counts())

    def test_a_deadlock_is_tried_again(self):
        with self.db.deadlocking_once('counters'):
            self.database.write(rows.put, COUNTERS, {'id': 1}, n=5)
        self.assertEqual([5], self.counts())

    def test_a_lock_is_not_waited_for_without_end(self):
        self.patch(engine, '_ATTEMPTS', 1)
        self.db.insert('counters', id=1, n=0)
        with self.db.uncommitted('UPDATE counters SET n = 10'):
            write = self.in_background(
                self.database.write, rows.put, COUNTERS, {'id': 1}, n=5
            )
            error = write.exception(timeout=40)
        self.assertIsInstance(error, exceptions.DatabaseError)
        self.assertRegex(str(error), '(?i)lock (wait )?timeout')

    def test_the_clock_is_utc_and_has_fractions(self):
        def utc():
            now = datetime.datetime.now(datetime.timezone.utc)
            return now.replace(tzinfo=None)

        before, now, after = utc(), self.database.now(), utc()
        self.assertTrue(before <= now <= after, (before, now, after))


class CutConnectionTest(base.ReconcilerTestCase):
    def test_a_cut_at_any_moment_prints_no_traceback(self):
        port = self.db.server.port
        cutter = self.useFixture(relay.Relay(port))
        url = self.db.url.replace(f':{port}/', f':{cutter.port}/')
        command = cli.InProcess(self.cloud, {'database': {'connection': url}})
        codes = set()
        for messages in itertools.count():
            cutter.cut_after(messages)
            result = command.run('check', '--check=ipam-leaked-address')
            self.assertNotIn('Traceback', result.err, messages)
            if result.code:
                self.assertRegex(result.err, 'reach the database|se failed')
            codes.add(result.code)
            if not cutter.has_cut:
                break
        self.assertEqual({0, 1}, codes)


class InFlightTest(base.ReconcilerTestCase):
    """A repair waits for a request's lock, and then sees what it did."""

    def assert_left_alone(self, repair):
        outcomes = {row['outcome'] for row in repair.result()}
        self.assertIn(outcomes, ({'gone'}, {'changed'}), repair.result())

    def test_a_segment_that_a_port_is_being_bound_to(self):
        _, segment_id = plants.dynamic_segment(self.cloud)
        port = plants.server_port(self.cloud)
        (finding,) = self.cli.findings()
        with self.db.uncommitted(
            'INSERT INTO ml2_port_binding_levels '
            '(port_id, host, level, segment_id) VALUES (%s, %s, 1, %s)',
            *(port['id'], plants.HOST, segment_id),
        ):
            repair = self.until_it_waits(
                self.db, self.cli.repair_now, finding['id']
            )
        self.assert_left_alone(repair)
        self.assertIsNotNone(self.cloud.show('segment', segment_id))

    if schema.SPLITS_BULK:

        def test_addresses_that_a_bulk_has_fenced(self):
            network_id, _ = self.cloud.network()
            hold = self.cloud.hold('precommit')
            self.addCleanup(hold.release)
            bulk = self.in_background(
                self.cloud.bulk, network_id, {}, {'name': hold.name}
            )
            hold.wait()
            repair = self.until_it_waits(self.db, self.cli.repair_now)
            hold.release()
            self.assertEqual(201, bulk.result().status)
            self.assert_left_alone(repair)
            self.assertEqual([], self.cloud.unreserved())


class GaleraOptionTest(base.ReconcilerTestCase):
    def test_wsrep_sync_wait_is_set_as_for_neutron(self):
        for options, expected in (({}, 0), ({'mysql_wsrep_sync_wait': 7}, 7)):
            command = cli.Cli(self.cloud, {'database': options})
            query = sa.text('SELECT @@SESSION.wsrep_sync_wait')
            self.assertEqual(
                [(expected,)], connect(self, command).fetch(query)
            )
