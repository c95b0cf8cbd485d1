"""Dismissals, approvals and undos hold; the brake; runs."""

from neutron_consistency.clients import cloud
from neutron_consistency.cmd import config
from neutron_consistency.db.own import findings as store
from neutron_consistency.reconciler import decisions
from neutron_consistency.reconciler import runs
from neutron_consistency.tests.unit import leaky


class DecisionTestCase(leaky.TestCase):
    def worker(self, **options):
        options = {'auto_repair': leaky.LEAK, 'grace_period': 0, **options}
        return self.with_config(consistency=options)

    def approve(self, id):
        """As the REST API does."""

        def write(db):
            stored = store.by_id(db, [id])[id]
            decisions.approve(db, stored, runs.start('admin', 'ok'), None)

        cloud.Cloud(config.load(self.cli.argv()[1:])).db.write(write)


class DismissalTest(DecisionTestCase):
    def test_it_outlasts_a_check_that_does_not_run(self):
        (id,) = self.leak(9)
        self.run_well('dismiss', id, '--reason=VIP')
        self.age('findings', 'last_seen_at')
        self.worker(disabled_checks=leaky.LEAK).json('scan')
        self.cli.repair_now('--check=binding-missing')
        self.assertEqual([], self.worker().json('scan'))
        self.assertEqual([9], self.leaked())

    def test_it_is_forgotten_once_its_fault_has_long_been_gone(self):
        (id,) = self.leak(9)
        self.run_well('dismiss', id, '--reason=VIP')
        self.db.sql('DELETE FROM ipamallocations')
        self.age('findings', 'last_seen_at')
        self.cli.json('scan')
        self.assertEqual([], self.db.sql('SELECT * FROM consistency_findings'))

    def test_an_approval_after_it_starts_the_grace_period(self):
        (id,) = self.leak(9)
        self.run_well('dismiss', id, '--reason=VIP')
        self.age('findings', 'first_seen_at', days=1)
        self.approve(id)
        self.assert_outcomes(['waiting'], self.cli.json('scan'))

    def test_several_at_once_or_none(self):
        first, second, third = self.leak(7, 8, 9)
        self.run_well('dismiss', first, '0' * 16, '--reason=VIP', code=2)
        self.assertEqual(3, len(self.cli.findings()))
        self.run_well('dismiss', first, second, '--reason=VIP')
        self.assertEqual([third], [f['id'] for f in self.cli.findings()])
        self.assertEqual(
            1, len({e['run_id'] for e in self.cli.json('history')})
        )

    def test_by_filter(self):
        self.leak(8, 9)
        self.stranded_port()
        self.run_well('dismiss', '--subnet=sub', '--reason=VIP')
        self.assertEqual(1, len(self.cli.findings()))
        self.run_well('dismiss', '--lift', f'--check={leaky.LEAK}')
        self.assertEqual(3, len(self.cli.findings()))
        self.assert_error(
            2, 'Give a FINDING', self.cli.run('dismiss', '--reason=all')
        )

    def test_a_filter_does_not_shorten_an_earlier_one(self):
        vip, _ = self.leak(8, 9)
        self.run_well('dismiss', vip, '--reason=VIP')
        self.run_well('dismiss', '--subnet=sub', '--reason=x', '--until=1h')
        self.age('findings', 'dismissed_until', days=1)
        self.cli.repair_now()
        self.assertEqual([8], self.leaked())

    def test_until_a_time_and_then_with_a_new_grace_period(self):
        (id,) = self.leak(9)
        self.run_well('dismiss', id, '--reason=VIP', '--until=2d')
        self.age('findings', 'first_seen_at', 'dismissed_until', days=1)
        self.assertEqual([], self.worker().json('scan'))
        self.age('findings', 'dismissed_until', days=1)
        self.assertEqual('new', self.cli.findings()[0]['state'])
        rows = self.worker(grace_period=900).json('scan')
        self.assert_outcomes(['waiting'], rows)

    def test_an_older_nodes_dismissal_does_not_inherit_an_end(self):
        (id,) = self.leak(9)
        self.run_well('dismiss', id, '--reason=VIP', '--until=1d')
        self.age('findings', 'dismissed_until', 'until_decided_at', days=2)
        self.assertEqual([], self.cli.findings())

    def test_a_time_that_is_wrong(self):
        (id,) = self.leak(9)
        for until, words in (('2001-01-01', 'past'), ('soon', 'not a time')):
            result = self.cli.run(
                'dismiss', id, '--reason=x', '--until', until
            )
            self.assert_error(2, words, result)


class UndoTest(DecisionTestCase):
    def test_it_outlasts_the_journals_retention(self):
        (id,) = self.leak(9)
        self.worker().json('scan')
        self.run_well('undo', id)
        self.age('journal', 'created_at')
        self.worker(disabled_checks=leaky.LEAK).json('scan')
        for _ in range(2):
            self.assert_outcomes(
                ['needs-approval'], self.worker().json('scan')
            )
        self.db.sql('DELETE FROM ipamallocations')
        self.worker().json('scan')
        self.assertEqual([], self.cli.json('history'))

    def test_a_whole_run_last_first(self):
        self.leak(5)
        self.cli.repair_now()
        self.leak(7, 8, 9)
        rows = self.cli.repair_now('--reason=CHG-1')
        run = rows[0]['run_id']
        self.cloud.port('taker', self.network, [(self.subnet, '10.0.0.8')])

        result = self.run_well('undo', '--run', run.upper(), code=1)

        self.assertEqual(
            [['[1/3]', rows[2]['id']], ['[3/3]', rows[0]['id']]],
            [each.split()[:2] for each in result.out.strip().split('\n\n')],
        )
        self.assertIn('2 undone, 1 not undone', result.err)
        self.assertEqual([7, 8, 9], self.leaked())
        self.assertEqual(
            ['CHG-1'] * 3,
            [e['reason'] for e in self.cli.json('history', '--run', run)],
        )
        self.assertIn(
            '2 undone before', self.cli.run('undo', '--run', run).err
        )

    def test_a_run_that_does_not_exist(self):
        result = self.cli.run('undo', '--run', self.network)
        self.assert_error(2, 'has no run', result)

    def test_history_since(self):
        self.leak(5)
        self.cli.repair_now()
        self.age('journal', 'created_at', days=3)
        self.leak(6)
        self.cli.repair_now()
        for since, count in (('2d', 1), ('1W', 2), ('2020-01-01 08:00+02', 2)):
            self.assertEqual(
                count, len(self.cli.json('history', '--since', since))
            )


class BrakeTest(DecisionTestCase):
    def braked(self):
        return self.db.column(
            'SELECT id FROM consistency_findings WHERE braked'
        )

    def test_a_backlog_does_not_hold_up_an_approved_finding(self):
        approved, *backlog = self.leak(6, 7, 8, 9)
        worker = self.worker(repair_limit=2)
        worker.json('scan', codes=[4])
        self.approve(approved)
        worker.json('scan', codes=[4])
        self.assertEqual([7, 8, 9], self.leaked())
        self.assertEqual(sorted(backlog), sorted(self.braked()))
        self.cli.json('scan')
        self.assertEqual([], self.braked())

    def test_too_many_approved_ones_are_braked_too(self):
        ids = self.leak(7, 8, 9)
        self.cli.json('scan')
        for id in ids:
            self.approve(id)
        self.worker(repair_limit=2).json('scan', codes=[4])
        self.assertEqual([7, 8, 9], self.leaked())
