"""What we leave alone, what waits for OVN, and what we say when it is away."""

import fixtures
import testtools

from neutron_consistency.checks.ovn import drift
from neutron_consistency.clients.ovn import ovsdb
from neutron_consistency.tests.integration.ovn.drift import cloud
from neutron_consistency.tests.integration.ovn.drift import small
from neutron_consistency.tests.integration.ovn.drift import test_rows
from neutron_consistency.tests.integration.ovn.drift.small import WORDS
from neutron_consistency.tests.servers import schema

ORPHAN_PORT = test_rows.MENDED['orphan port'][2]

_OF_OTHERS = """
ls-add transit -- lsp-add transit remote -- lr-add mine
ls-add neutron-{other} -- lr-add neutron-{other}
lsp-add neutron-{net} {other} -- lsp-add neutron-{ext} bgp-patch
set Logical_Switch_Port bgp-patch type=localnet
lrp-add neutron-{router} lrp-interconnect {mac_other} 169.254.100.1/24
lr-route-add neutron-{router} 10.70.0.0/16 169.254.100.2
lr-nat-add neutron-{router} snat 172.20.0.2 10.70.0.0/16
lr-nat-add neutron-{router} dnat_and_snat 172.20.0.77 10.0.0.77
lb-add {other} 10.0.0.50:80 10.0.0.5:80 -- lr-lb-add neutron-{router} {other}
set Load_Balancer {other} n:vip=10.0.0.50 n:vip_port_id={gone}
pg-add {pg_other} {port} -- set Port_Group {pg_other} n:firewall_group_id=x
acl-add {pg_group} to-lport 2000 udp allow
create DHCP_Options cidr=10.70.0.0/24 external_ids:subnet_id={other}
"""


class OthersTest(small.TestCase):
    def test_rows_of_other_owners_are_no_finding(self):
        self.nb(_OF_OTHERS)
        self.assertEqual([], self.cli.findings())

    def test_a_cloud_with_no_filtered_port_needs_no_drop_group(self):
        self.nb('pg-del neutron_pg_drop')
        self.sql('DELETE FROM portsecuritybindings')
        self.assertEqual([], self.findings())

    def test_a_gone_router_with_a_port_of_another_owner_has_no_repair(self):
        self.nb(_OF_OTHERS)
        self.sql('DELETE FROM routers')
        self.assertEqual(['none'], [f['repair'] for f in self.findings()])

    def test_a_gone_port_that_is_still_up_must_be_named(self):
        self.nb(ORPHAN_PORT + 'set Logical_Switch_Port {gone} up=true')
        (step,) = self.cli.repair_now(*cloud.ALL, codes=[4])
        self.assertEqual('braked', step['outcome'])
        self.assertIn('is up on a chassis', step['detail'])


class RaceTest(small.TestCase):
    def test_a_write_that_lands_between_the_readings_is_no_finding(self):
        self.nb(ORPHAN_PORT)
        clock = self.useFixture(fixtures.MockPatchObject(drift, 'time')).mock
        clock.sleep.side_effect = lambda _: self.nb('lsp-del {gone}')
        self.assertEqual([], self.findings())
        clock.sleep.assert_called_once()

    def test_a_fault_of_a_port_that_keeps_changing_is_not_nothing(self):
        self.nb('lsp-del {port}')
        clock = self.useFixture(fixtures.MockPatchObject(drift, 'time')).mock
        clock.sleep.side_effect = lambda _: self.sql(
            'UPDATE standardattributes '
            'SET revision_number = revision_number + 1'
        )
        result = self.cli.run('check', '--check=ovn-missing')
        self.assertIn('1 difference(s) are left out', result.err)

    def test_a_request_in_flight_is_no_finding_until_it_is_old(self):
        self.nb('lsp-del {port}')
        self.sql(
            'INSERT INTO ovn_revision_numbers SELECT standard_attr_id, id, '
            "'ports', -1, datetime('now'), datetime('now') FROM ports "
            "WHERE id = '{port}'"
        )
        for age, checks in (
            (0, []),
            (5, ['ovn-missing']),
            (12, ['ovn-missing', 'ovn-maintenance-behind']),
        ):
            for table in 'standardattributes', 'ovn_revision_numbers':
                moment = f"datetime('now', '-{age} minutes')"
                self.sql(f'UPDATE {table} SET updated_at = {moment}')
            self.assertEqual(checks, [f['check'] for f in self.findings()])

    def test_a_row_that_changes_just_before_the_write_is_left_alone(self):
        self.nb(ORPHAN_PORT)
        write = ovsdb.Database.write

        def late(database, operations):
            self.nb('set Logical_Switch_Port {gone} n:revision_number=2')
            write(database, operations)

        self.patch(ovsdb.Database, 'write', late)
        (found,) = self.findings()
        self.assert_outcomes(['changed'], self.cli.repair_now(found['id']))
        self.assertEqual(1, len(self.findings()))

    def test_a_write_that_ovn_does_not_show_is_not_repaired(self):
        self.nb(ORPHAN_PORT)
        self.patch(ovsdb.Database, 'write', lambda *_: None)
        self.assert_outcomes(['pending'], self.cli.repair_now(*cloud.ALL))

    def test_undo_puts_a_removed_port_back_into_its_groups(self):
        self.nb(ORPHAN_PORT + 'pg-set-ports neutron_pg_drop {port} {gone}')
        before = self.tools.rows()
        (step,) = self.cli.repair_now(*cloud.ALL)
        self.cli.run('undo', step['id'])
        self.assertEqual(before, self.tools.rows())

    def test_a_port_joins_its_own_group_before_the_one_that_drops(self):
        self.nb(
            'pg-set-ports neutron_pg_drop {inner}\n'
            'clear Port_Group {pg_group} ports'
        )
        first, second, _ = self.cli.repair_now(*cloud.ALL)
        self.assertIn(WORDS['group'], first['detail'])
        self.assertIn('open to all', second['detail'])

    def test_a_lost_drop_group_comes_back_with_its_ports_in_one_pass(self):
        self.nb('pg-del neutron_pg_drop')
        steps = self.cli.repair_now(*cloud.ALL)
        self.assert_outcomes(['repaired'] * 2, steps)
        self.assertEqual([], self.findings())


