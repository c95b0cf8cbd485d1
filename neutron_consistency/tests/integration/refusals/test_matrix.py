"""The matrix, on the server with the plugin and on stock Neutron.

By default only the cases of SAMPLES run, and on stock only where Neutron has
no neutron-server, which is one release of CI. With ALL_CASES=1, all do.
"""

import copy
import functools
import json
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
def runner(mode, guarded, given='{}'):
    """:param given: a request's first calls, as JSON."""
    if calls := json.loads(given):
        return runner(mode, guarded).after(calls)
    cloud = clouds.of(mode, guarded=guarded)
    # On stock, a request that is stuck and one that is slow are both faults.
    return cases.Runner(world.fresh(cloud, mode), 300 if guarded else 20)


def runner_for(request, mode, guarded):
    """None if this release lacks the request."""
    plain = runner(mode, guarded)
    if request.extension not in plain.extensions:
        return None
    if request.given:
        return runner(mode, guarded, json.dumps(request.given))
    return plain


def is_late_status(case, outcome):
    return (
        case.hook == 'update_port_precommit'
        and cases.is_served(outcome.responses[0])
        and outcome.damage in _STAYS_DOWN
    )


def found_by(command, checks):
    """Less the maintenance task, which the world itself stops."""
    return {
        finding['id']: finding['detail']
        for finding in command.findings('--check', checks)
        if finding['check'] != 'ovn-maintenance-behind'
    }


def left_by_ovn_repair(command):
    command.repair_now('--approve-all', '--check=ovn-*')
    return list(found_by(command, 'ovn-*').values())


def unexpected(run, request, case, outcome, guarded):
    """What contradicts the case's verdict, if anything does."""
    verdict = verdicts.of(request.title, *case[:2], run.world.mode)
    damage = outcome.damage
    if verdict is verdicts.LATE_STATUS:
        verdict = verdicts.of(request.title, *case[:2])
        if is_late_status(case, outcome):
            return []
        if cases.is_served(outcome.responses[0]):
            verdict = verdicts.RACED_IN_OVN  # with the update of the status
    if not damage or (verdict and not guarded):
        return []
    if isinstance(verdict, verdicts.Limit):
        allowed = ['ovn', *verdict.touches.split()]
        damage = [line for line in damage if line.split()[0] not in allowed]
    if isinstance(verdict, verdicts.Found):
        command = cli.InProcess(run.world.cloud)
        if found_by(command, verdict.check):
            if not verdict.check.startswith('ovn-'):
                return []
            damage = [line for line in damage if line.split()[0] != 'ovn']
            damage += left_by_ovn_repair(command)
    statuses = [response.status for response in outcome.responses]
    return [f'{tuple(case)} {statuses}: {line}' for line in damage]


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


def expected_ends(request):
    """The newest release gives most cells, and the oldest the rest."""
    is_oldest = schema.RELEASE < (17,)
    old_ends = set(map(verdicts.end, verdicts.OF_OLDEST_RELEASE))
    return {
        end
        for its, end in verdicts.cells()
        if its is request
        and (is_oldest or schema.RELEASE >= (29,))
        and (end in old_ends) == is_oldest
    }


class Trial:
    """Runs each case of a request once, and notes which cells it gives."""

    def __init__(self, request):
        self.request, self.count, self.surprises = request, 0, []
        self.unseen_ends = expected_ends(request)

    def run_in(self, mode):
        request = self.request
        if not (ours := runner_for(request, mode, True)):
            return
        if not ours.serves(request.call):
            self.surprises.append(f'{mode}: the healthy request is refused')
        for case in ours.cases(request):
            verdict = verdicts.of(request.title, *case[:2], mode)
            end, outcome = verdicts.end(verdict), self._run(ours, case, True)
            if verdict is verdicts.LATE_STATUS:
                is_given = is_late_status(case, outcome)
            elif isinstance(verdict, verdicts.Prevented):
                is_given = end in self.unseen_ends and (
                    self._run(runner_for(request, mode, False), case).damage
                )
            else:
                is_given = outcome.damage
            if is_given:
                self.unseen_ends.discard(end)
            if not verdict and mode == request.modes[0]:
                stock = copy.copy(runner_for(request, mode, False))
                stock.patience = ours.patience  # a busy machine is no fault
                self._run(stock, case)

    def _run(self, run, case, guarded=False):
        outcome = run.run(self.request, case)
        self.count += 1
        self.surprises += [
            f'{SIDES[guarded]}, {run.world.mode}, {line}'
            for line in unexpected(run, self.request, case, outcome, guarded)
        ]
        return outcome


if ALL_CASES:

    class MatrixTest(testtools.TestCase):
        scenarios = [(r.title, {'request': r}) for r in matrix.REQUESTS]

        def test_each_case_ends_as_the_table_says(self):
            trial = Trial(self.request)
            for mode in self.request.modes:
                trial.run_in(mode)
            if not trial.count:
                self.skipTest(f'This release has no {self.request.extension}')
            self.assertEqual([], trial.surprises)
            self.assertEqual(set(), trial.unseen_ends, 'no run gives these')
