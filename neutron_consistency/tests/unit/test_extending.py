"""Checks from another package, through a real entry point."""

import os
import pathlib

import fixtures

from neutron_consistency import extending
from neutron_consistency.tests.servers import cli
from neutron_consistency.tests.unit import leaky

PACKAGE = pathlib.Path(__file__).with_name('example_package')


class ExtendingTest(leaky.TestCase):
    def test_its_checks_run_and_its_broken_ones_stop_nothing(self):
        self.leak(9)
        self.db.add('networks', id='padded', name=' x ')
        self.cloud.port('alive', self.network, host='node', status='ACTIVE')
        path = filter(None, [str(PACKAGE), os.getenv('PYTHONPATH')])
        for name, value in (
            ('PYTHONPATH', os.pathsep.join(path)),
            ('XDG_CACHE_HOME', str(self.cloud.dir)),
        ):
            self.useFixture(fixtures.EnvironmentVariable(name, value))
        command = cli.Cli(self.cloud)

        result = command.run(
            'repair', '--apply', '--grace-period=0', '-f', 'json'
        )

        rows = {row['check']: row for row in result.json}
        self.assertEqual(
            {
                leaky.LEAK: 'repaired',
                'example-padded-name': 'repaired',
                'example-reckless': 'needs-approval',  # the port gate
            },
            {check: row['outcome'] for check, row in rows.items()},
        )
        for words in (
            "example-crashing: KeyError('oops')",
            'example-absent: It could not be loaded',
            'example-misnamed: Its entry point must be a Check of the same',
            'binding-missing has a name that is taken',
        ):
            self.assert_error(1, words, result)

        id = rows['example-padded-name']['id']
        self.assert_error(1, 'not installed here', self.cli.run('undo', id))
        self.run_well('undo', id, command=command)
        self.assertIn(' x ', self.db.column('SELECT name FROM networks'))

    def test_a_request_cannot_be_defined_without_the_test_of_its_effect(self):
        class Careless(extending.RestAction):
            describe = send = undo = None

        self.assertIn(
            'took_effect', str(self.assertRaises(TypeError, Careless))
        )