@testtools.skipIf(schema.RELEASE < (21,), 'its table has no ranges')
class ForwardingTest(small.TestCase):
    def forward(self, protocol):
        self.sql('UPDATE floatingips SET fixed_ip_address = NULL')
        self.nb('lr-nat-del neutron-{router} dnat_and_snat')
        self.db.add(
            'portforwardings',
            id=small.id_of(protocol),
            floatingip_id=WORDS['fip'],
            protocol=protocol,
            internal_neutron_port_id=WORDS['port'],
            internal_ip_address='10.0.0.5',
            **{
                f'{side}_port_{end}': 22
                for side in ('external', 'internal')
                for end in ('start', 'end')
            },
        )

    def test_a_protocol_that_neutron_never_writes_is_not_added(self):
        self.forward('sctp')
        self.assertEqual([], self.findings())

    def test_the_last_router_leaves_the_balancer_to_the_present_one(self):
        self.forward('tcp')
        self.assert_outcomes(['repaired'], self.cli.repair_now(*cloud.ALL))
        self.db.add('routers', id=WORDS['other'], admin_state_up=1)
        self.db.add('router_extra_attributes', router_id=WORDS['other'])
        self.nb(
            'lr-add neutron-{other} -- ls-add old\n'
            'set Logical_Router neutron-{other} n:router_name=r'
        )
        healthy = self.tools.rows()
        link = 'lr-lb-add neutron-{other} pf-floatingip-{fip}-tcp'
        self.nb(link + ' -- ls-lb-add old pf-floatingip-{fip}-tcp')
        self.assert_outcomes(['repaired'], self.cli.repair_now(*cloud.ALL))
        self.assertEqual(healthy, self.tools.rows())

        self.nb(link)
        self.sql("DELETE FROM routers WHERE id = '{other}'")
        self.assert_outcomes(['repaired'], self.cli.repair_now(*cloud.ALL))
        self.assertEqual([], self.findings())


@testtools.skipIf(schema.RELEASE < (18,), 'it has no address groups')
class AddressGroupTest(small.TestCase):
    def test_a_lost_set_does_not_excuse_an_acl_that_is_open_to_all(self):
        self.db.add('address_groups', id=WORDS['other'])
        self.sql(
            "UPDATE securitygrouprules SET remote_address_group_id = '{other}'"
        )
        # An old release gives the group to nobody, and so opens the rule.
        (found,) = self.findings()
        self.assertEqual(
            ('ovn-unfiltered', 'none'), (found['check'], found['repair'])
        )
        self.assertIn('is open to every address', found['detail'])
        if not cloud.HAS_ADDRESS_SETS:
            return  # Its client could never have written the set.
        self.sql(
            'INSERT INTO ovn_revision_numbers SELECT standard_attr_id, id, '
            "'address_groups', 0, datetime('now'), datetime('now') "
            'FROM address_groups'
        )
        self.assert_outcomes(['repaired'] * 3, self.cli.repair_now(*cloud.ALL))
        self.assertIn('$ag_', self.tools.nb('acl-list', WORDS['pg_group']))

    def test_an_old_release_is_not_asked_for_an_acl_that_is_open_to_all(self):
        self.db.add('address_groups', id=WORDS['other'])
        self.sql(
            "UPDATE securitygrouprules SET remote_address_group_id = '{other}'"
        )
        self.nb('acl-del {pg_group}')
        self.assert_outcomes(['no-repair'], self.cli.repair_now(*cloud.ALL))


