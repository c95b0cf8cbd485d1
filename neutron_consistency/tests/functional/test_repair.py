"""The rules that every repair obeys: grace, brake, approval and journal."""

import json

from neutron_consistency.tests.functional import base
from neutron_consistency.tests.functional import plants
from neutron_consistency.tests.functional import snapshot
from neutron_consistency.tests.servers import cli
from neutron_consistency.tests.servers.neutron import ip


class RepairTestCase(base.ReconcilerTestCase):
    def leak(self, count=1):
        self.network, self.subnet = self.cloud.network()
        addresses = (f'10.0.0.{100 + n}' for n in range(count))
        plants.leak(self.cloud, self.subnet, *addresses)

    def apply(self, *arguments, codes=(0, 3)):
        return self.cli.json('repair', '--apply', *arguments, codes=codes)

    def age(self, seconds):
        self.db.sql(
            'UPDATE consistency_findings '
            'SET first_seen_at = first_seen_at - INTERVAL %s SECOND',
            seconds,
        )


class GracePeriodTest(RepairTestCase):
    def test_a_finding_waits_out_the_grace_period(self):
        self.leak()
        (row,) = self.apply(codes=[3])
        self.assertEqual('waiting', row['outcome'])
        self.assertIn(row['due_at'], row['note'])
        self.age(800)
        self.assert_outcomes(['waiting'], self.apply(row['id']))
        self.age(100)
        self.assert_outcomes(['repaired'], self.apply(codes=[0]))

    def test_disappearing_restarts_the_clock(self):
        self.leak()
        self.apply()
        self.age(900)
        self.db.sql('DELETE FROM ipamallocations')
        self.assertEqual([], self.apply())
        plants.leak(self.cloud, self.subnet, '10.0.0.100')
        self.assert_outcomes(['waiting'], self.apply())

    def test_a_new_revision_of_the_port_restarts_the_clock(self):
        port_id = plants.dhcp_stranded_port(self.cloud).fields['port_id']
        self.apply()
        self.age(900)
        self.cloud.update('port', port_id, name='touched')
        self.assert_outcomes(['waiting'], self.apply())

    def test_a_filtered_pass_keeps_other_findings_clocks(self):
        self.leak()
        self.apply()
        self.age(900)
        self.assertEqual([], self.apply('--network', self.cloud.network()[0]))
        self.assertEqual([], self.apply('--check=binding-missing'))
        self.assert_outcomes(['repaired'], self.apply())

    def test_wait_sits_it_out(self):
        self.leak()
        result = self.cli.run(
            'repair', '--apply', '--wait', '--grace-period=1'
        )
        self.assert_error(0, 'Waiting until', result)
        self.assertEqual([], self.cloud.leaked())

    def test_a_failed_check_closes_and_repairs_nothing(self):
        self.leak()
        self.apply()
        self.db.sql('RENAME TABLE ipallocations TO away')
        try:
            result = self.cli.run('repair', '--apply', '--grace-period=0')
        finally:
            self.db.sql('RENAME TABLE away TO ipallocations')
        self.assert_error(1, 'Could not check ipam-leaked-address', result)
        self.age(900)
        self.assert_outcomes(['repaired'], self.apply())


class DryRunAndBrakeTest(RepairTestCase):
    def test_a_dry_run_writes_nothing(self):
        self.leak()
        before = snapshot.checksums(self.db)
        rows = self.cli.json('repair', '--grace-period=0', codes=[3])
        self.assert_outcomes(['would-repair'], rows)
        self.assertEqual(before, snapshot.checksums(self.db))

    def test_one_repair_too_many_refuses_them_all(self):
        self.leak(101)
        self.assert_outcomes(['braked'] * 101, self.cli.repair_now(codes=[4]))
        self.assertEqual(101, len(self.cloud.leaked()))
        self.assertTrue(self.cli.json('status')['brake'])
        self.cli.repair_now('--limit=101', codes=[0])
        self.assertEqual([], self.cloud.leaked())
        self.assertFalse(self.cli.json('status')['brake'])

    def test_naming_a_finding_repairs_no_other(self):
        self.leak(2)
        first, second = self.cli.findings()
        self.cli.repair_now(f' {first["id"].upper()} ', codes=[0])
        self.assertEqual([second['ip_address']], self.cloud.leaked())

    def test_a_mistyped_finding_stops_the_command(self):
        self.leak()
        real = self.cli.findings()[0]['id']
        result = self.cli.run(
            'repair', '--apply', '--grace-period=0', real, '0' * 16
        )
        self.assert_error(2, 'There is no finding 0000', result)
        self.assertEqual(1, len(self.cloud.leaked()))

    def test_a_whole_check_is_approved_under_the_brake(self):
        external = plants.external_network(self.cloud)
        for _ in range(2):
            plants.agent_gateway_port(self.cloud, external, plants.new_id())
        plants.segment_unused_dynamic(self.cloud)
        everything = ('--check=port-missing-agent', '--approve-all')
        self.cli.repair_now(*everything, '--limit=1', codes=[4])
        self.assert_outcomes(
            ['repaired'] * 2, self.cli.repair_now(*everything)
        )
        self.assert_outcomes(['needs-approval'], self.cli.repair_now())


