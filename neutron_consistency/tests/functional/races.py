"""Every repair, overtaken by a request between its scan and its act."""

from neutron_consistency import cloud
from neutron_consistency.checks import registry
from neutron_consistency.cmd import config
from neutron_consistency.reconciler import passes
from neutron_consistency.reconciler import planning
from neutron_consistency.repairs import base as repairs
from neutron_consistency.tests.functional import plants
from neutron_consistency.tests.functional import snapshot


class Planned:
    """A pass that has scanned and planned, with everything approved."""

    def __init__(self, cli, checks=registry.CHECKS):
        self.cloud = cloud.Cloud(config.load(cli.argv()[1:]))
        self._pass = passes.Pass(self.cloud, 'test', lambda *progress: None)
        self._pass.scan(checks)
        approved = {f.id: f.version for f in self._pass.findings()}
        self.steps = self._pass.plan(planning.Policy(0, 1000, (), approved))

    def apply(self):
        return [step.outcome for step in self._pass.apply(self.steps)]


class OvertakenRepair:
    """Mixed into a ReconcilerTestCase."""

    scenarios = [
        (name, {'plant': plant})
        for name, plant in plants.PLANTS.items()
        if plant.repair != 'none'
    ]

    def test_it_leaves_alone_what_came_alive(self):
        planted = self.plant.run(self.cloud)
        planned = Planned(self.cli)
        (step,) = planned.steps
        if isinstance(step.action, repairs.SqlAction):
            # The statement alone must do: the request may come even later.
            check = registry.CHECKS[self.plant.check]
            self.patch(check, 'recheck', lambda cloud, finding: None)
        planted.revive()
        alive = snapshot.of_neutron(self.db)
        self.assertIn(planned.apply(), (['gone'], ['changed']))
        self.assertEqual(alive, snapshot.of_neutron(self.db))
        self.assertEqual([], self.cli.json('history'))
