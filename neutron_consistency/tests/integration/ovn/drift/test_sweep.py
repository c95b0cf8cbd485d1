"""Whatever Neutron has written to OVN is compared, or is harmless.

Neutron and northd are stopped, since no repair may need them.
"""

import os
import random
import re

import testtools

from neutron_consistency.checks.ovn import drift
from neutron_consistency.clients.ovn import drafter
from neutron_consistency.tests.integration.ovn.drift import cloud
from neutron_consistency.tests.integration.ovn.drift import features
from neutron_consistency.tests.integration.ovn.drift import harmless
from neutron_consistency.tests.integration.ovn.drift import sweep
from neutron_consistency.tests.servers import shared

_HOLDING = (
    r': (acls|dns_records|load_balancer|nat|ports|qos_rules|static_routes) = '
)
_SAMPLE, _SEED = 40, 29


class _Lasting(drafter.Drafter):
    """Loading Neutron for each of some hundred repairs would take too long."""

    def close(self):
        pass


class SweepTest(testtools.TestCase):
    def build(self):
        c = self.useFixture(cloud.DriftCloud(shared.neutron_database()))
        features.build(c)
        c.settle()
        c.stop_all_but_the_databases()
        return c.cli, c.tools, c.ovn.remote('nb')

    def chosen(self, cases):
        if os.getenv('ALL_CASES'):
            return cases
        return random.Random(_SEED).sample(cases, _SAMPLE)

    def test_each_row_column_and_key(self):
        self.cli, self.tools, remote = self.build()
        self.patch(drift, '_SECONDS_BETWEEN_READINGS', 0)
        self.share_one_drafter()
        database = sweep.Northbound(remote)
        self.addCleanup(database.north.close)
        self.assertEqual([], [f['detail'] for f in self.findings()])
        self.healthy, troubles = self.tools.meaning(), {}
        cases = database.cases()
        self.assertGreater(len(cases), 300)
        for case in self.chosen(cases):
            with sweep.damaged(database, case):
                if trouble := self.trouble(case.name):
                    troubles[case.name] = trouble
        self.assertEqual({}, troubles)

    def share_one_drafter(self):
        made = []

        def lasting(conf):
            if not made:
                made.append(_Lasting(conf))
                self.addCleanup(_Lasting.__base__.close, made[0])
            return made[0]

        self.patch(drafter, 'Drafter', lasting)

    def findings(self):
        return self.cli.findings('--check=ovn-*')

    def trouble(self, name):
        """Return what goes wrong between the damage and the repair's undo."""
        found = self.findings()
        if not found:
            return None if _is_in(harmless.UNCOMPARED, name) else 'not found'
        damaged = self.tools.rows()
        # A finding that warns must be named.
        warned = [f['id'] for f in found if 'Warning: ' in f['detail']]
        runs = [self.repair(*warned)] if warned else []
        runs.append(self.repair(*cloud.ALL))
        steps = [step for run in runs for step in run]
        failed = [s for s in steps if s['outcome'] not in ('repaired', 'gone')]
        if failed and not _is_in(harmless.UNREPAIRED, name):
            return [(s['outcome'], s['note'], s['detail']) for s in failed[:3]]
        differing = self.differences(_is_in(harmless.DISOWNED, name))
        # Such damage may be found in a copy of its row, and then it stays.
        if differing and not (failed or _is_in(harmless.UNCOMPARED, name)):
            return differing[:4]
        for run in filter(None, reversed(runs)):
            if any(step['outcome'] == 'repaired' for step in run):
                result = self.cli.run('undo', '--run', run[0]['run_id'])
                if result.code:
                    return result.err
        return (
            None if damaged == self.tools.rows() else 'the undo is not exact'
        )

    def differences(self, has_a_stranger):
        """Return the columns that differ from the healthy ones.

        :param has_a_stranger: One more row may be there, in its holders too.
        """
        now = {*self.tools.meaning()}
        if not has_a_stranger:
            return sorted(now.symmetric_difference(self.healthy))
        return [
            line
            for line in self.healthy
            if line not in now and not re.search(_HOLDING, line)
        ]

    def repair(self, *arguments):
        apply = ('repair', '--apply', '--limit=1000')
        return self.cli.json(*apply, *arguments, codes=(0, 1, 3, 4))


def _is_in(reasons, name):
    return any(re.search(p, name) for each in reasons.values() for p in each)
