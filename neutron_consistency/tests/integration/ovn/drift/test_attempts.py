"""No attempt at a repair loses what an earlier one has journalled."""

from neutron_consistency.clients.ovn import ovsdb
from neutron_consistency.tests.functional import races
from neutron_consistency.tests.integration.ovn.drift import small
from neutron_consistency.tests.integration.ovn.drift import test_rows

_LOST_ROUTE = test_rows.MENDED['no default route'][2]


class AttemptsTest(small.TestCase):
    def damaged(self, how):
        self.nb(how)
        self.before = self.tools.rows()
        return self.findings()[0]['id']

    def assert_undone(self, *arguments):
        result = self.cli.run('undo', *arguments)
        self.assertEqual(0, result.code, result)
        self.assertEqual(self.before, self.tools.rows())

    def before_the_next_write(self, meanwhile):
        write = ovsdb.Database.write

        def late(database, operations):
            self.patch(ovsdb.Database, 'write', write)
            meanwhile()
            write(database, operations)

        self.patch(ovsdb.Database, 'write', late)

    def repairs_counted(self):
        return sum(c['repairs'] for c in self.cli.json('status')['checks'])

    def test_a_repair_whose_answer_came_late_is_settled_and_undone(self):
        id = self.damaged(_LOST_ROUTE)
        write, held = ovsdb.Database.write, []
        self.patch(ovsdb.Database, 'write', lambda _, sent: held.append(sent))
        self.assert_outcomes(['pending'], self.cli.repair_now(id))
        self.patch(ovsdb.Database, 'write', write)
        earlier = "datetime('now', '-2 hours')"
        self.sql(f'UPDATE consistency_journal SET created_at = {earlier}')
        self.cli.json('scan')

        self.open().ovn.north.write(held[0])
        self.assert_undone(id)

    def test_a_second_attempt_that_writes_more_is_undone_with_the_first(self):
        id = self.damaged('acl-del neutron_pg_drop to-lport')
        write, lose = (
            ovsdb.Database.write,
            'acl-del neutron_pg_drop from-lport',
        )

        def and_another_is_lost(database, operations):
            self.patch(ovsdb.Database, 'write', write)
            write(database, operations)
            self.nb(lose)

        self.patch(ovsdb.Database, 'write', and_another_is_lost)
        self.assert_outcomes(['pending'], self.cli.repair_now(id))
        self.assert_outcomes(['repaired'], self.cli.repair_now(id))
        self.assert_outcomes(['done'] * 2, self.cli.json('history'))
        self.assertEqual(1, self.repairs_counted())
        self.assertEqual(0, self.cli.run('undo', id).code)
        self.assertEqual('', self.tools.nb('acl-list', 'neutron_pg_drop'))

    def test_of_two_at_once_the_loser_leaves_the_winners_entry(self):
        id = self.damaged(_LOST_ROUTE)
        first, second = races.Scheduled(self.cli), races.Scheduled(self.cli)
        outcomes = []
        self.before_the_next_write(lambda: outcomes.extend(second.apply()))
        outcomes += first.apply()
        self.assertEqual(['repaired', 'gone'], outcomes)
        self.assertEqual([], self.findings())
        self.assertEqual(1, self.repairs_counted())
        self.assert_undone(id)

    def test_an_attempt_that_was_killed_does_not_hinder_the_undo(self):
        id = self.damaged(test_rows.MENDED['orphan group with an ACL'][2])

        def die():
            raise SystemExit

        self.before_the_next_write(die)
        self.assertRaises(SystemExit, races.Scheduled(self.cli).apply)
        self.assert_outcomes(['repaired'], self.cli.repair_now(id))
        self.assert_undone(id)
