"""What ovn-trace cannot judge: chassis, rivals, outages and the last scan."""

import types

import testscenarios
import testtools

from neutron_consistency.diagnose import packet
from neutron_consistency.diagnose import tracing
from neutron_consistency.diagnose import walk
from neutron_consistency.diagnose.resources import Resources
from neutron_consistency.diagnose.steps import Ref
from neutron_consistency.diagnose.stored import Stored
from neutron_consistency.tests import nonsense
from neutron_consistency.tests.integration.diagnose import base
from neutron_consistency.tests.integration.ovn.drift import cloud
from neutron_consistency.tests.integration.ovn.drift import small
from neutron_consistency.tests.integration.ovn.drift import test_rows
from neutron_consistency.tests.integration.ovn.drift.small import WORDS
from neutron_consistency.tests.servers import process
from neutron_consistency.tests.servers import schema

load_tests = testscenarios.load_tests_apply_scenarios

ASKED = ('floating-ip', '172.20.0.5', *base.SSH)


class RowTest(small.TestCase, base.TestCase):
    def setUp(self):
        super().setUp()
        self.site = types.SimpleNamespace(cli=self.cli)
        self.tools.add_chassis('chassis-1', 'compute-1', is_gateway=False)
        self.nb(
            'set Logical_Switch_Port {port} '
            'options:requested-chassis=compute-1'
        )
        self.sql("UPDATE ports SET status = 'ACTIVE'")
        self.sql(
            "UPDATE ml2_port_bindings SET host = 'compute-1', "
            "vif_type = 'ovs' WHERE port_id = '{port}'"
        )
        self.start_northd()
        self.assertEqual([], self.broken(self.diagnose(*ASKED)))

    def start_northd(self):
        """And claim the ports, as ovn-controller would."""
        process.Server.spawn(
            *(self.ovn, 'northd', process.program('ovn-northd')),
            *(f'--ovn{s}-db={self.ovn.remote(s)}' for s in ('nb', 'sb')),
            f'--unixctl={self.ovn.dir}/northd.ctl',
        )
        self.tools.nb('--wait=sb', 'sync')
        self.tools.sb('lsp-bind', WORDS['port'], 'chassis-1')
        self.tools.sb('lsp-bind', f'cr-lrp-{WORDS["outer"]}', 'gw-1')

    def test_a_missing_router_comes_first_with_one_fix_for_it_all(self):
        self.nb('lr-del neutron-{router}')
        ids = {f['id'] for f in self.findings() if f['check'] == 'ovn-missing'}

        step = self.assert_broken('router', '(ovn-missing)', *ASKED)

        self.assertEqual(ids, set(step['command'].split('--wait ')[1].split()))

    def test_a_host_lacks_the_bridge_for_a_port_that_is_bound_there(self):
        name = 'ovn-bridge-mapping-missing'
        self.db.add(
            'ml2_port_binding_levels',
            port_id=WORDS['port'],
            host='compute-1',
            level=0,
            driver='ovn',
            segment_id=WORDS['tunnel'],
        )
        move = "UPDATE networksegments SET physical_network = '%s'"
        move += " WHERE id = '{tunnel}'"
        self.sql(move % 'physnet1')
        self.assertNotIn(name, self.checks())
        self.sql(move % 'physnet7')

        (found,) = (f for f in self.findings() if f['check'] == name)

        self.assertIn('physnet7, which cuts off 1 port.', found['detail'])

    def test_a_host_needs_a_live_chassis_with_the_physical_network(self):
        move = "UPDATE networksegments SET physical_network = 'physnet7'"
        self.sql(move + " WHERE id = '{tunnel}'")
        self.assert_no_fix('port', 'lacks physical network physnet7', *ASKED)
        self.nb('set NB_Global . nb_cfg=5')
        self.tools.nb('wait-until', 'NB_Global', '.', 'sb_cfg=5')
        self.tools.sb('set', 'Chassis', 'gw-1', 'nb_cfg=5')
        self.assert_no_fix('port', 'chassis of compute-1 is dead', *ASKED)
        self.tools.sb('chassis-del', 'chassis-1')
        self.assert_no_fix('port', 'does not exist', *ASKED)

    @testtools.skipIf(schema.RELEASE < (18,), 'it has no address groups')
    def test_an_address_group_lets_dhcp_out_only_if_it_has_the_address(self):
        self.sql("UPDATE subnets SET enable_dhcp = 1 WHERE id = '{sub}'")
        self.db.add('address_groups', id=WORDS['other'])
        self.sql(
            "UPDATE securitygrouprules SET direction = 'egress', "
            "protocol = NULL, remote_address_group_id = '{other}'"
        )
        for prefix, is_stopped in ('10.0.0.0/8', True), ('0.0.0.0/0', False):
            self.db.add(
                'address_associations',
                address=prefix,
                address_group_id=WORDS['other'],
            )
            detail = self.diagnose(*ASKED)['dhcp']['detail']
            self.assertEqual(is_stopped, 'DHCP request' in detail, detail)

    def test_a_gateway_on_no_live_chassis(self):
        self.tools.sb('chassis-del', 'gw-1')
        self.assert_no_fix('router', '(ovn-gateway-unhosted)', *ASKED)

    def leave_a_router_with_the_address(self):
        self.db.add('routers', id=WORDS['other'], admin_state_up=1)
        self.db.add('router_extra_attributes', router_id=WORDS['other'])
        self.nb("""
lr-add neutron-{other}
--id=@n create NAT type=dnat_and_snat external_ip=172.20.0.5
  logical_ip=10.9.0.5 n:fip_id={gone} --
  add Logical_Router neutron-{other} nat @n
""")

    def repair(self, step):
        id = step['command'].split()[-1]
        self.assert_outcomes(['repaired'], self.cli.repair_now(id))
        self.assertEqual([], self.broken(self.diagnose(*ASKED)))

    def test_another_router_still_has_the_floating_ip(self):
        self.leave_a_router_with_the_address()
        self.repair(self.assert_broken('ovn', 'to 10.9.0.5', *ASKED))

    def test_a_port_that_is_gone_still_has_the_address(self):
        def leave(name, address):
            self.nb(f"""
lsp-add neutron-{{net}} {{{name}}} -- set Logical_Switch_Port {{{name}}}
  n:revision_number=1 n:network_name=neutron-{{net}}
  'addresses="{{mac_{name}}} {address}"'
""")

        leave('other', '10.0.0.50')
        self.assertEqual('ok', self.diagnose(*ASKED)['ovn']['state'])
        leave('gone', '10.0.0.5')
        self.repair(self.assert_broken('ovn', WORDS['gone'], *ASKED))

    def test_a_row_that_neutron_is_still_writing_is_unknown(self):
        self.nb('lsp-del {port}')
        self.assert_broken('ovn', '(ovn-missing)', *ASKED)
        (attributes,) = self.db.column(
            'SELECT standard_attr_id FROM ports WHERE id = %s', WORDS['port']
        )
        self.db.add(
            'ovn_revision_numbers',
            resource_uuid=WORDS['port'],
            resource_type='ports',
            standard_attr_id=attributes,
            revision_number=-1,
        )
        self.sql("UPDATE standardattributes SET updated_at = datetime('now')")
        self.assert_unknown('ovn', 'may be over', *ASKED)

    def test_what_ovn_would_have_told_is_unknown_without_it(self):
        self.site.cli = self.configured(consistency={'check_ovn': False})
        for name in 'router', 'port', 'ovn':
            self.assert_unknown(name, '', *ASKED)

        self.ovn.halt('nb')
        result = self.cli.run('diagnose', *ASKED, '-f', 'json')
        self.assert_error(1, 'Could not check: ', result)
        states = {step['step']: step['state'] for step in result.json}
        for name in 'router', 'port', 'ovn':
            self.assertEqual('unknown', states[name], result)

    def stored(self, name='ovn'):
        """A step, as an API worker gives it."""
        site = self.open()
        last = Stored(
            site.db.read, site.conf, lambda *words: ' '.join(words), True
        )
        sent = packet.parse('tcp', '22', base.OUTSIDE)
        whole = Resources(site.db.read, site.conf)
        path = tracing.find(whole, Ref('floating-ip', WORDS['fip']), sent)
        found = walk.walk(path, whole, last)
        return next(step for step in found if step.name == name)

    def test_the_last_scan_stands_for_ovn_until_the_path_changes(self):
        self.assertEqual('unknown', self.stored().state)
        self.cli.run('scan')
        self.leave_a_router_with_the_address()
        self.assertEqual('ok', self.stored().state)
        self.assertRegex(self.stored().detail, r'last scan, at 20\d\d-')
        self.assertEqual('unknown', self.stored('port').state)

        self.sql(
            "UPDATE standardattributes SET updated_at = '2999-01-01 00:00:00'"
        )
        self.assertEqual('unknown', self.stored().state)
        self.sql('UPDATE standardattributes SET updated_at = NULL')
        self.cli.run('scan')
        self.ovn.halt('nb')
        self.assertEqual('broken', self.stored().state)
        self.sql(
            "UPDATE standardattributes SET updated_at = '2999-01-01 00:00:00'"
        )
        self.assertEqual('unknown', self.stored().state)

    def assert_stopped(self):
        """Assert that the command and the API both see the broken step."""
        self.assert_broken('ovn', '(ovn-leftover)', *ASKED)
        self.cli.run('scan')
        self.assertEqual('broken', self.stored().state)

    def test_a_deleted_router_still_translates_the_floating_ip(self):
        self.leave_a_router_with_the_address()
        self.nb('set Logical_Router neutron-{other} n:router_name=old')
        self.sql("DELETE FROM routers WHERE id = '{other}'")
        self.assert_stopped()

    def test_a_port_without_port_security_still_has_the_address(self):
        self.nb("""
lsp-add neutron-{net} {gone} -- set Logical_Switch_Port {gone}
  n:revision_number=1 n:network_name=neutron-{net}
  'addresses="{mac_gone} 10.0.0.5",unknown'
""")
        self.assert_stopped()

    def test_a_finding_without_fields_is_unknown_until_the_next_scan(self):
        self.leave_a_router_with_the_address()
        self.cli.run('scan')
        self.sql('UPDATE consistency_findings SET fields = NULL')
        self.assertEqual('unknown', self.stored().state)
        self.assert_stopped()


class NonsenseTest(test_rows.TestCase):
    """No verdict, mark or command depends on the words of a finding."""

    scenarios = [
        (name, {'how': case[2]}) for name, case in test_rows.MENDED.items()
    ]
    stored = RowTest.stored

    def answers(self):
        self.cli.run('scan')
        rows = [
            *self.cli.json('diagnose', *ASKED, codes=(0, 3)),
            *self.cli.json('explain', 'network', WORDS['net'], codes=(0, 3)),
            *self.cli.json('repair', *cloud.ALL, codes=(0, 1, 3)),
            self.stored().public(),
        ]
        return [
            {**row, 'detail': None, 'note': None, 'due_at': None}
            for row in rows
        ]

    def test_every_sentence_may_be_nonsense(self):
        self.damage(self.how)
        # SQLite does not follow this foreign key.
        self.sql(
            'DELETE FROM routerports WHERE router_id NOT IN '
            '(SELECT id FROM routers)'
        )
        before = self.answers()
        self.useFixture(nonsense.Sentences())
        self.assertEqual(
            {nonsense.WORDS}, {f['detail'] for f in self.findings()}
        )
        self.assertEqual(before, self.answers())
