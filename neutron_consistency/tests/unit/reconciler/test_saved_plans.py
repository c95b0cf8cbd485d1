"""A saved plan is applied exactly as it was reviewed, or not at all."""

import datetime
import json

from neutron_consistency.cmd import plan_file
from neutron_consistency.tests.servers import cli
from neutron_consistency.tests.unit import leaky
from neutron_consistency.tests.unit import small_cloud


class PlanTestCase(leaky.TestCase):
    def save(self, *arguments, hours_ago=1):
        self.path = self.cloud.dir / 'plan.json'
        self.cli.json('repair', *arguments, '--save-plan', self.path)
        self.plan = json.loads(self.path.read_text())
        made = datetime.datetime.fromisoformat(self.plan['created_at'][:-1])
        made -= datetime.timedelta(hours=hours_ago)
        self.rewrite(created_at=f'{made.isoformat(timespec="microseconds")}Z')

    def rewrite(self, **changes):
        self.plan.update(changes)
        self.path.write_text(json.dumps(self.plan))

    def apply(self, *arguments, codes=(0,)):
        rows = self.cli.json(
            'repair', '--apply', '--plan', self.path, *arguments, codes=codes
        )
        return {row['id']: row['outcome'] for row in rows}


class WithoutOurTablesTest(PlanTestCase):
    our_tables = False

    def test_it_is_saved_without_a_write_and_applied_at_once(self):
        (id,) = self.leak(9)
        before = self.db.content()
        self.save()
        self.assertEqual(before, self.db.content())
        self.assertEqual(
            [(id, 'subnet', self.subnet, 'release')],
            [
                (r['id'], r['resource_type'], r['resource_id'], r['action'])
                for r in self.plan['repairs']
            ],
        )
        self.cloud.create_our_tables()
        self.assertEqual({id: 'repaired'}, self.apply())


class ApplyTest(PlanTestCase):
    def test_only_its_repairs_are_made_and_the_others_are_named(self):
        kept, gone, dismissed = self.leak(6, 7, 8)
        self.save()
        self.leak(9)
        self.db.sql(
            "DELETE FROM ipamallocations WHERE ip_address = '10.0.0.7'"
        )
        self.run_well('dismiss', dismissed, '--reason=VIP')
        self.assertEqual(
            {kept: 'repaired', gone: 'gone', dismissed: 'changed'},
            self.apply(codes=[3]),
        )
        self.assertEqual([8, 9], self.leaked())

    def test_a_port_that_was_renamed_is_skipped(self):
        self.stranded_port()
        self.save()
        self.db.sql('UPDATE standardattributes SET revision_number = 9')
        self.assertEqual(['changed'], list(self.apply(codes=[3]).values()))

    def test_a_finding_whose_words_have_changed_is_skipped(self):
        (id,) = self.leak(9)
        self.save()
        self.db.sql("UPDATE subnets SET name = 'KEEP'")
        self.assertEqual({id: 'changed'}, self.apply(codes=[3]))

    def test_a_young_plan_waits(self):
        (id,) = self.leak(9)
        self.save(hours_ago=0)
        self.assertEqual({id: 'waiting'}, self.apply(codes=[3]))

    def test_the_brake_holds(self):
        self.leak(8, 9)
        self.save('--limit=1')
        self.assertEqual(
            {'braked'}, set(self.apply('--limit=1', codes=[4]).values())
        )

    def test_it_is_no_sighting_of_a_fault_that_came_back(self):
        (id,) = self.leak(9)
        self.save()
        self.apply()
        self.leak(9)
        self.assertEqual({id: 'changed'}, self.apply(codes=[3]))

    def test_a_check_that_does_not_run_is_no_all_clear(self):
        (id,) = self.leak(9)
        self.save()
        self.cli = self.with_config(
            consistency={'disabled_checks': leaky.LEAK}
        )
        self.assertEqual({id: 'failed'}, self.apply(codes=[1]))

    def test_it_holds_only_what_was_named(self):
        first, _ = self.leak(8, 9)
        self.save(first)
        self.assertEqual({first: 'repaired'}, self.apply())

    def test_an_empty_plan_repairs_nothing(self):
        self.save()
        self.leak(9)
        self.assertEqual({}, self.apply('--grace-period=0'))

    def test_nothing_in_the_file_is_executed(self):
        (id,) = self.leak(9)
        self.save()
        self.plan['repairs'][0]['action'] = 'delete'
        self.rewrite()
        self.assertEqual({id: 'changed'}, self.apply(codes=[3]))

    def test_as_editors_save_it(self):
        (id,) = self.leak(9)
        self.save()
        text = json.dumps(self.plan, indent=1).replace('\n', '\r\n')
        for encoding in ('utf-8-sig', 'utf-16'):
            self.path.write_bytes(text.encode(encoding))
            rows = self.cli.json('repair', '--plan', self.path)
            self.assert_outcomes(['would-repair'], rows)


class RefusalTest(PlanTestCase):
    def setUp(self):
        super().setUp()
        self.leak(9)
        self.save()

    def assert_refused(self, words, command=None):
        before = self.db.content()
        result = (command or self.cli).run(
            'repair', '--apply', '--plan', self.path
        )
        self.assert_error(2, words, result)
        self.assertEqual(before, self.db.content())

    def test_another_cloud(self):
        other = self.useFixture(small_cloud.SmallCloud())
        other.network('its own')
        self.assert_refused('another cloud', cli.InProcess(other))

    def test_cut_short_or_not_a_plan(self):
        whole = self.path.read_bytes()
        for content in (whole[:-20], b'', b'\xff\xfe\xfd', b'[' * 100000):
            self.path.write_bytes(content)
            self.assert_refused('not JSON')
        self.path.write_text('[]')
        self.assert_refused('not written by --save-plan')
        self.path.unlink()
        self.assert_refused('No such file')

    def test_too_large(self):
        with self.path.open('ab') as file:
            file.truncate(plan_file.MAX_BYTES + 1)
        self.assert_refused('larger than')

    def test_edited_into_nonsense(self):
        good, (item,) = dict(self.plan), self.plan['repairs']
        for words, change in (
            ('A newer one', {'version': 2}),
            ('wrong type', {'version': True}),
            ('not a time', {'created_at': 'yesterday'}),
            ('in the future', {'created_at': '2999-01-01T00:00:00.0Z'}),
            ('wrong type', {'repairs': {}}),
            ('not an object', {'repairs': ['x']}),
            ('twice', {'repairs': [item, item]}),
            ('not a finding id', {'repairs': [{**item, 'id': 'x'}]}),
            ('no action', {'repairs': [{**item, 'action': 'DROP'}]}),
            ('no check', {'repairs': [{**item, 'check': '%% x'}]}),
            ('are not ids', {'cloud': {'database': '', 'landmarks': [{}]}}),
            ('another cloud', {'cloud': {**good['cloud'], 'landmarks': []}}),
        ):
            self.rewrite(**{**good, **change})
            self.assert_refused(words)

    def test_a_stored_finding_under_another_check(self):
        self.cli.json('scan')
        (item,) = self.plan['repairs']
        self.rewrite(repairs=[{**item, 'check': 'binding-missing'}])
        self.assert_refused('was edited')

    def test_arguments_that_do_not_go_with_it(self):
        for arguments in (
            ('--plan', self.path, '--subnet=sub'),
            ('--plan', self.path, '0' * 16),
            ('--save-plan', self.path, '--apply'),
        ):
            self.run_well('repair', *arguments, code=2)
