"""One command brings the packets back, with no task of Neutron's running."""

import time

from neutron_consistency.tests.integration.ovn.drift import cloud as drift
from neutron_consistency.tests.integration.packets import base
from neutron_consistency.tests.integration.packets import harm
from neutron_consistency.tests.servers import process

REPAIR = 'repair', '--apply', *drift.ALL


def lose_a_tenant(c):
    """OVN loses a router, two switches and a security group."""
    group = 'pg_' + c.ids['web'].replace('-', '_')
    c.nb(
        *('lr-del', f'neutron-{c.ids["red-router"]}', '--'),
        *('ls-del', f'neutron-{c.ids["front"]}', '--'),
        *('ls-del', f'neutron-{c.ids["back"]}', '--', 'pg-del', group),
    )
    c.settle()


class RepairTest(base.TestCase):
    def assert_mended(self):
        """Run Debian's own command, with its default options."""
        steps = self.cloud.cli.json(*REPAIR, codes=[0])
        self.assertIn('repaired', {step['outcome'] for step in steps})
        self.cloud.wait_until_whole(seconds=30)
        return steps

    def test_a_router_two_switches_and_a_group(self):
        lose_a_tenant(self.cloud)
        self.assertIn('floating IP', self.cloud.failing())
        self.assert_mended()
        self.recover()
        self.assertEqual({}, self.findings())

    def test_the_public_switch_and_a_trunk_while_neutron_is_stopped(self):
        c = self.cloud
        self.harm(harm.stopped, 'api')
        for name in 'public', 'vlan':
            c.nb('ls-del', f'neutron-{c.ids[name]}')
        c.settle()
        self.assertLessEqual({'SNAT', 'trunk'}, set(c.failing()))
        self.assert_mended()

    def test_new_dhcp_options_leave_a_subport_its_vlan(self):
        c = self.cloud
        is_its = f'external_ids:subnet_id={c.ids["vlan-v4"]}'
        row = c.nb('--bare', '--columns=_uuid', 'find', 'DHCP_Options', is_its)
        c.nb('dhcp-options-del', row.strip())
        c.settle()
        self.assertEqual(['DHCP'], c.failing())
        self.assert_mended()

    def test_ports_whose_event_was_lost_become_active_and_stay_up(self):
        c = self.cloud
        ids = [c.ids['web1'], c.ids['subport']]
        ids += [self.port_of('blue-router', on) for on in ('public', 'blue')]
        long_ago = time.strftime('%F %T', time.gmtime(time.time() - 600))
        c.sql(f"UPDATE standardattributes SET updated_at = '{long_ago}'")
        change = f"UPDATE ports SET status = '%s' WHERE id IN {tuple(ids)}"
        self.addCleanup(c.sql, change % 'ACTIVE')
        c.sql(change % 'DOWN')

        steps = self.assert_mended()

        self.assertEqual(sorted(ids), sorted(s['resource_id'] for s in steps))
        for id in ids:
            self.assertEqual('ACTIVE', c.show('port', id)['status'])
            self.assertEqual('up', c.nb('lsp-get-up', id).strip())

    def test_a_router_that_sends_to_the_last_owner_of_an_address(self):
        c, address = self.cloud, '203.0.113.21'
        port = f'logical_port=lrp-{self.port_of("red-router", "public")}'
        find = '--bare', '--columns=_uuid', 'find', 'MAC_Binding'
        self.assertEqual('app1', c.answer('db1', address, 80))
        row = process.wait_until(
            lambda: c.sb(*find, port, f'ip="{address}"').strip(), 'the row'
        )
        c.sb('set', 'MAC_Binding', row, 'mac="02:00:00:00:00:99"')
        c.settle()
        self.assertIsNone(c.answer('db1', address, 80))

        self.assert_mended()

        process.wait_until(lambda: c.answer('db1', address, 80), 'app1', 30)

    def port_of(self, router, network):
        (id,) = (
            port['id']
            for port in self.cloud.ports(self.cloud.ids[network])
            if port['device_id'] == self.cloud.ids[router]
        )
        return id
