"""What stock serves, we serve alike. What we refuse changes no row.

SEEDS=1,2,3 chooses the sequences, and STEPS=500 their length.
"""

import collections
import os

import testscenarios
import testtools
from testtools import content

from neutron_consistency.tests.integration.differential import pair
from neutron_consistency.tests.integration.differential import sequence
from neutron_consistency.tests.integration.refusals import cases
from neutron_consistency.tests.integration.refusals import world

load_tests = testscenarios.load_tests_apply_scenarios

SEEDS = os.getenv('SEEDS', '1').split(',')
STEPS = int(os.getenv('STEPS', '60'))


class SequenceTest(testtools.TestCase):
    scenarios = [
        (f'{mode}-{seed}', {'mode': mode, 'seed': int(seed)})
        for mode in world.MODES
        for seed in SEEDS
    ]

    def test_the_plugin_differs_from_stock_only_by_less_damage(self):
        clouds = self.useFixture(pair.Pair(self.mode))
        requests = sequence.Sequence(self.seed, clouds.world.ids)
        faults, log, ends = [], [], collections.Counter()
        self.addDetail(
            'requests',
            content.Content(
                content.UTF8_TEXT, lambda: [line.encode() for line in log]
            ),
        )
        for step in range(STEPS):
            caller, call = requests.next(clouds.rows)
            result = clouds.send(
                clouds.world.with_ids(call, requests.ids),
                sequence.CALLERS[caller],
            )
            statuses = f'stock {result.stock.status}, we {result.ours.status}'
            log.append(f'{step}: {caller} {tuple(call)}: {statuses}\n')
            if result.faults:
                faults.append('\n    '.join([log[-1].strip(), *result.faults]))
            ends[caller, cases.is_served(result.ours)] += 1
            if result.ours.status == 201:
                requests.name_all(result.ours.body)
        if faults:
            self.fail('\n'.join(faults))
        for caller in ('admin', 'member'):
            self.assertTrue(ends[caller, True] and ends[caller, False], ends)