class DismissalTest(RepairTestCase):
    def setUp(self):
        super().setUp()
        self.leak()
        self.finding = self.cli.findings()[0]['id']
        result = self.cli.run(
            'dismiss', self.finding, '--reason', 'a VIP \x1b[2J 🙂'
        )
        self.assertEqual(0, result.code, result)

    def test_it_stays_quiet_and_is_never_repaired(self):
        self.assertEqual([], self.cli.json('check', codes=[0]))
        self.assertEqual([], self.cli.repair_now(codes=[0]))
        result = self.cli.run(
            'repair', '--apply', '--grace-period=0', self.finding
        )
        self.assert_error(1, 'was dismissed', result)
        self.assertEqual(['10.0.0.100'], self.cloud.leaked())
        (shown,) = self.cli.findings('--dismissed')
        self.assertEqual('dismissed', shown['state'])
        self.assertIn(r'a VIP \x1b[2J \U0001f642', self.cli.run('history').out)

    def test_it_survives_a_fault_that_comes_and_goes(self):
        self.db.sql('DELETE FROM ipamallocations')
        self.cli.repair_now()
        plants.leak(self.cloud, self.subnet, '10.0.0.100')
        self.assertEqual([], self.cli.repair_now())

    def test_it_can_be_lifted(self):
        self.assertEqual(
            0, self.cli.run('dismiss', self.finding, '--lift').code
        )
        self.assert_outcomes(['repaired'], self.cli.repair_now())


class JournalTest(RepairTestCase):
    def test_it_says_who_when_and_what(self):
        self.leak()
        self.cli.repair_now()
        (entry,) = self.cli.json('history', '--subnet', self.subnet)
        self.assertIn('@', entry['actor'])
        self.assertRegex(entry['time'], r'^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ$')
        self.assertEqual('10.0.0.100', entry['changes']['ip_address'])
        self.assertEqual(
            [], self.cli.json('history', '--check=binding-missing')
        )

    def test_old_entries_are_purged(self):
        self.leak(2)
        self.cli.repair_now()
        self.db.sql(
            'UPDATE consistency_journal SET created_at = created_at - '
            "INTERVAL IF(ip_address = '10.0.0.100', 91, 89) DAY"
        )
        self.with_options(journal_retention_days=0).json('scan')
        self.assertEqual(2, len(self.cli.json('history')))
        self.cli.json('scan')
        (entry,) = self.cli.json('history')
        self.assertEqual('10.0.0.101', entry['ip_address'])

    def test_undo_is_refused_once_a_port_has_the_address(self):
        self.leak()
        (row,) = self.cli.repair_now()
        port = self.cloud.create(
            'port', network_id=self.network, **ip('10.0.0.100')
        )
        result = self.cli.run('undo', row['id'])
        self.assert_error(1, f'port {port["id"]} has it', result)

    def test_the_worker_does_not_redo_what_was_undone(self):
        self.leak()
        (row,) = self.cli.repair_now()
        self.cli.run('undo', row['id'])
        worker = self.with_options(auto_repair=row['check'], grace_period=0)
        self.assert_outcomes(['needs-approval'], worker.json('scan'))

    def test_each_repair_is_notified(self):
        self.leak(2)
        config = {'oslo_messaging_notifications': {'driver': 'log'}}
        result = cli.Cli(self.cloud, config).run(
            '-vv', 'repair', '--apply', '--grace-period=0'
        )
        sent = [
            json.loads(line)
            for line in result.err.splitlines()
            if '"consistency.repair.end"' in line
        ]
        self.assertEqual(
            ['10.0.0.100', '10.0.0.101'],
            sorted(message['payload']['ip_address'] for message in sent),
        )

    def test_a_dead_message_bus_stops_no_repair(self):
        self.leak(2)
        config = {
            'DEFAULT': {'transport_url': 'rabbit://me:s3cret@127.0.0.1:1/'},
            'oslo_messaging_notifications': {'driver': 'messagingv2'},
        }
        result = cli.Cli(self.cloud, config).run(
            'repair', '--apply', '--grace-period=0'
        )
        self.assert_error(0, 'was not sent', result)
        self.assertNotIn('s3cret', result.err)
        self.assertEqual([], self.cloud.leaked())


