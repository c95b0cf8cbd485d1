"""A repair of OVN cuts off no live port, and opens nothing that was closed."""

import testscenarios
import testtools

from neutron_consistency.tests.integration.ovn.drift import cloud
from neutron_consistency.tests.integration.ovn.drift import small
from neutron_consistency.tests.integration.ovn.drift.small import WORDS
from neutron_consistency.tests.servers import schema

load_tests = testscenarios.load_tests_apply_scenarios

_NOW = ('repair', '--apply', '--grace-period=0', '-f', 'json')


class TestCase(small.TestCase):
    def assert_left_out(self, words):
        """Assert that each finding warns, and that --approve-all skips it."""
        before, found = self.tools.rows(), self.findings()
        self.assertTrue(found)
        for each in found:
            self.assertRegex(each['detail'], f'Warning: .*{words}')
        steps = self.cli.repair_now(*cloud.ALL)
        self.assert_outcomes(['needs-approval'] * len(found), steps)
        self.assertEqual(before, self.tools.rows())


class RestoreTest(TestCase):
    """Neutron's tables go back to a time before the tenant had anything."""

    def setUp(self):
        super().setUp()
        self.nb("""
--id=@d create DHCP_Options external_ids:subnet_id={gone} n:revision_number=1
  -- set Logical_Switch_Port {port} up=true dhcpv4_options=@d
set Logical_Switch_Port {inner} n:revision_number=1
  n:network_name=neutron-{net}
""")

    def restore(self, *tables):
        self.sql("DELETE FROM ports WHERE id IN ('{port}', '{inner}')")
        for table in ('floatingips', 'securitygroupportbindings', *tables):
            self.sql(f'DELETE FROM {table}')

    def note_the_delete(self, name='port', kind='ports'):
        self.db.add(
            'ovn_revision_numbers',
            resource_uuid=WORDS[name],
            resource_type=kind,
            standard_attr_id=None,
            revision_number=1,
        )

    def test_a_live_port_that_neutron_never_had_trips_the_brake(self):
        self.restore('routers', 'securitygroups')
        before = self.tools.rows()
        for selection in '--check=ovn-*', '--check=ovn-leftover':
            result = self.cli.run(*_NOW, '--approve-all', selection)
            self.assert_error(4, "OVN is ahead of Neutron's tables", result)
            self.assertEqual({'braked'}, {s['outcome'] for s in result.json})
        self.assertEqual(before, self.tools.rows())
        self.assert_error(3, 'restored from a backup', self.cli.run('check'))
        self.assert_error(4, 'restored from a backup', self.cli.run('scan'))

    def test_the_brake_lets_a_named_repair_go(self):
        self.restore()
        (id,) = (
            f['id'] for f in self.findings() if f['port_id'] == WORDS['port']
        )
        self.assert_outcomes(['repaired'], self.cli.repair_now(id))
        self.assertNotIn('OVN is ahead', self.cli.run('check').err)

    def test_a_row_of_a_revision_that_neutron_lacks_trips_the_brake(self):
        self.nb("""
set Logical_Switch_Port {port} n:revision_number=9
lsp-set-addresses {port} '{mac_port} 10.0.0.99'
""")
        result = self.cli.run(*_NOW, *cloud.ALL)
        self.assert_error(4, 'has revision 9', result)

    def test_the_router_and_the_group_of_a_live_port_may_be_in_use(self):
        self.restore('routers', 'securitygroups')
        self.note_the_delete()
        self.assertEqual(5, len(self.findings()))
        self.assert_left_out(f'port {WORDS["port"]} is up on a chassis')

    def test_its_nat_acl_and_interface_may_be_in_use(self):
        self.restore('securitygrouprules')
        self.note_the_delete()
        self.assertEqual(6, len(self.findings()))
        self.assert_left_out(f'port {WORDS["port"]} is up on a chassis')

    def test_a_rule_that_was_deleted_is_closed_for_a_live_port(self):
        self.nb('clear Logical_Switch_Port {port} dhcpv4_options')
        self.sql('DELETE FROM securitygrouprules')
        steps = self.cli.repair_now(*cloud.ALL)
        self.assert_outcomes(['repaired', 'needs-approval'], steps)
        self.note_the_delete('rule', 'security_group_rules')
        self.assert_outcomes(['repaired'], self.cli.repair_now(*cloud.ALL))

    def test_a_floating_ip_that_was_associated_later_trips_the_brake(self):
        (row,) = self.tools.find('NAT', 'type=dnat_and_snat')
        self.nb(f'set NAT {row} n:revision_number=7')
        self.sql('UPDATE floatingips SET router_id = NULL')
        self.assert_error(4, 'has revision 7', self.cli.run(*_NOW, *cloud.ALL))

    def test_neither_a_filter_nor_a_plan_lifts_the_brake(self):
        self.nb(
            'lsp-add neutron-{ext} {gone} -- set Logical_Switch_Port {gone} '
            'n:revision_number=1 n:network_name=neutron-{ext}'
        )
        plan = self.cloud.dir / 'plan.json'
        self.cli.run('repair', *cloud.ALL, f'--save-plan={plan}')
        self.restore()
        before = self.tools.rows()
        for more in (
            (*cloud.ALL, f'--network={WORDS["ext"]}'),
            [f'--plan={plan}'],
        ):
            self.assert_error(4, 'OVN is ahead', self.cli.run(*_NOW, *more))
        self.assertEqual(before, self.tools.rows())


class OtherFilterTest(TestCase):
    def firewall(self, has_table=True):
        self.nb("""
pg-add {pg_other} {inner} -- set Port_Group {pg_other}
  n:firewall_group_id={other}
acl-add {pg_other} to-lport 1001 'outport == @{pg_other} && ip' drop
""")
        if has_table:
            table = 'firewall_group_port_associations_v2'
            self.sql(f'CREATE TABLE {table} (firewall_group_id, port_id)')
            self.sql(f"INSERT INTO {table} VALUES ('{{other}}', '{{inner}}')")
        self.assertEqual([], self.findings())

    def test_a_port_does_not_come_back_outside_its_firewall(self):
        self.firewall()
        self.nb('lsp-del {inner}')
        self.assert_left_out('FWaaS filters port')

    def test_nor_does_an_interface_whose_peer_is_outside(self):
        self.firewall()
        self.nb('lrp-del lrp-{inner} -- clear Port_Group {pg_other} ports')
        self.assert_left_out('FWaaS filters port')

    def test_what_the_firewall_does_not_lose_is_repaired(self):
        self.firewall()
        self.nb('lrp-del lrp-{inner} -- lsp-del {outer}')
        self.assert_outcomes(['repaired'] * 2, self.cli.repair_now(*cloud.ALL))

    def test_a_service_that_has_no_table_may_have_filtered_any_port(self):
        self.firewall(has_table=False)
        self.nb('lsp-del {inner}')
        self.assert_left_out('another service drops traffic')

    @testtools.skipIf(schema.RELEASE < (29,), 'it has no PVLAN')
    def test_an_isolated_port_of_a_private_vlan(self):
        self.db.add('portpvlan', port_id=WORDS['port'], pvlan_type='isolated')
        self.nb('lsp-del {port}')
        self.assert_left_out('PVLAN filters port')


class StatelessTest(TestCase):
    def test_acls_that_were_always_stateful_stay_so(self):
        self.sql('UPDATE securitygroups SET stateful = 0')
        # Such an ACL shows that an old release writes stateless ones.
        self.nb('acl-add neutron_pg_drop to-lport 5 udp allow-stateless')
        self.assert_left_out('Replies that no rule allows will stop')
