"""No answer is a false all-clear, and one trouble stops nothing else."""

import csv
import io
import socket
import subprocess

from neutron_consistency.actions import ipam
from neutron_consistency.tests.servers import process
from neutron_consistency.tests.unit import leaky

NOW = ('repair', '--apply', '--grace-period=0')


class NamedFindingTest(leaky.TestCase):
    def setUp(self):
        super().setUp()
        (self.finding,) = self.leak(9)

    def test_one_that_the_filters_leave_out(self):
        other = '--check=binding-missing'
        result = self.cli.run(*NOW, other, self.finding)
        self.assert_error(2, 'within these filters', result)
        self.cli.json('scan')
        for option in (other, f'--network={self.cloud.network("other")}'):
            result = self.cli.run(*NOW, option, self.finding)
            self.assert_error(2, 'filters leave out', result)

    def test_one_whose_check_is_disabled(self):
        self.cli.json('scan')
        command = self.with_config(consistency={'disabled_checks': leaky.LEAK})
        self.assert_error(
            1, 'was not looked for', command.run(*NOW, self.finding)
        )

    def test_part_of_a_scan_is_no_good_scan(self):
        self.cli.repair_now(self.finding)
        self.assertIsNone(self.cli.json('status')['last_scan_at'])
        self.cli.repair_now('--check=binding-missing')
        self.assertIsNone(self.cli.json('status')['last_good_scan_at'])
        self.cli.json('scan')
        self.assertIsNotNone(self.cli.json('status')['last_good_scan_at'])


class FilterTest(leaky.TestCase):
    def test_a_name_is_resolved_or_refused(self):
        self.leak(9)
        for option in ('--network=net', '--subnet= sub '):
            self.assertEqual(1, len(self.cli.findings(option)))
        self.db.add('networks', id='twin', name='net')
        for command in ('check', 'repair', 'history'):
            for option, words in (
                ('--project=demo', 'demo'),
                ('--subnet=nope', 'no subnet has that name'),
                ('--network=net', 'twin'),
            ):
                self.assert_error(2, words, self.cli.run(command, option))

    def test_an_id_that_matches_nothing_is_named(self):
        for command, option in (
            ('check', '--project'),
            ('history', '--project'),
            ('history', '--network'),
        ):
            result = self.cli.run(command, option, 'b' * 32)
            self.assert_error(0, 'Note: Neutron has no', result)

    def test_a_project_id_that_is_no_uuid(self):
        self.leak(9)
        self.db.sql("UPDATE subnets SET project_id = 'Tenant-7'")
        self.assertEqual(1, len(self.cli.findings('--project=Tenant-7')))


