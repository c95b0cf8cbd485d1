import datetime
import types

from oslotest import base
import testscenarios

from neutron_consistency.db.own import record as records
from neutron_consistency.db.own.finding import Finding
from neutron_consistency.reconciler import scheduling

load_tests = testscenarios.load_tests_apply_scenarios

NOW = datetime.datetime(2026, 1, 1, 12)
UNBIND, DELETE = (
    types.SimpleNamespace(verb=v, needs_grace_period=True)
    for v in ('unbind', 'delete')
)
SAFE = Finding('id', 'check', 'safe', '', 'port', 'p', (DELETE,), revision=1)
RISKY = SAFE._replace(repair_class='approval')
CHOICE = RISKY._replace(actions=(UNBIND, DELETE), must_choose=True)
ADVICE = SAFE._replace(repair_class='none', actions=())
POLICY = scheduling.Policy(grace_period=900, unattended=['check'])


def seen(seconds_ago, state='new', action=None):
    moment = NOW - datetime.timedelta(seconds=seconds_ago)
    return records.Record(state, RISKY.version, moment, action)


def naming(named, **approval):
    return {
        'approvals': {named.id: scheduling.Approval(named.version, **approval)}
    }


OLD = seen(900)
CASES = {
    'never stored': (SAFE, records.UNSEEN, {}, 'waiting'),
    'just inside the grace period': (SAFE, seen(899.999), {}, 'waiting'),
    'just past it': (SAFE, OLD, {}, 'delete'),
    'stored after the scan began': (SAFE, seen(-1), {}, 'waiting'),
    'no grace period': (SAFE, seen(-1), {'grace_period': 0}, 'delete'),
    'named but young': (SAFE, seen(1), naming(SAFE), 'waiting'),
    'not in auto_repair': (SAFE, OLD, {'unattended': []}, 'needs-approval'),
    'undone before': (SAFE, OLD, {'spares': bool}, 'needs-approval'),
    'risky': (RISKY, OLD, {}, 'needs-approval'),
    'risky and named': (RISKY, OLD, naming(RISKY), 'delete'),
    'changed since it was named': (
        RISKY._replace(revision=2),
        OLD,
        naming(RISKY),
        'needs-approval',
    ),
    'approved': (RISKY, seen(900, 'approved'), {'unattended': []}, 'delete'),
    'dismissed and named': (
        SAFE,
        seen(900, 'dismissed'),
        naming(SAFE),
        'dismissed',
    ),
    'seen by a plan long ago': (
        SAFE,
        records.UNSEEN,
        naming(SAFE, reviewed_at=OLD.first_seen_at),
        'delete',
    ),
    'seen by a plan just now': (
        SAFE,
        records.UNSEEN,
        naming(SAFE, reviewed_at=seen(899).first_seen_at),
        'waiting',
    ),
    'advice only': (ADVICE, OLD, naming(ADVICE), 'no-repair'),
    'named with no choice': (CHOICE, OLD, naming(CHOICE), 'needs-approval'),
    'named with a choice': (
        CHOICE,
        OLD,
        naming(CHOICE, verb='unbind'),
        'unbind',
    ),
    'approved with a choice': (
        CHOICE,
        seen(900, 'approved', 'delete'),
        {},
        'delete',
    ),
    'a choice not on offer': (
        SAFE,
        OLD,
        naming(SAFE, verb='unbind'),
        'needs-approval',
    ),
}


class StepTest(base.BaseTestCase):
    scenarios = [(name, {'case': case}) for name, case in CASES.items()]

    def test_the_outcome_or_the_repair_that_is_due(self):
        found, record, policy, expected = self.case
        found = found._replace(record=record)
        step = scheduling.step(found, NOW, POLICY._replace(**policy))
        self.assertEqual(
            expected, step.action.verb if step.is_due else step.outcome
        )


class BrakeTest(base.BaseTestCase):
    def outcomes(self, due):
        records = [OLD] * due + [seen(1)]
        steps = [
            scheduling.step(SAFE._replace(record=r), NOW, POLICY)
            for r in records
        ]
        return [step.outcome for step in scheduling.brake(steps, 2)]

    def test_as_many_as_the_limit_pass(self):
        self.assertEqual(['would-repair'] * 2 + ['waiting'], self.outcomes(2))

    def test_one_more_stops_them_all(self):
        self.assertEqual(['braked'] * 3 + ['waiting'], self.outcomes(3))