class ScopeTest(small.TestCase):
    def test_one_subnet_or_network_reads_no_other(self):
        self.nb('lsp-del {port} -- lsp-del {outer}')
        asked, send = [], ovsdb.Database._send

        def noted(database, message):
            asked.append(str(message))
            send(database, message)

        self.patch(ovsdb.Database, '_send', noted)
        for scope in f'--subnet={WORDS["sub"]}', f'--network={WORDS["net"]}':
            (found,) = self.cli.findings('--check=ovn-missing', scope)
            self.assertEqual(WORDS['port'], found['resource_id'])
        self.assertEqual([], [ask for ask in asked if "'where': []" in ask])


class HolderTest(small.TestCase):
    def step(self, check, command=None):
        command = command or self.cli
        (step,) = command.repair_now(
            '--approve-all', '--check', check, codes=(0, 1, 3)
        )
        return step

    def assert_waits(self, check, words):
        (planned,) = self.cli.json(
            'repair', '--approve-all', '--check', check, '--grace-period=0'
        )
        for step in planned, self.step(check):
            self.assertEqual('waiting', step['outcome'], step)
            self.assertIn(words.format(**WORDS), step['note'])

    def test_an_address_waits_for_its_switch_port(self):
        self.nb(ORPHAN_PORT)
        self.cloud.reserve(WORDS['sub'], '10.0.0.9')
        self.assert_waits('ipam-leaked-address', 'switch port {gone}')
        self.assertIn(WORDS['gone'], self.cli.run('explain', '10.0.0.9').out)
        steps = self.cli.repair_now(*cloud.ALL, '--check=ipam-leaked-address')
        self.assert_outcomes(['repaired'] * 2, steps)

    def test_the_same_address_on_another_network_does_not_wait(self):
        self.nb(ORPHAN_PORT.replace('10.0.0.9', '172.20.0.9'))
        self.cloud.reserve(WORDS['extsub'], '172.20.0.9')
        self.assertEqual(
            'repaired', self.step('ipam-leaked-address')['outcome']
        )

    def test_a_public_address_waits_for_its_nat_row(self):
        self.sql('DELETE FROM floatingips')
        # The repair never gets as far as a request.
        api = {'auth_type': 'none', 'endpoint_override': 'http://127.0.0.1:0'}
        self.cli = self.configured(consistency_neutron=api)
        self.assert_waits('port-missing-floatingip', 'the NAT to 10.0.0.5')

    def test_a_vlan_waits_for_its_localnet_port(self):
        self.sql("DELETE FROM networksegments WHERE id = '{vlan}'")
        self.assert_waits('segment-leaked-id', 'localnet port provnet-{vlan}')

    def test_out_of_reach_is_a_failure_and_addresses_wait(self):
        self.cloud.reserve(WORDS['sub'], '10.0.0.9')
        self.ovn.halt('nb')
        self.assert_error(1, 'out of reach', self.cli.run('check'))
        self.assert_waits('ipam-leaked-address', 'out of reach')
        for arguments in ['10.0.0.9'], ['host', 'gw-1']:
            result = self.cli.run('explain', *arguments)
            self.assertEqual(1, result.code, result)
            self.assertNotIn('Nothing blocks', result.out)
        self.assertEqual(['no', 'yes'], self.doctor(self.cli))

        off = self.configured(consistency={'check_ovn': False})
        self.assert_error(3, 'check_ovn is off', off.run('check'))
        self.assertEqual(['note', 'note'], self.doctor(off))
        step = self.step('ipam-leaked-address', off)
        self.assertEqual('repaired', step['outcome'])

    def doctor(self, command):
        lines = command.json('doctor', codes=(0, 1, 3))
        return [n['answer'] for n in lines if n['topic'].endswith('bound')]

    def test_a_wrong_connection_is_named(self):
        for remote, words in (
            ('', 'ovn_nb_connection is not set'),
            ('pigeon:1', 'expected tcp:IP:PORT'),
            (self.ovn.remote('sb'), 'does not serve this database'),
        ):
            command = self.configured(ovn={'ovn_nb_connection': remote})
            self.assert_error(1, words, command.run('check'))

    def test_an_empty_or_foreign_database_trips_the_brake(self):
        self.cloud.reserve(WORDS['sub'], '10.0.0.9')
        for damage, words in (
            ('ls-del neutron-{net} -- ls-del neutron-{ext}', 'is empty'),
            ('ls-add neutron-{other}', "another cloud's"),
        ):
            self.nb(damage)
            before = self.tools.rows()
            now = ('--apply', '--grace-period=0', '--limit=1000')
            self.assert_error(
                4, words, self.cli.run('repair', *now, *cloud.ALL)
            )
            self.assertEqual(before, self.tools.rows())
            self.assert_waits('ipam-leaked-address', words)
            self.assertEqual(['no', 'yes'], self.doctor(self.cli))


