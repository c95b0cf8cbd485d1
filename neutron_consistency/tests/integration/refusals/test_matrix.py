"""The matrix, on the server with the plugin and on stock Neutron.

By default only the cases of SAMPLES run, and on stock only where Neutron has
no neutron-server, which is one release of CI. With ALL_CASES=1, all do.
"""

import functools
import os

import testscenarios
import testtools

from neutron_consistency.tests.integration.refusals import cases
from neutron_consistency.tests.integration.refusals import clouds
from neutron_consistency.tests.integration.refusals import matrix
from neutron_consistency.tests.integration.refusals import verdicts
from neutron_consistency.tests.integration.refusals import view
from neutron_consistency.tests.integration.refusals import world
from neutron_consistency.tests.servers import cli
from neutron_consistency.tests.servers import neutron
from neutron_consistency.tests.servers import schema

load_tests = testscenarios.load_tests_apply_scenarios

ALL_CASES = bool(os.getenv('ALL_CASES'))
FAILS = matrix.FAILS
# Faults of every release: (request, cause, hook, which call of that hook).
SAMPLES = (
    ('Delete an external network', 'in use', None, 0),
    ('Delete a network', 'a port create', 'delete_subnet_precommit', 1),
    ('Create a subnet', 'the same addresses', 'create_subnet_precommit', 1),
    ('Create a SLAAC subnet', FAILS, 'update_port_precommit', 1),
    ('Create an external subnet', FAILS, 'create_subnet_postcommit', 1),
    ('Set routes', 'with a refused gateway', None, 0),
    ('Set a gateway', 'the same request', 'create_port_postcommit', 1),
    ('Move a gateway', 'network full', None, 0),
    ('Move a gateway', FAILS, 'delete_port_precommit', 1),
    ('Move a gateway', 'overlaps an interface', None, 0),
    ('Clear a gateway', 'a floating IP uses it', None, 0),
    ('Attach a port', FAILS, 'update_port_precommit', 2),
    ('Attach a port', 'another router', 'update_port_precommit', 1),
    ('Create a floating IP', FAILS, 'update_port_precommit', 1),
)
SIDES = {True: 'guarded', False: 'stock'}
_STAYS_DOWN = [
    [f"{view.PORT_STATUS} {port} has {{'status': 'DOWN'}}"]
    for port in ('free', 'new')
]
_BY_TITLE = {request.title: request for request in matrix.REQUESTS}


@functools.lru_cache(maxsize=None)
def runner(mode, guarded):
    cloud = clouds.of(mode, guarded=guarded)
    # On stock, a request that is stuck and one that is slow are both faults.
    return cases.Runner(world.fresh(cloud, mode), 300 if guarded else 20)


def is_late_status(case, outcome):
    return (
        case.hook == 'update_port_precommit'
        and cases.is_served(outcome.responses[0])
        and outcome.damage in _STAYS_DOWN
    )


def unexpected(run, request, case, outcome, guarded):
    """What contradicts the case's verdict, if anything does."""
    verdict = verdicts.of(request.title, *case[:2], run.world.mode)
    damage = outcome.damage
    if verdict is verdicts.LATE_STATUS:
        verdict = verdicts.of(request.title, *case[:2])
        if is_late_status(case, outcome):
            return []
    if not damage or (verdict and not guarded):
        return []
    if isinstance(verdict, verdicts.Limit):
        allowed = ['ovn', *verdict.touches.split()]
        damage = [line for line in damage if line.split()[0] not in allowed]
    if isinstance(verdict, verdicts.Found):
        command = cli.InProcess(run.world.cloud)
        if command.findings('--check', verdict.check):
            return []
    statuses = [response.status for response in outcome.responses]
    return [f'{tuple(case)} {statuses}: {line}' for line in damage]


def gives(mode, request, case):
    """Whether this case needs its verdict, and ends as that says."""
    verdict = verdicts.of(request.title, *case[:2], mode)
    is_prevented = isinstance(verdict, verdicts.Prevented)
    if is_prevented and not runner(mode, False).run(request, case).damage:
        return False
    run = runner(mode, True)
    outcome = run.run(request, case)
    if verdict is verdicts.LATE_STATUS:
        return is_late_status(case, outcome)
    return (is_prevented or outcome.damage) and not unexpected(
        run, request, case, outcome, True
    )


class SampleTest(testtools.TestCase):
    scenarios = [
        (
            f'{title}, {case[0]}',
            {'request': _BY_TITLE[title], 'case': cases.Case(*case)},
        )
        for title, *case in SAMPLES
    ]

    def test_the_plugin_prevents_it(self):
        verdict = verdicts.of(self.request.title, *self.case[:2])
        self.assertIsInstance(verdict, verdicts.Prevented)
        outcome = runner('legacy', True).run(self.request, self.case)
        self.assertEqual([], outcome.damage, outcome.responses)

    def test_also_with_ids_in_upper_case(self):
        request = matrix.in_upper_case(self.request)
        outcome = runner('legacy', True).run(request, self.case)
        self.assertEqual([], outcome.damage, outcome.responses)

    if ALL_CASES or neutron.IS_WSGI:

        def test_stock_neutron_has_it(self):
            outcome = runner('legacy', False).run(self.request, self.case)
            self.assertTrue(outcome.damage, outcome.responses)


if ALL_CASES:

    class MatrixTest(testtools.TestCase):
        scenarios = [
            (
                f'{SIDES[guarded]}, {mode}, {request.title}',
                {'guarded': guarded, 'mode': mode, 'request': request},
            )
            for guarded in SIDES
            for mode in world.MODES
            for request in matrix.REQUESTS
            if mode in request.modes
        ]

        def test_each_case_ends_as_the_table_says(self):
            run, request = runner(self.mode, self.guarded), self.request
            if not run.has_extension(request.extension):
                self.skipTest(f'This release has no {request.extension}')
            self.assertTrue(run.serves(request.call), 'the healthy request')
            surprises = [
                line
                for case in run.cases(request)
                for line in unexpected(
                    run, request, case, run.run(request, case), self.guarded
                )
            ]
            self.assertEqual([], surprises)


# The newest release gives most cells, and the oldest the rest.
_IS_OLDEST = schema.RELEASE < (17,)
_OLD_ENDS = set(map(verdicts.end, verdicts.OF_OLDEST_RELEASE))
if ALL_CASES and (neutron.IS_WSGI or _IS_OLDEST):

    class CellTest(testtools.TestCase):
        scenarios = [
            (f'{request.title}, {end}', {'request': request, 'end': end})
            for request, end in verdicts.cells()
            if (end in _OLD_ENDS) == _IS_OLDEST
        ]

        def test_some_run_gives_it(self):
            request = self.request
            for mode in request.modes:
                for case in runner(mode, True).cases(request):
                    verdict = verdicts.of(request.title, *case[:2], mode)
                    is_for_it = verdicts.end(verdict) == self.end
                    if is_for_it and gives(mode, request, case):
                        return
            self.fail('docs/faults.md has this cell, but no run gives it')
