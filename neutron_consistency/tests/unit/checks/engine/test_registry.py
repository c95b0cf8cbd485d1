import testtools

from neutron_consistency.checks.engine import registry


class PatternTest(testtools.TestCase):
    def test_an_option_takes_no_pattern(self):
        self.assertEqual(([], ['*']), registry.parse(['*']))

    def test_the_command_line_does(self):
        known, unknown = registry.parse(['ovn-*', 'no-*'], patterns=True)
        self.assertEqual(['no-*'], unknown)
        self.assertIn('ovn-missing', known)
        self.assertNotIn('ipam-leaked-address', known)
