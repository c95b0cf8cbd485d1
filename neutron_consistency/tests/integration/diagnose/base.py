"""What the cases share: diagnose, paste the fix, and diagnose again."""

import functools
import pathlib
import re

import testtools

from neutron_consistency.common import commands
from neutron_consistency.diagnose import steps
from neutron_consistency.tests.integration.explain import cases
from neutron_consistency.tests.integration.explain import terminal

# Each command that a step's source names, by its first words.
PRINTABLE = {
    cases.name_of(getattr(commands, name))
    for path in pathlib.Path(steps.__file__).parent.glob('*.py')
    for name in re.findall(r'commands\.([A-Z_0-9]+)\b', path.read_text())
}
COVERED = set()
OUTSIDE = '198.51.100.4'
SSH = ('--protocol=tcp', '--port=22', f'--from={OUTSIDE}')


def runs(*printed):
    """Declare the commands that a case runs. It fails if it runs others."""
    COVERED.update(printed)

    def decorate(test):
        @functools.wraps(test)
        def case(self):
            self.site.take_history()
            test(self)
            ran = {
                change
                for line in self.site.take_history()
                for change in PRINTABLE
                if line.startswith(change)
            }
            self.assertEqual(set(printed), ran)

        return case

    return decorate


class Terminal(terminal.Terminal):
    def endpoints(self):
        """For --project, the client asks Keystone at the common endpoint."""
        return {
            'OS_ENDPOINT': f'{self.services.url}/keystone/v3',
            'OS_NETWORK_ENDPOINT_OVERRIDE': self.cloud.endpoint,
        }


class TestCase(testtools.TestCase):
    def diagnose(self, *arguments):
        """The steps, by name."""
        result = self.site.cli.run('diagnose', *arguments, '-f', 'json')
        self.assertIn(result.code, (0, 3), result)
        found = {step['step']: step for step in result.json}
        self.assertEqual(bool(self.broken(found)), result.code == 3, result)
        return found

    @staticmethod
    def broken(found):
        return [step for step in found.values() if step['state'] == 'broken']

    def assert_works(self, *arguments):
        found = self.diagnose(*arguments)
        others = [step for step in found.values() if step['state'] != 'ok']
        self.assertEqual([], others)
        return found

    def assert_broken(self, name, words, *arguments):
        """Return the first broken step."""
        found = self.diagnose(*arguments)
        first = next(iter(self.broken(found)), {})
        self.assertEqual(name, first.get('step'), found)
        self.assertIn(words, first['detail'])
        return first

    def assert_no_fix(self, *arguments):
        self.assertIsNone(self.assert_broken(*arguments)['command'])

    def assert_cured(self, name, words, *arguments):
        step = self.assert_broken(name, words, *arguments)
        self.assertTrue(step['command'], step)
        self.site.run(step['command'])
        return self.assert_works(*arguments)

    def assert_unknown(self, name, words, *arguments):
        found = self.diagnose(*arguments)
        self.assertEqual([], self.broken(found))
        self.assertEqual('unknown', found[name]['state'], found[name])
        self.assertIn(words, found[name]['detail'])