class PortRepairTest(RepairTestCase):
    def orphan(self, **attributes):
        self.network, _ = self.cloud.network()
        self.cloud.subnet(
            self.network,
            '2001:db8::/64',
            ipv6_ra_mode='slaac',
            ipv6_address_mode='slaac',
        )
        return self.cloud.create(
            'port',
            network_id=self.network,
            device_owner='network:router_gateway',
            device_id=plants.new_id(),
            project_id='',
            **attributes,
        )

    def test_undo_makes_the_same_port_under_a_new_id(self):
        port = self.orphan(name='gw', description='old', admin_state_up=False)
        self.cloud.api('PUT', f'ports/{port["id"]}/tags/kept')
        port = self.cloud.show('port', port['id'])
        (row,) = self.cli.repair_now()
        self.assertEqual(port, self.cli.json('history')[0]['changes']['port'])
        self.assertIn('its id is new', self.cli.run('undo', row['id']).out)
        (new,) = self.cloud.ports(self.network)
        for each in (port, new):
            each['fixed_ips'].sort(key=str)
            for key in ('id', 'created_at', 'updated_at', 'revision_number'):
                del each[key]
        self.assertEqual(port, new)

    def test_undo_keeps_an_address_that_only_looks_like_slaacs(self):
        network_id, _ = self.cloud.network('fd00::/64')
        port = self.cloud.create(
            'port',
            network_id=network_id,
            device_owner='network:router_gateway',
            device_id=plants.new_id(),
            project_id='',
            **ip('fd00::ff:fe00:9'),
        )
        (row,) = self.cli.repair_now()
        self.cli.run('undo', row['id'])
        (new,) = self.cloud.ports(network_id)
        self.assertEqual(port['fixed_ips'], new['fixed_ips'])

    def test_undo_is_refused_once_the_address_is_taken(self):
        self.orphan(**ip('10.0.0.9'))
        (row,) = self.cli.repair_now()
        taker = self.cloud.create(
            'port', network_id=self.network, **ip('10.0.0.9')
        )
        self.assert_error(
            1, 'already allocated', self.cli.run('undo', row['id'])
        )
        left = [port['id'] for port in self.cloud.ports(self.network)]
        self.assertEqual([taker['id']], left)

    def test_without_credentials_it_says_what_to_configure(self):
        self.orphan()
        self.leak()
        config = {'consistency_neutron': {'auth_type': ''}}
        rows = cli.InProcess(self.cloud, config).repair_now(codes=[1])
        self.assert_outcomes(['repaired', 'failed'], rows)
        self.assertIn('credentials in [consistency_neutron]', rows[1]['note'])

    def test_a_dead_api_is_named_and_the_repair_tried_again_later(self):
        self.orphan()
        dead = {
            'consistency_neutron': {'endpoint_override': 'http://127.0.0.1:1'}
        }
        (row,) = cli.InProcess(self.cloud, dead).repair_now(codes=[1])
        self.assertIn('Cannot reach Neutron', row['note'])
        self.assert_outcomes(['repaired'], self.cli.repair_now())
        self.assert_outcomes(['done'], self.cli.json('history'))

    def test_a_port_with_only_an_inactive_binding_has_no_repair(self):
        plants.server_port(self.cloud)
        self.db.sql("UPDATE ml2_port_bindings SET status = 'INACTIVE'")
        (finding,) = self.cli.findings()
        self.assertEqual('none', finding['repair'])
