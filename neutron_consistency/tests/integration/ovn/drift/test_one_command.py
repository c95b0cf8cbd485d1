"""One command finishes the job, with no Neutron running and no wait."""

import os
import shlex

import fixtures

from neutron_consistency.actions.ovn import edits
from neutron_consistency.actions.ovn import repairs
from neutron_consistency.clients.ovn import drafter
from neutron_consistency.clients.ovn import ovsdb
from neutron_consistency.common import exceptions
from neutron_consistency.reconciler import passes
from neutron_consistency.tests.integration.ovn.drift import cloud
from neutron_consistency.tests.integration.ovn.drift import small
from neutron_consistency.tests.integration.ovn.drift.small import WORDS

_REPAIR = 'repair', '--apply', *cloud.ALL
_OUTAGE = (
    'lr-del neutron-{router} -- ls-del neutron-{net} -- pg-del {pg_group}'
)


class OneCommandTest(small.TestCase):
    def neutrons_tables(self):
        return [n for n in self.db.content() if 'consistency_' not in n]

    def add_orphans(self, *subnet_ids):
        for id in subnet_ids:
            self.nb(
                f'create DHCP_Options external_ids:subnet_id={id} '
                'n:revision_number=1'
            )

    def test_a_router_a_switch_and_a_group_come_back_and_go_again(self):
        self.nb(_OUTAGE)
        damaged, tables = self.tools.rows(), self.neutrons_tables()
        steps = self.cli.json(*_REPAIR, codes=[0])
        self.assertEqual([], self.findings())
        self.assertEqual(tables, self.neutrons_tables())

        result = self.cli.run('undo', '--run', steps[0]['run_id'])
        self.assertEqual(0, result.code, result)
        self.assertEqual(damaged, self.tools.rows())

    def test_the_pattern_leaves_out_a_check_that_is_switched_off(self):
        off = self.configured(consistency={'disabled_checks': 'ovn-host-down'})
        self.assertEqual([], off.json(*_REPAIR, codes=[0]))
        self.assertEqual(1, off.run(*_REPAIR, '--check=ovn-host-down').code)

    def test_the_brake_gives_the_command_that_goes_on(self):
        self.nb(_OUTAGE)
        result = self.cli.run(*_REPAIR, '--limit=2')
        self.assertEqual(4, result.code, result)
        (line,) = (n for n in result.err.splitlines() if '--apply' in n)
        words = shlex.split(line)
        result = self.cli.run(*words[words.index('repair') :])
        self.assertEqual(0, result.code, result)
        self.assertEqual([], self.findings())

    def test_undo_of_a_run_names_all_that_it_leaves(self):
        self.nb('ls-del neutron-{net} -- lr-route-del neutron-{router}')
        steps = self.cli.json(*_REPAIR, codes=[0])
        self.nb('set Logical_Switch_Port {port} up=true')

        result = self.cli.run('undo', '--run', steps[0]['run_id'])
        self.assertEqual(1, result.code, result)
        gone = {found['id'] for found in self.findings()}
        left = [step for step in steps if step['id'] not in gone]
        self.assertLessEqual(
            {WORDS['net'], WORDS['port']}, {s['resource_id'] for s in left}
        )
        self.assertTrue(gone)
        for step in left:
            self.assertIn(step['id'], result.out + result.err)

    def test_one_row_that_changes_stops_no_other_repair_of_its_batch(self):
        ids = WORDS['gone'], WORDS['other']
        self.add_orphans(*ids)
        (row,) = self.tools.labelled('DHCP_Options', 'subnet_id', ids[0])
        write = ovsdb.Database.write

        def late(database, operations):
            self.nb(f'set DHCP_Options {row} cidr=10.9.0.0/24')
            write(database, operations)

        self.patch(ovsdb.Database, 'write', late)
        named = [found['id'] for found in self.findings()]
        steps = self.cli.repair_now(*named)
        self.assertEqual(
            dict(zip(ids, ['changed', 'repaired'])),
            {step['resource_id']: step['outcome'] for step in steps},
        )

    def test_a_part_that_was_sent_has_its_undo_though_ovn_then_fails(self):
        self.add_orphans(WORDS['gone'], WORDS['other'])
        before, write = self.tools.rows(), ovsdb.Database.write
        errors = [
            exceptions.Changed(),
            None,
            exceptions.Unknown('It is away.'),
        ]

        def flaky(database, operations):
            if errors and (error := errors.pop(0)):
                raise error
            write(database, operations)

        self.patch(ovsdb.Database, 'write', flaky)
        named = [found['id'] for found in self.findings()]
        steps = self.cli.repair_now(*named, codes=[1])
        self.assert_outcomes(['repaired', 'failed'], steps)
        self.assertEqual(0, self.cli.run('undo', steps[0]['id']).code)
        self.assertEqual(before, self.tools.rows())

    def test_a_write_that_shows_only_in_the_next_scan_is_repaired(self):
        self.add_orphans(WORDS['gone'])
        before, write, held = self.tools.rows(), ovsdb.Database.write, []
        self.patch(ovsdb.Database, 'write', lambda *call: held.append(call))
        look = passes.Pass._looked_again

        def late(*arguments):
            self.patch(ovsdb.Database, 'write', write)
            write(*held.pop())
            return look(*arguments)

        self.patch(passes.Pass, '_looked_again', late)
        (step,) = self.cli.json(*_REPAIR, codes=[0])
        self.assertEqual('repaired', step['outcome'])
        self.assertEqual(0, self.cli.run('undo', step['id']).code)
        self.assertEqual(before, self.tools.rows())

    def test_an_interrupt_shows_what_was_repaired(self):
        self.add_orphans(WORDS['gone'])
        (found,) = self.findings()

        def interrupt(*arguments):
            raise KeyboardInterrupt

        self.patch(passes.Pass, '_looked_again', interrupt)
        result = self.cli.run(*_REPAIR)
        self.assertEqual(130, result.code)
        self.assertIn(f'undo {found["id"]}', result.out)

    def test_a_rule_that_is_made_again_at_the_last_moment_keeps_its_acl(self):
        self.sql('CREATE TABLE kept AS SELECT * FROM securitygrouprules')
        self.sql('DELETE FROM securitygrouprules')
        before, write = self.tools.rows(), ovsdb.Database.write

        def late(database, operations):
            # Neutron finds an ACL that says the same, and so writes none.
            self.patch(ovsdb.Database, 'write', write)
            self.sql("UPDATE kept SET id = '{other}'")
            self.sql('INSERT INTO securitygrouprules SELECT * FROM kept')
            self.sql('UPDATE standardattributes SET revision_number = 5')
            write(database, operations)

        self.patch(ovsdb.Database, 'write', late)
        self.assert_outcomes(['gone'], self.cli.json(*_REPAIR))
        self.assertEqual(before, self.tools.rows())

    def test_a_lost_router_takes_no_port_that_another_router_has(self):
        self.nb('set Logical_Router neutron-{router} name=mine')
        before = self.tools.rows()
        steps = self.cli.json(*_REPAIR, codes=[1])
        self.assertIn('Another router in OVN has lrp-', steps[0]['note'])
        self.assertEqual(before, self.tools.rows())

    def test_files_that_neutron_cannot_load_are_named_and_change_nothing(self):
        self.nb('lsp-del {port}')
        before = self.tools.rows()
        command = self.configured(ml2={'tenant_network_types': 'absent'})
        (step,) = command.json(*_REPAIR, codes=[1])
        self.assertRegex(step['note'], 'could not work out the rows.*absent')
        self.assertEqual(before, self.tools.rows())

    def test_a_neutron_that_hangs_is_named_and_changes_nothing(self):
        self.nb('lsp-del {port}')
        before, child = self.tools.rows(), drafter._child
        endless = self.useFixture(fixtures.TempDir()).join('neutron.conf')
        os.mkfifo(endless)
        self.patch(drafter, '_MOST_SECONDS', 2)
        self.patch(drafter, '_child', lambda paths: child([endless]))
        (step,) = self.cli.json(*_REPAIR, codes=[1])
        self.assertIn('no answer in 2 s', step['note'])
        self.assertEqual(before, self.tools.rows())

    def test_files_without_port_security_open_no_port(self):
        self.nb('lsp-del {port}')
        before = self.tools.rows()
        command = self.configured(ml2={'extension_drivers': ''})
        (step,) = command.json(*_REPAIR, codes=[1])
        self.assertIn('extension_drivers lacks it', step['note'])
        self.assertEqual(before, self.tools.rows())

    def test_a_port_that_comes_back_outside_its_groups_is_taken_back(self):
        self.nb('lsp-del {port}')
        before, transaction = self.tools.rows(), edits.transaction

        def without_groups(planned, is_undo=False):
            kept = [edit for edit in planned if edit.table != 'Port_Group']
            return transaction(kept, is_undo)

        self.patch(edits, 'transaction', without_groups)
        steps = self.cli.json(*_REPAIR, codes=[0, 1, 3])
        self.assertIn('taken back', str(steps[0]['note']))
        self.assertEqual(before, self.tools.rows())

        # Another repair causes a second round, which must not open it again.
        self.add_orphans(WORDS['gone'])
        result = self.cli.run(*_REPAIR)
        self.assertEqual(1, result.err.count('Repairing'), result)

    def test_an_interrupted_wake_leaves_no_router_port_down(self):
        self.nb('set Logical_Switch_Port {inner} up=true')
        self.sql("UPDATE ports SET status = 'DOWN' WHERE id = '{inner}'")
        clock = self.useFixture(fixtures.MockPatchObject(repairs, 'time')).mock
        clock.sleep.side_effect = KeyboardInterrupt
        self.assertEqual(130, self.cli.run(*_REPAIR).code)
        is_up = self.tools.nb('lsp-get-up', WORDS['inner'])
        self.assertEqual('up', is_up.strip())

        self.nb('set Logical_Switch_Port {inner} up=false')  # It was killed.
        self.assertEqual(['ovn-port-down'], self.checks())


class MacBindingTest(small.TestCase):
    def learn(self, address, mac):
        self.tools.sb(
            *('--id=@d', 'create', 'Datapath_Binding'),
            f'tunnel_key={address.rpartition(".")[2]}',
            *('--', 'create', 'MAC_Binding', 'datapath=@d'),
            f'logical_port=lrp-{WORDS["outer"]}',
            *(f'ip="{address}"', f'mac="{mac}"'),
        )

    def test_only_the_mac_of_a_last_owner_is_removed(self):
        self.learn('172.20.0.1', WORDS['mac_other'])  # the physical router
        self.learn('172.20.0.2', WORDS['mac_outer'])
        self.assertEqual([], self.findings())
        healthy = self.tools.sb('list', 'MAC_Binding')
        self.learn('172.20.0.5', WORDS['mac_gone'])

        (step,) = self.cli.json(*_REPAIR, codes=[0])
        self.assertEqual('ovn-mac-binding-stale', step['check'])
        self.assertEqual(healthy, self.tools.sb('list', 'MAC_Binding'))
        self.assertEqual(0, self.cli.run('undo', step['id']).code)
        self.assertEqual(['ovn-mac-binding-stale'], self.checks())
