"""Each repair is exact, and so is its undo."""

import testscenarios

from neutron_consistency.tests.integration.ovn.drift import small
from neutron_consistency.tests.integration.ovn.drift.small import WORDS
from neutron_consistency.tests.servers import schema

load_tests = testscenarios.load_tests_apply_scenarios

_ORPHAN_PORT = """
lsp-add neutron-{net} {gone} -- set Logical_Switch_Port {gone}
  n:revision_number=1 n:network_name=neutron-{net}
  addresses='"{mac_gone} 10.0.0.9"'
"""
_IN_ROUTER = '-- add Logical_Router neutron-{router}'

# The check, the resource, and the damage: for ovn-nbctl, or SQL.
MENDED = {
    'open port': (
        'unfiltered',
        'port',
        'clear Port_Group neutron_pg_drop ports',
    ),
    'outside its group': (
        'unfiltered',
        'port',
        'clear Port_Group {pg_group} ports',
    ),
    'left its group': (
        'unfiltered',
        'port',
        'DELETE FROM securitygroupportbindings',
    ),
    'no drop ACL': ('unfiltered', None, 'acl-del neutron_pg_drop to-lport'),
    'orphan port': ('leftover', 'gone', _ORPHAN_PORT),
    'orphan group with an ACL': (
        'leftover',
        'gone',
        'pg-add {pg_gone}\n'
        'set Port_Group {pg_gone} n:security_group_id={gone}\n'
        'acl-add {pg_gone} to-lport 1002 ip4 allow-related',
    ),
    'orphan ACL': ('leftover', 'group', 'DELETE FROM securitygrouprules'),
    'orphan switch with a VLAN': (
        'leftover',
        'gone',
        'ls-add neutron-{gone}\n'
        'set Logical_Switch neutron-{gone} n:network_name=x\n'
        'lsp-add neutron-{gone} provnet-{other}\n'
        'set Logical_Switch_Port provnet-{other} type=localnet tag=201',
    ),
    'orphan localnet': (
        'leftover',
        'ext',
        "DELETE FROM networksegments WHERE id = '{vlan}'",
    ),
    'orphan DHCP options': (
        'leftover',
        'gone',
        'create DHCP_Options external_ids:subnet_id={gone} '
        'n:revision_number=1',
    ),
    'orphan chassis group': (
        'leftover',
        'gone',
        'ha-chassis-group-add neutron-{gone}\n'
        'ha-chassis-group-add-chassis neutron-{gone} gw-1 1\n'
        'set HA_Chassis_Group neutron-{gone} n:router_id={gone}',
    ),
    'orphan BFD session': (
        'leftover',
        'gone',
        'create BFD logical_port=lrp-{gone} dst_ip=172.20.0.1',
    ),
    'orphan DNS names': (
        'leftover',
        'gone',
        'create DNS external_ids:ls_name=neutron-{gone} records:a=10.0.0.9',
    ),
    'orphan balancer on no router': (
        'leftover',
        'gone',
        'lb-add pf 172.20.0.9:22 10.0.0.5:22\nset Load_Balancer pf '
        'n:fip_id={gone} n:device_owner=port_forwarding_plugin',
    ),
    'orphan router': ('leftover', 'router', 'DELETE FROM routers'),
    'orphan NAT': (
        'leftover',
        'router',
        'UPDATE floatingips SET router_id = NULL, fixed_ip_address = NULL',
    ),
    'orphan interface with its SNAT': (
        'leftover',
        'router',
        'lrp-add neutron-{router} lrp-{gone} {mac_gone} 10.9.0.1/24\n'
        'set Logical_Router_Port lrp-{gone} n:revision_number=1\n'
        'lr-nat-add neutron-{router} snat 172.20.0.2 10.9.0.0/24',
    ),
    'orphan route': (
        'leftover',
        'router',
        '--id=@r create Logical_Router_Static_Route ip_prefix=10.8.0.0/24 '
        f'nexthop=10.0.0.9 n:is_static_route=yes {_IN_ROUTER} '
        'static_routes @r',
    ),
    'orphan forwarding': (
        'leftover',
        'router',
        'lb-add pf 172.20.0.9:22 10.0.0.5:22\nlr-lb-add neutron-{router} pf\n'
        'ls-lb-add neutron-{net} pf\nset Load_Balancer pf n:fip_id={gone} '
        'n:device_owner=port_forwarding_plugin',
    ),
    'SNAT that is off': (
        'leftover',
        'router',
        'UPDATE routers SET enable_snat = 0',
    ),
    'second SNAT': (
        'leftover',
        'router',
        '--id=@n create NAT type=snat external_ip=172.20.0.2 '
        f'logical_ip=10.0.0.0/24 {_IN_ROUTER} nat @n',
    ),
    'second NAT': (
        'leftover',
        'fip',
        '--id=@n create NAT type=dnat_and_snat external_ip=172.20.0.5 '
        f'logical_ip=10.0.0.6 n:fip_id={{fip}} {_IN_ROUTER} nat @n',
    ),
    'second switch': (
        'leftover',
        'net',
        '--add-duplicate ls-add neutron-{net}',
    ),
    'second router': (
        'leftover',
        'router',
        '--add-duplicate lr-add neutron-{router}',
    ),
    'no localnet': ('missing', 'ext', 'lsp-del provnet-{vlan}'),
    'no default route': ('missing', 'router', 'lr-route-del neutron-{router}'),
    'no extra route': (
        'missing',
        'router',
        'INSERT INTO routerroutes (router_id, destination, nexthop) '
        "VALUES ('{router}', '10.8.0.0/24', '10.0.0.9')",
    ),
    'no interface': ('missing', 'router', 'lrp-del lrp-{inner}'),
    'no peer': ('missing', 'inner', 'lsp-del {inner}'),
    'wrong VLAN': (
        'different',
        'ext',
        'set Logical_Switch_Port provnet-{vlan} tag=9',
    ),
    'plain peer': ('different', 'outer', "lsp-set-type {outer} ''"),
    'wrong match': (
        'different',
        'group',
        "UPDATE securitygrouprules SET protocol = '17'",
    ),
    'now stateless': (
        'different',
        'group',
        'UPDATE securitygroups SET stateful = 0',
    ),
    'wrong target': (
        'different',
        'fip',
        "UPDATE floatingips SET fixed_ip_address = '10.0.0.6'",
    ),
    'disabled router': (
        'different',
        'router',
        'UPDATE routers SET admin_state_up = 0',
    ),
    'wrong interface': (
        'different',
        'router',
        'set Logical_Router_Port lrp-{inner} networks=10.0.0.7/24',
    ),
}
if schema.RELEASE < (20,):
    del MENDED['now stateless']  # These releases write stateful ACLs anyway.
