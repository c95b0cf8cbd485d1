"""What the tests of diagnose share: ask, run the fix, and send the packet."""

import testtools

from neutron_consistency.checks.ovn import drift
from neutron_consistency.checks.ovn import northd
from neutron_consistency.compat import neutron_source
from neutron_consistency.tests.integration.packets import sample
from neutron_consistency.tests.servers import cli
from neutron_consistency.tests.servers import process

WEB = '--protocol=tcp', '--port=80'


class TestCase(testtools.TestCase):
    start = staticmethod(sample.started)

    def setUp(self):
        super().setUp()
        self.cloud = self.start()
        self.cli = cli.InProcess(
            self.cloud, {'consistency': {'grace_period': 0}}
        )
        # The checks ask the installed Neutron what it writes to OVN.
        installed = self.cloud.path('/usr/lib/python3/dist-packages/neutron')
        self.patch(neutron_source, 'root', lambda: installed)
        self.patch(drift, '_SECONDS_BETWEEN_READINGS', 0)
        self.patch(northd, '_SECONDS_BETWEEN_READINGS', 0.05)
        self.recover()

    def recover(self):
        self.cloud.wait_until_whole()
        self.cloud.settle()
        ids = [port['id'] for port in self.cloud.servers.values()]
        process.wait_until(
            lambda: all(
                self.cloud.show('port', id)['status'] == 'ACTIVE' for id in ids
            ),
            'the ports',
            seconds=30,
        )

    def harm(self, harm, *arguments):
        """Do it until the test ends."""
        doing = harm(self.cloud, *arguments)
        doing.__enter__()
        self.addCleanup(doing.__exit__, None, None, None)
        self.cloud.settle()

    def diagnose(self, *arguments):
        """The steps, by name."""
        found = self.cli.json('diagnose', *arguments)
        return {step['step']: step for step in found}

    def assert_works(self, *arguments):
        found = self.diagnose(*arguments)
        others = [step for step in found.values() if step['state'] != 'ok']
        self.assertEqual([], others)
        return found

    def assert_worst(self, state, name, words, *arguments):
        """Return the first step of the worst state."""
        found = self.diagnose(*arguments).values()
        order = ['broken', 'unknown', 'ok']
        step = min(found, key=lambda step: order.index(step['state']))
        self.assertEqual((state, name), (step['state'], step['step']), step)
        self.assertIn(words, step['detail'])
        return step

    def findings(self):
        """The details of OVN's findings, by check."""
        found = self.cli.findings('--check=ovn-*')
        details = {each['check']: each['detail'] for each in found}
        self.assertEqual(len(found), len(details), found)
        return details
