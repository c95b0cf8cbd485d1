"""What was not looked at is never called healthy."""

from neutron_consistency.tests.unit import small_cloud
from neutron_consistency.tests.unit.report import test_page

LEAK = 'ipam-leaked-address'
HOSTS = 'host-stale-segment-mapping'
OVN = {'ml2': {'mechanism_drivers': 'ovn'}}
# A check that could run, with the options that keep it from running.
HINDERED = (
    ('port-deleted-server', '[nova] has no credentials', {}),
    (LEAK, 'disabled_checks', {'consistency': {'disabled_checks': LEAK}}),
    (HOSTS, 'mechanism_drivers', {'ml2': {'mechanism_drivers': ''}}),
)


class AllClearTest(small_cloud.TestCase):
    def report(self, cli, *arguments):
        path = self.cloud.dir / 'report.html'
        result = cli.run('report', '--output', path, *arguments)
        return result, test_page.Page(path)

    def test_a_named_check_that_could_not_run_is_a_failure(self):
        for check, missing, config in HINDERED:
            cli = self.with_config(**config)
            named = f'--check=binding-missing,{check}'
            reported, page = self.report(cli, named)
            self.assertIn('Incomplete: 1 check failed', page.text('verdict'))
            self.assertIn(missing, page.text('skipped'))
            for result in (
                reported,
                cli.run('check', named),
                cli.run('check', named, '--summary', '-fjson'),
                cli.run('repair', named),
                cli.run('dismiss', named, '--reason=x'),
            ):
                self.assert_error(1, f'Could not check {check}: ', result)
                self.assertIn(missing, result.err)
                self.assertNotIn('Nothing', result.err)

    def test_unless_it_is_named_it_is_only_skipped(self):
        for check, _, config in HINDERED:
            result = self.with_config(**config).run('check')
            self.assert_error(0, 'Nothing found.', result)
            self.assertRegex(result.err, f'(?m)^Skipped .*{check}')

    def test_what_does_not_apply_is_not_listed_as_skipped(self):
        cli = self.with_config(**OVN, consistency={'check_ovn': False})
        result = cli.run('check')
        self.assert_error(0, 'check(s) do not apply here', result)
        for quiet in (result, cli.run('scan'), cli.run('repair')):
            self.assertNotIn(HOSTS, quiet.err)
        told = f'Not applicable here: {HOSTS}'
        self.assert_error(0, told, cli.run('check', '-v'))
        _, page = self.report(cli)
        self.assertIn(f'Does not apply {HOSTS}', page.text('skipped'))

    def test_a_named_check_that_does_not_apply_has_found_nothing(self):
        result = self.with_config(**OVN).run('check', '--check', HOSTS)
        self.assert_error(0, f'Not applicable here: {HOSTS}', result)
        self.assertEqual('No check ran.', result.err.splitlines()[-1])

    def test_a_reserved_address_is_never_called_free(self):
        for name in ('leaky', 'other'):
            subnet = self.cloud.subnet(name, self.cloud.network(name))
        self.cloud.reserve(subnet, '10.0.0.9')
        for code, config in (
            (1, {'consistency': {'disabled_checks': LEAK}}),
            (0, {'DEFAULT': {'ipam_driver': 'infoblox'}}),
        ):
            cli = self.with_config(**config)
            result = cli.run('explain', '10.0.0.9', '-fjson')
            self.assertEqual(code, result.code, result)
            first, second = result.json
            self.assertEqual(
                ('reserved', subnet, 'nobody'),
                (first['holder'], first['subnet_id'], second['holder']),
            )
            said = cli.run('explain', '10.0.0.9').out
            self.assertIn('is reserved, but no port has it', said)
            self.assertIn('Nobody has 10.0.0.9 in 1 other subnet', said)
