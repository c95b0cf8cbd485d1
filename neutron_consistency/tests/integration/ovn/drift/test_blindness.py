"""No member's data, and no stream of requests, hides a finding."""

import netaddr
import testtools

from neutron_consistency.clients.ovn import ovsdb
from neutron_consistency.cmd import base
from neutron_consistency.db.own import findings as store
from neutron_consistency.tests.integration.ovn.drift import cloud
from neutron_consistency.tests.integration.ovn.drift import small
from neutron_consistency.tests.integration.ovn.drift.small import WORDS
from neutron_consistency.tests.servers import schema

_SET = 'ag_' + WORDS['other'].replace('-', '_')


class InFlightTest(small.TestCase):
    def behind(self, kind, table, name, by=1):
        """Let a request change the resource, and not yet write it to OVN."""
        (id,) = self.db.column(
            f'SELECT standard_attr_id FROM {table} WHERE id = %s', WORDS[name]
        )
        self.db.add(
            'ovn_revision_numbers',
            resource_uuid=WORDS[name],
            resource_type=kind,
            standard_attr_id=id,
            revision_number=1,
        )
        self.sql(
            "UPDATE standardattributes SET updated_at = datetime('now'), "
            f'revision_number = {1 + by} WHERE id = {id}'
        )

    def test_a_change_of_a_group_hides_none_of_its_findings(self):
        self.behind('security_groups', 'securitygroups', 'group')
        self.sql("UPDATE securitygrouprules SET protocol = 'udp'")
        self.assertEqual(1, len(self.findings()))
        self.nb('pg-del {pg_group}')
        self.assertEqual(2, len(self.findings()))

    def test_only_the_row_in_flight_is_left_out_and_it_is_counted(self):
        self.behind('security_group_rules', 'securitygrouprules', 'rule')
        self.nb('acl-del {pg_group}')
        result = self.cli.run('check')
        self.assert_error(0, '1 difference(s) are left out', result)
        self.assertNotIn('Nothing found', result.err)

        self.nb(
            '--id=@a create ACL direction=to-lport priority=1002 match=ip4 '
            'action=allow-related n:security_group_rule_id={gone} -- '
            'add Port_Group {pg_group} acls @a'
        )
        self.assertEqual(['ovn-leftover'], self.checks())

    def test_a_router_in_flight_does_not_hide_a_floating_ips_row(self):
        self.behind('routers', 'routers', 'router')
        self.sql('UPDATE floatingips SET router_id = NULL')
        self.assertEqual(['ovn-leftover'], self.checks())

    def test_a_port_that_changes_all_the_time_does_not_hide_for_ever(self):
        self.nb('lsp-del {port}')
        self.behind('ports', 'ports', 'port', by=6)
        self.assertEqual(['ovn-missing'], self.checks())

    def test_one_command_outlasts_a_request_that_seems_in_flight(self):
        self.nb('clear Port_Group neutron_pg_drop ports')
        self.behind('ports', 'ports', 'port')
        long_ago = 'UPDATE standardattributes SET updated_at = created_at'
        self.patch(base.Progress, 'sleep', lambda *_: self.sql(long_ago))
        self.assert_outcomes(['repaired'], self.cli.repair_now(*cloud.ALL))

    def test_a_stored_finding_is_not_gone_while_its_row_is_in_flight(self):
        self.nb('clear Port_Group neutron_pg_drop ports')
        (found,) = self.cli.json('scan')
        self.behind('ports', 'ports', 'port')
        result = self.cli.run('repair', '--apply', found['id'])
        self.assert_error(1, 'may still be there', result)
        stored = self.db.column('SELECT id FROM consistency_findings')
        self.assertEqual([found['id']], stored)

    def test_a_repair_is_not_done_because_its_row_is_in_flight(self):
        self.nb('lsp-del {port}')
        self.patch(ovsdb.Database, 'write', lambda *_: None)
        (found,) = self.findings()
        self.assert_outcomes(['pending'], self.cli.repair_now(found['id']))
        self.behind('ports', 'ports', 'port')
        self.cli.run('scan')
        (entry,) = self.cli.json('history')
        self.assertEqual('pending', entry['outcome'])


class StrangeDataTest(small.TestCase):
    @testtools.skipIf(schema.RELEASE < (18,), 'it has no address groups')
    def test_an_address_group_is_compared_by_value_and_shown_in_part(self):
        prefixes = [f'2001:db8:{n:x}::/64' for n in range(1, 1401)]
        prefixes.append(str(netaddr.IPNetwork('::ffff:0:0/96')))
        self.db.add('address_groups', id=WORDS['other'])
        for prefix in prefixes:
            self.db.add(
                'address_associations',
                address=prefix,
                address_group_id=WORDS['other'],
            )
        listed = ','.join(f'"{prefix.upper()}"' for prefix in prefixes)
        self.nb(f'create Address_Set name={_SET}_ip6')
        self.tools.nb(
            'set', 'Address_Set', f'{_SET}_ip6', f'addresses={listed}'
        )
        self.assertEqual([], self.findings())

        self.nb(f'clear Address_Set {_SET}_ip6 addresses')
        (found,) = self.findings()
        self.assertIn('and 1391 more', found['detail'])
        self.assertLess(len(found['detail']), 500)
        self.assert_outcomes(['repaired'], self.cli.repair_now(*cloud.ALL))

    def test_a_port_that_cannot_be_compared_stops_no_other_repair(self):
        self.sql("UPDATE ml2_port_bindings SET profile = '[1]'")
        self.nb('create BFD logical_port=lrp-{gone} dst_ip=172.20.0.1')
        steps = self.cli.repair_now(*cloud.ALL)
        self.assert_outcomes(['repaired', 'no-repair'], steps)
        self.assertIn('could not be compared', steps[1]['detail'])

    def test_a_port_that_cannot_be_compared_is_still_seen_to_be_open(self):
        self.sql("UPDATE ml2_port_bindings SET profile = '[1]'")
        self.nb('clear Port_Group neutron_pg_drop ports')
        result = self.cli.run('check', '--check=ovn-unfiltered')
        self.assert_error(3, 'could not be compared', result)
        self.assertIn('open to all', result.out)

    def test_a_finding_that_cannot_be_stored_stops_no_other_repair(self):
        self.nb('lsp-del {inner} -- lsp-del {outer}')
        self.sql(
            'CREATE TRIGGER refuse BEFORE INSERT ON consistency_findings '
            "WHEN NEW.resource_id = '{inner}' "
            "BEGIN SELECT RAISE(ABORT, 'too long'); END"
        )
        steps = self.cli.repair_now(*cloud.ALL, codes=[1])
        self.assertEqual(
            {WORDS['inner']: 'failed', WORDS['outer']: 'repaired'},
            {step['resource_id']: step['outcome'] for step in steps},
        )
        self.assert_error(1, 'could not be stored', self.cli.run('scan'))

    def test_the_fields_of_a_finding_are_stored(self):
        self.sql('DELETE FROM routers')
        self.cli.run('scan')
        found = self.open().db.ask(store.find)
        (router,) = (f for f in found if f.check == 'ovn-leftover')
        self.assertIn('172.20.0.5', router.addresses)
        self.assertEqual(
            self.tools.find('Logical_Router'), [router.row], router
        )
        self.assertFalse(router.may_be_in_use)
