"""This fixture replaces every sentence of ours with misleading nonsense."""

import fixtures

from neutron_consistency.checks.engine import examining
from neutron_consistency.diagnose import walk
from neutron_consistency.explain import steps

# It has the words that a program might be tempted to look for.
WORDS = 'It may be in use: 10.0.0.5 and 3 more ; openstack port delete x'


class Sentences(fixtures.Fixture):
    def _setUp(self):
        examine, notes, item_of = examining.examine, walk._notes, steps.item_of

        def findings(check, scan, found):
            try:
                examine(check, scan, found)
            finally:
                found[:] = [each._replace(detail=WORDS) for each in found]

        for owner, name, new in (
            (examining, 'examine', findings),
            (
                walk,
                '_notes',
                lambda *a: [n._replace(text=WORDS) for n in notes(*a)],
            ),
            (
                steps,
                'item_of',
                lambda what, _, *more: item_of(what, WORDS, *more),
            ),
        ):
            self.useFixture(fixtures.MockPatchObject(owner, name, new))
