import subprocess

import testscenarios

from neutron_consistency.tests.functional import base
from neutron_consistency.tests.functional import plants
from neutron_consistency.tests.functional import races
from neutron_consistency.tests.servers import cli
from neutron_consistency.tests.servers import process

load_tests = testscenarios.load_tests_apply_scenarios

NOW = ('repair', '--apply', '--grace-period=0')


class OvertakenRepairTest(races.OvertakenRepair, base.ReconcilerTestCase):
    pass


class RivalTest(base.ReconcilerTestCase):
    def stranded_port(self, **attributes):
        return self.cloud.create(
            'port',
            network_id=self.cloud.create('network')['id'],
            device_owner='network:dhcp',
            **attributes,
        )

    def outcomes_in_journal(self):
        return [entry['outcome'] for entry in self.cli.json('history')]

    def test_if_match_spares_a_port_that_changes_at_the_last_moment(self):
        port = self.stranded_port()
        scheduled = races.Scheduled(self.cli)
        api, delete = scheduled.api, scheduled.api.delete

        def overtaken(*arguments):
            self.cloud.update('port', port['id'], name='mine')
            delete(*arguments)

        self.patch(api, 'delete', overtaken)
        self.assertEqual(['changed'], scheduled.apply())
        self.assertEqual('mine', self.cloud.show('port', port['id'])['name'])

    def test_a_port_that_gets_a_user_without_a_new_revision_is_spared(self):
        gone = '0' * 8 + '-0000' * 3 + '-' + '0' * 12
        network, _ = self.cloud.network()
        port = self.cloud.create(
            'port',
            network_id=network,
            device_owner='network:router_interface',
            device_id=gone,
        )
        scheduled = races.Scheduled(self.cli)
        self.assertEqual(
            ['delete-port'], [s.action.name for s in scheduled.steps]
        )
        # As when an operator brings the router's row back from a backup.
        router = self.cloud.create('router')
        self.db.without_foreign_keys(
            f"UPDATE routers SET id = '{gone}'",
            f"UPDATE router_extra_attributes SET router_id = '{gone}'",
        )
        self.assertIsNone(self.cloud.show('router', router['id']))
        self.assertIn(scheduled.apply(), (['gone'], ['changed']))
        self.assertEqual(port, self.cloud.show('port', port['id']))

    def test_a_port_that_its_owner_deletes_first_is_not_ours_to_undo(self):
        port = self.stranded_port()
        scheduled = races.Scheduled(self.cli)
        api, delete = scheduled.api, scheduled.api.delete

        def overtaken(*arguments):
            self.cloud.delete('port', port['id'])
            delete(*arguments)

        self.patch(api, 'delete', overtaken)
        self.assertEqual(['gone'], scheduled.apply())
        self.cli.run('undo', scheduled.steps[0].finding.id)
        self.assertEqual([], self.cloud.ports(port['network_id']))

    def test_a_bindings_delete_has_no_if_match_and_takes_an_active_one(self):
        """Which is why that repair is SQL."""

        def delete(with_if_match):
            port = plants.server_port(self.cloud)
            path = f'ports/{port["id"]}/bindings/{plants.HOST}'
            condition = f'revision_number={port["revision_number"]}'
            headers = {'If-Match': condition} if with_if_match else None
            return self.cloud.api('DELETE', path, None, headers).status

        self.assertIn(delete(with_if_match=True), (400, 500))
        self.assertEqual(204, delete(with_if_match=False))

    def test_a_dismissal_overtakes_a_planned_repair(self):
        plants.ipam_leaked_address(self.cloud)
        port = self.stranded_port()
        scheduled = races.Scheduled(self.cli)
        for step in scheduled.steps:
            self.cli.run('dismiss', step.finding.id, '--reason=mine')
        self.assertEqual(['gone', 'gone'], scheduled.apply())
        self.assertEqual(['10.0.0.100'], self.cloud.leaked())
        self.assertIsNotNone(self.cloud.show('port', port['id']))

    def test_two_nodes_with_the_same_plan_repair_once(self):
        plants.ipam_leaked_address(self.cloud)
        self.stranded_port()
        first, second = races.Scheduled(self.cli), races.Scheduled(self.cli)
        self.assertEqual(['repaired'] * 2, first.apply())
        self.assertEqual(['gone'] * 2, second.apply())
        self.assertEqual(['done'] * 2, self.outcomes_in_journal())

    def test_two_commands_at_once_repair_each_finding_once(self):
        _, subnet_id = self.cloud.network()
        plants.leak(
            self.cloud, subnet_id, *(f'10.0.0.{n}' for n in range(9, 49))
        )
        for _ in range(3):
            self.stranded_port()
        command = cli.Cli(self.cloud)
        runs = [self.in_background(command.repair_now) for _ in range(2)]
        outcomes = [row['outcome'] for run in runs for row in run.result()]
        self.assertEqual(43, outcomes.count('repaired'))
        # The loser of a race for a port has an entry of its own.
        entries = [e for e in self.outcomes_in_journal() if e != 'failed']
        self.assertEqual(['done'] * 43, entries)
        self.assertEqual([], self.cli.findings())

    def test_a_command_killed_in_mid_request_loses_nothing(self):
        hold = self.cloud.hold('delete')
        self.addCleanup(hold.release)
        port = self.stranded_port(name=hold.name)
        command = subprocess.Popen(cli.Cli(self.cloud).argv(*NOW))
        hold.wait()
        command.kill()
        command.wait()
        self.assertEqual(['pending'], self.outcomes_in_journal())
        hold.release()
        process.wait_until(
            lambda: not self.cloud.show('port', port['id']), 'the delete'
        )
        self.assertEqual([], self.cli.repair_now(codes=[0]))
        (entry,) = self.cli.json('history')
        self.assertEqual('done', entry['outcome'])
        self.assertEqual(
            port['mac_address'], entry['changes']['port']['mac_address']
        )

    def test_a_command_killed_before_its_request_is_taken_up(self):
        port = self.stranded_port()
        scheduled = races.Scheduled(
            self.cli, [plants.PLANTS['dhcp_stranded_port'].check]
        )

        def die(*arguments):
            raise SystemExit

        self.patch(scheduled.api, 'delete', die)
        self.assertRaises(SystemExit, scheduled.apply)
        # Whatever the second attempt reads, the first one's record stands.
        self.db.sql("UPDATE ports SET name = 'later'")
        self.assert_outcomes(['repaired'], self.cli.repair_now(codes=[0]))
        self.assertIsNone(self.cloud.show('port', port['id']))
        first, second = self.cli.json('history')
        self.assert_outcomes(['failed', 'done'], [first, second])
        self.assertEqual(first['changes'], second['changes'])

    def test_a_repair_that_cannot_be_journalled_is_not_made(self):
        plants.ipam_leaked_address(self.cloud)
        port = self.stranded_port()
        with self.db.refusing_inserts('consistency_journal', 'disk full'):
            rows = self.cli.repair_now(codes=[1])
        self.assert_outcomes(['failed'] * 2, rows)
        self.assertIn('disk full', rows[0]['note'])
        self.assertEqual(['10.0.0.100'], self.cloud.leaked())
        self.assertIsNotNone(self.cloud.show('port', port['id']))
