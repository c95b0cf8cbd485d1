"""check's order, counts and --summary, and the length of scan's text."""

import re
from unittest import mock

from neutron_consistency.clients import keystone
from neutron_consistency.common import exceptions
from neutron_consistency.tests.unit import troubled_cloud
from neutron_consistency.tests.unit.small_cloud import PROJECT
from neutron_consistency.tests.unit.troubled_cloud import OTHER_PROJECT

LEAKED = 'ipam-leaked-address'


class OrderTest(troubled_cloud.TestCase):
    def test_addresses_sort_as_numbers(self):
        _, subnet = troubled_cloud.subnet(self.cloud, 'a', '10.0.0')
        ordered = ['10.0.0.9', '10.0.0.10', '10.0.0.100', 'fd::a', 'fd::10']
        self.cloud.reserve(subnet, *sorted(ordered))
        for command in ('check', 'scan'):
            out = self.cli.run(command).out
            self.assertEqual(ordered, re.findall(r'(\S+) is reserved', out))

    def test_sort_column_takes_addresses_as_numbers_and_null_last(self):
        for name, address in zip('abc', ('10.0.0.9', '10.0.0.10', '9.0.0.2')):
            network, subnet = troubled_cloud.subnet(self.cloud, name, '10.0.0')
            self.cloud.reserve(subnet, address)
        troubled_cloud.vlans(self.cloud, network, 'physnet0', [200], 0, 1)
        for command in ('check', 'scan'):
            rows = self.cli.json(command, '--sort-column', 'ip_address')
            self.assertEqual(
                ['9.0.0.2', '10.0.0.9', '10.0.0.10', None],
                [row['ip_address'] for row in rows],
            )

    def test_vlan_ids_sort_as_numbers(self):
        troubled_cloud.vlans(self.cloud, None, 'p', [100, 20, 3], 0, 3)
        found = re.findall(r'vlan (\d+)', self.cli.run('check').out)
        self.assertEqual(['3', '20', '100'], found)

    def test_only_a_long_listing_ends_with_counts(self):
        _, subnet = troubled_cloud.subnet(self.cloud, 'a', '10.0.0', leaked=10)
        self.assertNotIn(LEAKED, self.cli.run('check').err)
        self.cloud.reserve(subnet, '10.0.0.200')
        self.assertRegex(
            self.cli.run('check').err, rf'{LEAKED} +11\n11 finding\(s\).\n$'
        )
        self.assertNotIn(LEAKED, self.cli.run('check', '-f', 'json').err)


class SummaryTest(troubled_cloud.TestCase):
    def setUp(self):
        super().setUp()
        cloud, make = self.cloud, troubled_cloud.subnet
        self.big = make(cloud, 'big', '10.0.0', leaked=3)
        self.small = make(cloud, 's', '10.0.1', 0, 1, project_id=OTHER_PROJECT)
        port = cloud.port('moved', self.big[0], host='new')
        cloud.bind(port, 'old', 'INACTIVE')

    def groups(self, *arguments):
        rows = self.cli.json('check', '--summary', *arguments)
        return [tuple(row.values()) for row in rows]

    def test_each_grouping(self):
        self.assertEqual(
            [
                (LEAKED, None, 4, 4, 0, 0),
                ('binding-stale-inactive', None, 1, 0, 1, 0),
            ],
            self.groups(),
        )
        for kind, *expected in (
            ('project', (PROJECT, None, 4), (OTHER_PROJECT, None, 1)),
            ('network', (self.big[0], 'big', 4), (self.small[0], 's', 1)),
            (
                'subnet',
                (self.big[1], 'big-v4', 3),
                (self.small[1], 's-v4', 1),
                (None, None, 1),
            ),
            ('host', (None, None, 4), ('old', None, 1)),
        ):
            found = self.groups('--group-by', kind)
            self.assertEqual(expected, [group[:3] for group in found])

    def test_another_finding_of_a_port_is_on_its_active_host(self):
        held = [(self.big[1], '10.0.0.99')]
        self.cloud.port('p', self.big[0], held, host='node')
        self.db.sql("DELETE FROM ipamallocations WHERE ip_address LIKE '%99'")
        self.assertIn(
            ('node', None, 1, 1, 0, 0), self.groups('--group-by=host')
        )

    def test_text_has_names_that_cannot_drive_a_terminal(self):
        self.db.sql("UPDATE networks SET name = %s WHERE name = 's'", '\x1b\n')
        result = self.cli.run('check', '--group-by', 'network')
        self.assert_error(3, '5 finding(s).', result)
        self.assertEqual(
            [
                ['network_id', 'findings', 'safe', 'approval', 'none', 'name'],
                [self.big[0], '4', '3', '1', '0', 'big'],
                [self.small[0], '1', '1', '0', '0', r'\x1b\n'],
            ],
            [line.split() for line in result.out.splitlines()],
        )

    def test_filters_and_dismissals_count_as_in_the_listing(self):
        only = ('--subnet', self.small[1])
        (finding,) = self.cli.findings(*only)
        self.cli.run('dismiss', finding['id'], '--reason=known')
        result = self.cli.run('check', '--summary', *only)
        self.assert_error(0, 'Nothing found.', result)
        self.assertEqual('', result.out)
        self.assertEqual(1, self.groups('--dismissed', *only)[0][2])

    def test_projects_have_names_unless_keystone_fails(self):
        self.patch(keystone.Keystone, 'is_configured', True)
        ask = mock.Mock(return_value={PROJECT: 'shop'})
        self.patch(keystone.Keystone, 'project_names', ask)
        only = ('--group-by=project', f'--check={LEAKED}')
        self.assertEqual(['shop', None], [g[1] for g in self.groups(*only)])
        ask.side_effect = exceptions.Unknown('Keystone is down')
        result = self.cli.run('check', *only)
        self.assert_error(3, 'by id only. Keystone is down', result)
        self.assertIn(PROJECT, result.out)


class ScanTest(troubled_cloud.TestCase):
    def test_many_findings_make_a_short_text_and_a_whole_document(self):
        network, _ = troubled_cloud.subnet(self.cloud, 'a', '10.0.0', 0, 30)
        troubled_cloud.vlans(self.cloud, network, 'physnet0', [200], 0, 1)
        result = self.cli.run('scan')
        self.assert_error(3, '31 needs-approval.', result)
        # Ten findings and the counts make eleven paragraphs.
        self.assertEqual(11, result.out.count('\n\n'))
        self.assertIn(
            'vlan 200', result.out
        )  # the rare one is not crowded out
        self.assertIn('21 more are not listed', result.out)
        self.assertRegex(result.out, rf'{LEAKED} +needs-approval +30\n')
        self.assertEqual(31, len(self.cli.json('scan')))

    def test_repairs_that_are_not_listed_are_made_too(self):
        troubled_cloud.subnet(self.cloud, 'a', '10.0.0', leaked=12)
        options = {'auto_repair': LEAKED, 'grace_period': 0}
        result = self.with_config(consistency=options).run('scan')
        self.assert_error(0, '12 repaired.', result)
        self.assertEqual(10, result.out.count('Undo with:'))
        self.assertIn('List the repairs with:', result.out)
        self.assertEqual([], self.cli.findings())
