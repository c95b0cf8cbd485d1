"""Each planted state is found, repaired as its class allows, and undone."""

import testscenarios

from neutron_consistency.checks.engine import registry
from neutron_consistency.checks.upgrade import blocker
from neutron_consistency.tests.functional import base
from neutron_consistency.tests.functional import every_plant
from neutron_consistency.tests.functional import plants
from neutron_consistency.tests.functional import races
from neutron_consistency.tests.functional import snapshot

load_tests = testscenarios.load_tests_apply_scenarios

# Undoing these would free what a live port or segment has.
HARMFUL_TO_UNDO = ('ipam-unreserved-address', 'segment-unreserved-id')


class PlantedStateTest(base.ReconcilerTestCase):
    scenarios = [
        (name, {'plant': p}) for name, p in every_plant.PLANTS.items()
    ]

    def test_find_repair_and_undo(self):
        plants.configure(self.cli, self.plant)
        finding = self.find()
        broken = self.lasting_rows()
        if self.plant.repair != 'safe':
            self.leave_unattended(broken)
        if self.plant.repair != 'none':
            self.repair(finding)
            self.undo(finding, broken)

    def lasting_rows(self):
        loose = dict(each.split('.') for each in self.plant.rewrites)
        return {
            **snapshot.of_neutron(self.db, (*snapshot.VOLATILE, *loose)),
            **{t: snapshot.rows(self.db, t, but=c) for t, c in loose.items()},
        }

    def find(self):
        expected = {
            'check': self.plant.check,
            'repair': self.plant.repair,
            'state': 'new',
            **self.plant.run(self.cloud).fields,
        }
        before = snapshot.checksums(self.db)
        findings = self.cli.json('check', codes=[3])
        self.assertEqual(before, snapshot.checksums(self.db))
        self.assertEqual(
            [expected], [{key: f[key] for key in expected} for f in findings]
        )
        self.assert_commands_are_listed()
        return findings[0]

    def assert_commands_are_listed(self):
        (found,) = races.scanned(self.cli, [self.plant.check])
        prose = found.detail
        for command in found.commands:
            self.assertIn(command, prose)
            prose = prose.replace(command, '')
        self.assertNotIn('openstack', prose)

    def leave_unattended(self, broken):
        outcome = {'approval': 'needs-approval', 'none': 'no-repair'}
        rows = self.cli.repair_now(codes=[3])
        self.assert_outcomes([outcome[self.plant.repair]], rows)
        self.assertEqual(broken, self.lasting_rows())

    def repair(self, finding):
        named = [finding['id']] if self.plant.repair == 'approval' else []
        self.assert_outcomes(
            ['repaired'], self.cli.repair_now(*named, codes=[0])
        )
        self.assertEqual([], self.cli.findings())
        self.assertEqual([], self.cli.repair_now(*named, codes=[0]))
        (entry,) = self.cli.json('history')
        self.assertEqual(
            (finding['id'], 'repair', 'done'),
            (entry['finding_id'], entry['event'], entry['outcome']),
        )

    def undo(self, finding, broken):
        result = self.cli.run('undo', finding['id'])
        if self.plant.check in HARMFUL_TO_UNDO:
            self.assert_error(1, 'has it', result)
            self.assertEqual([], self.cli.findings())
            return
        self.assertEqual(0, result.code, result)
        (again,) = self.cli.findings()
        if 'its id is new' in result.out:
            self.assertIn(again['port_id'], result.out)
            self.assertEqual(finding['ip_address'], again['ip_address'])
        else:
            self.assertEqual(finding, again)
            self.assertEqual(broken, self.lasting_rows())
        self.assert_error(
            1, 'undone already', self.cli.run('undo', finding['id'])
        )


class CoverageTest(base.TestCase):
    def test_every_check_that_asks_no_service_has_a_planted_state(self):
        ours = {
            name
            for name, check in registry.all_checks().items()
            # Those of an upgrade have a suite of their own.
            if not check.asks and name not in blocker.all_blockers()
        }
        self.assertEqual(ours, {p.check for p in every_plant.PLANTS.values()})