class TroubleTest(leaky.TestCase):
    def test_a_newer_releases_pending_entry_is_left_alone(self):
        self.db.add(
            'consistency_journal',
            action='newer',
            outcome='pending',
            changes='{}',
            created_at='2999-01-01 00:00:00.000000',
        )
        self.leak(9)
        self.assert_outcomes(['repaired'], self.cli.repair_now())
        self.assert_outcomes(['done', 'pending'], self.cli.json('history'))

    def test_an_unexpected_error_is_journalled_and_the_rest_go_on(self):
        self.leak(8, 9)
        apply = ipam.ReleaseAddress.apply

        def flawed(action, db, conf):
            changes = apply(action, db, conf)
            if changes['ip_address'] == '10.0.0.8':
                raise KeyError('oops')
            return changes

        self.patch(ipam.ReleaseAddress, 'apply', flawed)
        self.assert_outcomes(
            ['failed', 'repaired'], self.cli.repair_now(codes=[1])
        )
        self.assertEqual([8], self.leaked())
        self.assertIn('KeyError', self.cli.json('history')[0]['note'])

    def api_at(self, endpoint, **options):
        options = {
            'auth_type': 'none',
            'endpoint_override': endpoint,
            **options,
        }
        return self.with_config(consistency_neutron=options)

    def test_a_hung_api_is_waited_for_once(self):
        for name in 'abc':
            self.stranded_port(name)
        with socket.create_server(('127.0.0.1', 0)) as silent:
            url = f'http://127.0.0.1:{silent.getsockname()[1]}'
            rows = self.api_at(url, timeout=1).repair_now(codes=[1])
            self.assert_outcomes(['failed'] * 3, rows)
            silent.setblocking(False)
            silent.accept()[0].close()
            self.assertRaises(BlockingIOError, silent.accept)

    def test_the_brake_is_reported_before_any_wait(self):
        self.leak(8, 9)
        result = self.cli.run('repair', '--limit=1')
        self.assert_error(3, 'The brake will refuse', result)
        result = self.cli.run('repair', '--apply', '--wait', '--limit=1')
        self.assert_error(4, 'The brake refused', result)
        self.assertNotIn('Waiting', result.err)

    def test_missing_credentials_are_reported_before_any_wait(self):
        self.stranded_port()
        (row,) = self.cli.json('repair', '--grace-period=0', codes=[1])
        self.assertIn('[consistency_neutron]', row['note'])
        for command, words in (
            (self.cli, 'credentials in [consistency_neutron]'),
            (self.api_at('http://127.0.0.1:1'), 'Cannot reach Neutron'),
        ):
            result = command.run('repair', '--apply', '--wait')
            self.assert_error(1, words, result)
            self.assertNotIn('Waiting', result.err)

    def test_what_can_be_repaired_is_still_waited_for(self):
        self.leak(9)
        self.stranded_port()
        rows = self.cli.json(
            'repair', '--apply', '--wait', '--grace-period=1', codes=[1]
        )
        self.assert_outcomes(['repaired', 'failed'], rows)

    def test_a_wrong_column_is_refused_before_any_repair(self):
        self.leak(9)
        result = self.cli.run(*NOW, '-c', 'id', '-c', 'nosuch')
        self.assert_error(2, "no column 'nosuch'", result)
        self.assertEqual([9], self.leaked())

    def test_a_huge_limit_and_sorting_by_changes_work_as_ever(self):
        self.leak(8, 9)
        self.cli.json('repair', f'--grace-period={10**20}')
        self.cli.repair_now(f'--limit={10**20}', codes=[0])
        self.assertEqual(
            2, len(self.cli.json('history', '--sort-column=changes'))
        )

    def test_wrong_usage_exits_with_2(self):
        for arguments in (
            ['check', '--nosuch'],
            ['repair', '--limit=x'],
            ['undo'],
        ):
            self.run_well(*arguments, code=2)

    def test_a_dollar_sign_gives_no_part_of_a_password_away(self):
        self.stranded_port()
        secret = 'Sec$retXYZ'
        login = {
            'auth_type': 'password',
            'auth_url': 'http://127.0.0.1:1',
            'password': secret,
        }
        for sections, option in (
            ({'consistency_neutron': login}, '[consistency_neutron] password'),
            ({'nova': login}, '[nova] password'),
            (
                {'database': {'connection': f'sqlite://me:{secret}@/'}},
                '[database] connection',
            ),
        ):
            result = self.with_config(**sections).run(*NOW)
            said = result.out + result.err
            self.assertIn(f'{option} has a "$"', said)
            self.assertIn('"$$"', said)
            self.assertNotIn('retXYZ', said + str(self.db.content()))

    def test_a_password_in_a_url_is_not_quoted(self):
        self.stranded_port()
        result = self.api_at('http://me:s3cret@127.0.0.1:1').run(*NOW)
        self.assertIn('Cannot reach Neutron', result.out)
        self.assertNotIn('s3cret', f'{result} {self.db.content()}')

    def test_an_option_may_refer_to_any_of_neutrons(self):
        self.stranded_port()
        command = self.with_config(
            DEFAULT={'bind_host': '127.0.0.1'},
            other={'port': 1},
            consistency_neutron={
                'auth_type': 'none',
                'endpoint_override': 'http://$bind_host:${other.port}',
            },
        )
        (row,) = command.repair_now(codes=[1])
        self.assertIn('http://127.0.0.1:1/', row['note'])

    def test_a_reason_is_no_formula_in_csv(self):
        self.run_well('dismiss', *self.leak(9), '--reason==1+1')
        output = self.cli.run('history', '-f', 'csv').out
        (row,) = csv.DictReader(io.StringIO(output))
        self.assertEqual(("'=1+1", "'=1+1"), (row['note'], row['reason']))
        self.assertEqual('=1+1', self.cli.json('history')[0]['reason'])

    def test_a_reader_that_leaves_is_no_error(self):
        self.leak(9)
        with subprocess.Popen(
            self.cli.argv('check', '-f', 'json'),
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=process.environment(),
        ) as command:
            command.stdout.close()
            self.assertNotIn(b'pipe', command.stderr.read().lower())
        self.assertEqual(141, command.returncode)


class SegmentRangeTest(leaky.TestCase):
    def leak_vni(self):
        self.db.add('ml2_vxlan_allocations', vxlan_vni=2000, allocated=1)

    def test_an_exhausted_pool_cannot_show_its_ranges(self):
        self.leak_vni()
        (row,) = self.cli.repair_now(codes=[1])
        self.assertIn('no free id shows', row['note'])
        self.db.add('ml2_vxlan_allocations', vxlan_vni=5, allocated=0)
        self.assert_outcomes(['repaired'], self.cli.repair_now())

    def test_a_pool_that_is_said_to_be_empty(self):
        self.leak_vni()
        self.db.add('ml2_gre_allocations', gre_id=7, allocated=1)
        command = self.with_config(ml2_type_vxlan={'vni_ranges': ''})
        self.assert_outcomes(
            ['repaired', 'failed'], command.repair_now(codes=[1])
        )

    def test_a_dynamic_segment_of_a_driver_that_must_hear_of_it(self):
        self.db.add(
            'networksegments',
            id='segment',
            network_id=self.network,
            network_type='vxlan',
            segmentation_id=5,
            is_dynamic=1,
        )
        check = '--check=segment-unused-dynamic'

        def with_drivers(drivers):
            return self.with_config(ml2={'mechanism_drivers': drivers})

        (finding,) = with_drivers('ovn,baremetal_l2vni').findings(check)
        self.assertEqual('none', finding['repair'])
        (row,) = with_drivers('').repair_now(check, '--approve-all', codes=[1])
        self.assertIn('which mechanism drivers', row['note'])
