"""The input and the output of `diagnose`. Its own suite has the steps."""

from unittest import mock

from neutron_consistency.checks.engine import registry
from neutron_consistency.common import exceptions
from neutron_consistency.tests.unit import small_cloud

NAME = 'web\x1b[2J\nok $(id)'


class DiagnoseTest(small_cloud.TestCase):
    our_tables = False

    def setUp(self):
        super().setUp()
        cloud = self.cloud
        network = cloud.network('net')
        address = cloud.subnet('sub', network), '10.0.0.5'
        self.port = cloud.port(NAME, network, [address], admin_state_up=0)
        self.floating_ip = small_cloud.id_of('floating')
        self.db.add(
            'floatingips', id=self.floating_ip, floating_ip_address='192.0.2.7'
        )

    def test_it_prints_a_paragraph_for_each_step_and_then_the_fix(self):
        before = self.db.content()
        result = self.cli.run('diagnose', 'port', NAME)
        self.assertEqual(3, result.code, result)
        subject, *steps, unseen, verdict = result.out.split('\n\n')
        self.assertIn('10.0.0.5', subject)
        self.assertEqual(
            [
                'interface: ok',
                'port: broken',
                'dhcp: unknown',
                'security-groups: broken',
            ],
            [step.splitlines()[0] for step in steps],
        )
        self.assertIn('the guest, the physical network', unseen)
        self.assertIn('The first broken step is port.', verdict)
        self.assertEqual(
            f'openstack port set --enable {self.port}',
            verdict.splitlines()[-1].strip(),
        )
        self.assertNotIn('\x1b', result.out)
        self.assertEqual(before, self.db.content())

    def test_a_floating_ip_is_found_as_people_write_it(self):
        for words in (
            ('floating-ip', '192.0.2.7'),
            ('FloatingIP', ' 192.0.2.007/32'),
            ('floating_ip', self.floating_ip.upper()),
        ):
            first, *rest = self.cli.json('diagnose', *words, codes=[3])
            self.assertEqual(
                ['step', 'state', 'resource_id', 'detail', 'command'],
                list(first),
            )
            self.assertEqual(self.floating_ip, first['resource_id'])
            self.assertEqual({'unknown'}, {step['state'] for step in rest})

    def test_wrong_input_is_named(self):
        port = 'port', self.port
        for message, *words in (
            ('cannot be diagnosed', 'router', 'x'),
            ('no port has that name', 'port', ''),
            ('There is no port', 'port', self.floating_ip),
            ('There is no floating IP', 'floating-ip', self.port),
            ('use: explain 10.0.0.5', 'floating-ip', '10.0.0.5'),
            ('not an IPv4 or IPv6', 'floating-ip', 'web'),
            ('only IPv4', 'floating-ip', '192.0.2.7', '--from=fd00::1'),
            ('not a protocol', *port, '--protocol=ssh'),
            ('not a protocol', *port, f'--protocol={"9" * 5000}'),
            ('not a protocol', *port, '--protocol='),
            ('Give the port of tcp', *port, '--protocol=tcp'),
            ('needs the protocol', *port, '--port=22'),
            ('needs the protocol', *port, '--protocol=icmp', '--port=8'),
            ('from 1 to 65535', *port, '--protocol=tcp', '--port=65536'),
            ('from 1 to 65535', *port, '--protocol=tcp', '--port=²'),
            ('is a range', *port, '--from=10.0.0.0/8'),
            ('not an IPv4 or IPv6', *port, '--from='),
        ):
            self.assert_error(2, message, self.cli.run('diagnose', *words))

    def test_a_step_whose_check_failed_is_not_ok(self):
        self.db.sql('UPDATE ports SET admin_state_up = 1')
        self.db.sql("UPDATE ports SET device_owner = 'network:other'")
        check = registry.all_checks()['ipam-duplicate-address']
        error = exceptions.Unknown('The disk is full.')
        with mock.patch.object(type(check), 'find', side_effect=error):
            result = self.cli.run('diagnose', 'port', self.port, '-f', 'json')
        self.assert_error(1, 'Could not check: The disk is full.', result)
        (step,) = (each for each in result.json if each['step'] == 'port')
        self.assertEqual('unknown', step['state'])
        self.assertIn('The disk is full.', step['detail'])
