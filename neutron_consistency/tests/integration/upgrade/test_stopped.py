"""Left alone, each finding stops the real upgrade where it says."""

import testscenarios

from neutron_consistency.tests.integration.upgrade import base

load_tests = testscenarios.load_tests_apply_scenarios


class StoppedTest(base.TestCase):
    scenarios = [
        (f'{kind},{name}', {'kind': kind, 'case': case})
        for kind in base.SERVERS
        for name, case in base.cases_on(kind).items()
    ]

    def test_the_upgrade_fails(self):
        case = self.case
        if case.after:
            self.upgrade_to(case.after)
        case.plant(self.world, self.db)
        (finding,) = self.blockers()
        self.assertEqual(
            (case.check, 'none' if case.steps else 'approval'),
            (finding['check'], finding['repair']),
        )
        self.assertIn(
            f'Neutron {case.stops.release} would stop at migration '
            f'{case.stops.revision}.',
            finding['detail'],
        )
        self.assert_stops_at(case.stops)