class ChassisTest(small.TestCase):
    def add_live_chassis(self, name, host):
        self.tools.add_chassis(name, host)
        self.tools.sb('create', 'Chassis_Private', f'name={name}', 'nb_cfg=9')

    def found(self):
        return [(f['check'], f['resource_id']) for f in self.findings()]

    def test_a_gateway_on_a_dead_chassis_and_its_successor(self):
        self.nb('set NB_Global . nb_cfg=9')
        unhosted = ('ovn-gateway-unhosted', WORDS['router'])
        self.assertEqual([unhosted], self.found())
        self.add_live_chassis('new', 'gw-1')
        self.assertEqual(
            [unhosted, ('ovn-chassis-stale', 'gw-1')], self.found()
        )

    def test_a_port_that_is_active_on_no_chassis(self):
        self.nb(
            'set Logical_Switch_Port {port} up=false '
            'options:requested-chassis=host-1'
        )
        self.sql("UPDATE ports SET status = 'ACTIVE' WHERE id = '{port}'")
        self.sql(
            "UPDATE ml2_port_bindings SET host = 'host-1', vif_type = 'ovs' "
            "WHERE port_id = '{port}'"
        )
        self.assertEqual([], self.found())  # That is for ovn-host-down.
        self.add_live_chassis('one', 'host-1')
        self.assertEqual([('ovn-port-down', WORDS['port'])], self.found())

    def bind_to_a_host_without_chassis(self):
        self.sql(
            "UPDATE ml2_port_bindings SET host = 'host-1' "
            "WHERE port_id = '{port}'"
        )
        self.nb(
            'set Logical_Switch_Port {port} options:requested-chassis=host-1'
        )

    def test_a_host_with_ports_needs_a_live_chassis(self):
        self.bind_to_a_host_without_chassis()
        self.db.add(
            'ml2_port_binding_levels',
            port_id=WORDS['port'],
            host='host-1',
            level=0,
            driver='ovn',
        )
        self.assertEqual([('ovn-host-down', 'host-1')], self.found())
        self.add_live_chassis('one', 'host-1')
        self.assertEqual([], self.found())

    def test_a_health_manager_without_a_chassis_must_be_named(self):
        self.bind_to_a_host_without_chassis()
        self.sql(
            "UPDATE ports SET device_owner = 'Octavia:health-mgr', "
            "device_id = '', status = 'DOWN' WHERE id = '{port}'"
        )
        self.sql('DELETE FROM floatingips')
        (step,) = self.cli.json(
            'repair', '--approve-all', '--check=octavia-health-manager-port'
        )
        self.assertEqual('needs-approval', step['outcome'])
        self.assertIn('ovn-controller is stopped', step['detail'])

    def test_a_private_row_alone(self):
        self.tools.sb('create', 'Chassis_Private', 'name=ghost')
        self.assertEqual([('ovn-chassis-stale', 'ghost')], self.found())
        before = self.tools.sb('list', 'Chassis_Private')
        (step,) = self.cli.repair_now(*cloud.ALL)
        self.assertEqual(('repaired', []), (step['outcome'], self.found()))
        self.cli.run('undo', step['id'])
        self.assertEqual(before, self.tools.sb('list', 'Chassis_Private'))

    def test_explain_marks_a_router_that_has_no_other_chassis(self):
        def router():
            items = self.cli.json('explain', 'host', 'gw-1')
            (item,) = (i for i in items if i['resource_type'] == 'router')
            return item['role'], item['in_use']

        self.assertEqual(('blocker', True), router())
        self.add_live_chassis('gw-2', 'gw-2')
        self.nb('lrp-set-gateway-chassis lrp-{outer} gw-2')
        self.assertEqual(('automatic', False), router())


class OutputTest(small.TestCase):
    def test_what_is_open_to_all_comes_first(self):
        self.nb(
            'lsp-del {inner} -- lsp-del {outer} -- acl-del neutron_pg_drop'
        )
        page = self.cloud.dir / 'report.html'
        self.cli.run('report', '--output', page)
        self.cli.run('scan')
        self.assertIn('ovn-unfiltered', self.cli.run('metrics').out)
        for output in (
            self.cli.run('check').out,
            self.cli.run('check', '--summary').out,
            self.cli.run('repair').out,
            page.read_text(),
        ):
            self.assertLess(
                output.index('ovn-unfiltered'), output.index('ovn-missing')
            )