_SET = 'set Logical_Switch_Port {port}'
REWRITTEN = {
    'its port security is empty': 'lsp-set-port-security {port}',
    'unknown': 'add Logical_Switch_Port {port} addresses unknown',
    'its type is localport': f'{_SET} type=localport',
    'enabled is True': "UPDATE ports SET admin_state_up = 0 WHERE name='port'",
    'its parent is x': f'{_SET} parent_name=x',
    'its chassis is empty': "UPDATE ml2_port_bindings SET host = 'new'",
}


class TestCase(small.TestCase):
    def damage(self, how):
        is_sql = how.split()[0].isupper()
        (self.sql if is_sql else self.nb)(how)


class MendedTest(TestCase):
    scenarios = [(name, {'case': case}) for name, case in MENDED.items()]

    def test_find_repair_and_undo(self):
        check, resource, how = self.case
        self.damage(how)
        damaged = self.tools.rows()
        (found,) = self.findings()
        self.assertEqual(
            (
                f'ovn-{check}',
                WORDS.get(resource, 'neutron_pg_drop'),
                'approval',
            ),
            (found['check'], found['resource_id'], found['repair']),
        )
        self.assert_outcomes(['repaired'], self.cli.repair_now(found['id']))
        self.assertEqual([], self.findings())

        result = self.cli.run('undo', found['id'])
        self.assertEqual(0, result.code, result)
        self.assertEqual(damaged, self.tools.rows())


class RewrittenTest(TestCase):
    scenarios = [(w, {'words': w, 'how': how}) for w, how in REWRITTEN.items()]

    def test_find_repair_and_undo(self):
        self.damage(self.how)
        damaged = self.tools.rows()
        (found,) = self.findings()
        self.assertIn(self.words, found['detail'])
        self.assertEqual(WORDS['port'], found['resource_id'])
        self.assert_outcomes(['repaired'], self.cli.repair_now(found['id']))
        changed = [k for k, r in self.tools.rows().items() if damaged[k] != r]
        self.assertEqual(['Logical_Switch_Port'], [t for t, _ in changed])

        self.assertEqual(0, self.cli.run('undo', found['id']).code)
        self.assertEqual(damaged, self.tools.rows())
