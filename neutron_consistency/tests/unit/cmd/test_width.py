"""Each command's text fits the terminal, and names its resources."""

import re

from neutron_consistency.tests.unit import small_cloud

NAME = 'a long name, as a ticket would give it ' * 3
# A line that has only a command, after two or six spaces, may be longer.
COMMAND = re.compile(
    r'( {2}| {6})(openstack|neutron-consistency|# No command) '
)


class WidthTest(small_cloud.TestCase):
    def setUp(self):
        super().setUp()
        network = self.cloud.network('net')
        subnet = self.cloud.subnet('sub', network)
        self.port = self.cloud.port(
            NAME,
            network,
            [(subnet, '10.0.0.5')],
            'compute-7',
            admin_state_up=0,
            device_owner='network:floatingip',
            device_id=small_cloud.id_of('gone'),
        )
        for host in range(100, 112):
            self.cloud.reserve(subnet, f'10.0.0.{host}')

    def test_no_line_is_too_wide_but_a_command_to_paste(self):
        now = ('--apply', '--grace-period=0')
        id = self.cli.findings('--check=ipam-leaked-address')[0]['id']
        for columns in 60, 100:
            self.cli.columns = columns
            for arguments in (
                ('check', '-v'),
                ('check', '--summary', '--group-by=network'),
                ('scan',),
                ('repair',),
                ('repair', *now, id),
                ('undo', id),
                ('history',),
                ('status',),
                ('status', '-v'),
                ('doctor',),
                ('diagnose', 'port', self.port, '--protocol=icmp'),
                ('explain', '10.0.0.101'),
                ('explain', 'network', 'net'),
                ('explain', 'subnet', 'sub'),
                ('explain', 'project', small_cloud.PROJECT),
                ('explain', 'host', 'compute-7'),
                ('check', '--check=no-such-check'),
            ):
                result = self.cli.run(*arguments)
                lines = (result.out + result.err).splitlines()
                self.assertTrue(lines, arguments)
                wide = [n for n in lines if len(n) > columns]
                self.assertEqual([], [n for n in wide if not COMMAND.match(n)])

    def test_a_port_has_its_name_address_project_and_host(self):
        for arguments in (
            ('check', '--check=port-missing-floatingip'),
            ('explain', 'network', 'net'),
            ('diagnose', 'port', self.port),
        ):
            said = self.cli.run(*arguments).out
            for fact in NAME, '10.0.0.5', small_cloud.PROJECT, 'compute-7':
                self.assertIn(fact, said, arguments)
