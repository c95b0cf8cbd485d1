"""Every repair, overtaken by a request between its scan and its act."""

from neutron_consistency.actions import base as actions
from neutron_consistency.checks.engine import examining
from neutron_consistency.checks.engine import registry
from neutron_consistency.clients import cloud
from neutron_consistency.cmd import config
from neutron_consistency.reconciler import passes
from neutron_consistency.reconciler import runs
from neutron_consistency.reconciler import scanning
from neutron_consistency.tests.functional import every_plant
from neutron_consistency.tests.functional import plants
from neutron_consistency.tests.functional import snapshot


def scanned(cli, checks=None):
    """Return the findings as objects, with the fields that JSON lacks."""
    scanner = scanning.Scanner(cloud.Cloud(config.load(cli.argv()[1:])))
    names = checks or list(registry.all_checks())
    return list(scanner.findings(scanning.Selection(names)))


class Scheduled:
    """A pass that has scanned and scheduled, with everything approved."""

    def __init__(self, cli, checks=None):
        self.cloud = cloud.Cloud(config.load(cli.argv()[1:]))
        self.api = self.cloud.authority('neutron')
        selection = scanning.Selection(checks or list(registry.all_checks()))
        order = passes.Order(selection, 0, 1000, approves=True)
        self._pass = passes.Pass(self.cloud, order, runs.start('test'))
        self.steps = self._pass.schedule()

    def apply(self):
        return [step.outcome for step in self._pass.apply(self.steps)]


class OvertakenRepair:
    """Mixed into a ReconcilerTestCase."""

    scenarios = [
        (name, {'plant': plant})
        for name, plant in every_plant.PLANTS.items()
        if plant.repair != 'none'
    ]

    def test_it_leaves_alone_what_came_alive(self):
        plants.configure(self.cli, self.plant)
        planted = self.plant.run(self.cloud)
        scheduled = Scheduled(self.cli)
        (step,) = scheduled.steps
        if isinstance(step.action, actions.SqlAction):
            # The statement alone must do: the request may come even later.
            self.patch(examining, 'recheck', lambda check, cloud, found: found)
        planted.revive()
        alive = snapshot.of_neutron(self.db)
        self.assertIn(scheduled.apply(), (['gone'], ['changed']))
        self.assertEqual(alive, snapshot.of_neutron(self.db))
        self.assertEqual([], self.cli.json('history'))
