"""One healthy tenant in SQLite and in a real OVSDB server. No Neutron runs."""

import shlex

from neutron_consistency.checks.ovn import drift
from neutron_consistency.clients.cloud import Cloud
from neutron_consistency.cmd import config
from neutron_consistency.tests.servers import cli
from neutron_consistency.tests.servers import northbound
from neutron_consistency.tests.servers import ovn
from neutron_consistency.tests.unit import small_cloud
from neutron_consistency.tests.unit.small_cloud import id_of
from neutron_consistency.tests.unit.small_cloud import mac_of

_NAMES = [
    'net',
    'sub',
    'ext',
    'extsub',
    'vlan',
    'tunnel',
    'port',
    'router',
    'inner',
    'outer',
    'fip',
    'fipport',
    'group',
    'rule',
    'other',
    'gone',
]
WORDS = {
    **{name: id_of(name) for name in _NAMES},
    **{f'mac_{name}': mac_of(name) for name in _NAMES},
    **{f'pg_{n}': 'pg_' + id_of(n).replace('-', '_') for n in _NAMES},
}

# For ovn-nbctl. A key that begins with "n:" is a label of Neutron's.
_HEALTHY = """
ls-add neutron-{net} -- set Logical_Switch neutron-{net} n:network_name=net
  n:provnet-network-type=geneve
ls-add neutron-{ext} -- set Logical_Switch neutron-{ext} n:network_name=ext
  n:provnet-network-type=vlan
lsp-add neutron-{ext} provnet-{vlan} -- set Logical_Switch_Port provnet-{vlan}
  type=localnet addresses=unknown tag=200 options:network_name=physnet0
lsp-add neutron-{net} {port} -- set Logical_Switch_Port {port}
  n:revision_number=0 n:network_name=neutron-{net}
  n:security_group_ids={group} n:cidrs=10.0.0.5/24
lsp-set-addresses {port} '{mac_port} 10.0.0.5'
lsp-set-port-security {port} '{mac_port} 10.0.0.5'
lr-add neutron-{router} -- set Logical_Router neutron-{router} n:router_name=r
lrp-add neutron-{router} lrp-{inner} {mac_inner} 10.0.0.1/24 --
  set Logical_Router_Port lrp-{inner} n:revision_number=1
  n:network_name=neutron-{net} n:router_name=neutron-{router}
  n:subnet_ids={sub} n:is_ext_gw='"False"'
lrp-add neutron-{router} lrp-{outer} {mac_outer} 172.20.0.2/24 --
  set Logical_Router_Port lrp-{outer} n:revision_number=1
  n:network_name=neutron-{ext} n:router_name=neutron-{router}
  n:subnet_ids={extsub} n:is_ext_gw='"True"'
lrp-set-gateway-chassis lrp-{outer} gw-1
lsp-add neutron-{net} {inner} -- set Logical_Switch_Port {inner} type=router
  addresses=router options:router-port=lrp-{inner}
lsp-add neutron-{ext} {outer} -- set Logical_Switch_Port {outer} type=router
  addresses=router options:router-port=lrp-{outer} options:nat-addresses=router
--id=@s create NAT type=snat external_ip=172.20.0.2 logical_ip=10.0.0.0/24 --
  add Logical_Router neutron-{router} nat @s
--id=@n create NAT type=dnat_and_snat external_ip=172.20.0.5
  logical_ip=10.0.0.5 n:fip_id={fip} n:fip_port_id={port}
  n:fip_external_mac='"{mac_fipport}"' n:router_name=neutron-{router} --
  add Logical_Router neutron-{router} nat @n
--id=@r create Logical_Router_Static_Route ip_prefix=0.0.0.0/0
  nexthop=172.20.0.1 n:is_ext_gw='"true"' --
  add Logical_Router neutron-{router} static_routes @r
"""
_GROUPS = """
pg-add neutron_pg_drop {port}
pg-add {pg_group} {port}
set Port_Group {pg_group} n:security_group_id={group}
acl-add neutron_pg_drop to-lport 1001 'outport == @neutron_pg_drop && ip' drop
acl-add neutron_pg_drop from-lport 1001 'inport == @neutron_pg_drop && ip' drop
--id=@a create ACL direction=to-lport priority=1002 action=allow-related
  match='"outport == @{pg_group} && ip4 && tcp"'
  n:security_group_rule_id={rule} -- add Port_Group {pg_group} acls @a
"""


class TestCase(small_cloud.TestCase):
    def central(self):
        """Return the servers, their options in [ovn], and their tools."""
        central = self.useFixture(_Databases())
        return central, {}, northbound.Tools(central)

    def setUp(self):
        super().setUp()
        self.patch(drift, '_SECONDS_BETWEEN_READINGS', 0)
        self.ovn, options, self.tools = self.central()
        for side in 'nb', 'sb':
            options[f'ovn_{side}_connection'] = self.ovn.remote(side)
        self.config = {
            'DEFAULT': {'service_plugins': 'ovn-router'},
            'ml2': {
                'mechanism_drivers': 'ovn',
                'type_drivers': 'geneve,vlan,local',
                'extension_drivers': 'port_security',
            },
            'ml2_type_geneve': {'vni_ranges': '1:9', 'max_header_size': 38},
            'ovn': options,
        }
        self.cli = self.configured()
        self._fill_neutron()
        self.nb(_HEALTHY)
        self.nb(_GROUPS)
        self.tools.add_chassis('gw-1')

    def configured(self, **sections):
        merged = {
            name: {**self.config.get(name, {}), **sections.get(name, {})}
            for name in {*self.config, *sections}
        }
        return cli.InProcess(self.cloud, merged)

    def nb(self, script):
        """One transaction. A line is a command, unless it is indented."""
        lines = script.strip().replace('\n ', ' ').splitlines()
        words = shlex.split(' -- '.join(lines).format(**WORDS))
        self.tools.nb(*map(_labelled, words))

    def sql(self, statement):
        self.db.sql(statement.format(**WORDS))

    def findings(self):
        return [f for f in self.cli.findings() if f['check'].startswith('ovn')]

    def checks(self):
        return [found['check'] for found in self.findings()]

    def open(self):
        return Cloud(config.load(self.cli.argv()[1:]))

    def _fill_neutron(self):
        cloud, add, w = self.cloud, self.db.add, WORDS
        net, ext = (cloud.network(name, mtu=1500) for name in ('net', 'ext'))
        tunnel = {'network_type': 'geneve', 'segmentation_id': 1}
        add('networksegments', id=w['tunnel'], network_id=net, **tunnel)
        add('ml2_geneve_allocations', geneve_vni=1, allocated=1)
        sub = cloud.subnet('sub', net)
        public = cloud.subnet('extsub', ext, '172.20.0')
        add('externalnetworks', network_id=ext)
        vlan = {'physical_network': 'physnet0'}
        add(
            'networksegments',
            id=w['vlan'],
            network_id=ext,
            network_type='vlan',
            segmentation_id=200,
            **vlan,
        )
        add('ml2_vlan_allocations', vlan_id=200, allocated=1, **vlan)
        port = cloud.port('port', net, [(sub, '10.0.0.5')])
        add('portsecuritybindings', port_id=port, port_security_enabled=1)
        add('securitygroups', id=w['group'], stateful=1)
        add(
            'securitygrouprules',
            id=w['rule'],
            security_group_id=w['group'],
            direction='ingress',
            ethertype='IPv4',
            protocol='tcp',
        )
        add(
            'securitygroupportbindings',
            port_id=port,
            security_group_id=w['group'],
        )
        router = w['router']
        add(
            'routers',
            id=router,
            gw_port_id=w['outer'],
            admin_state_up=1,
            enable_snat=1,
        )
        add('router_extra_attributes', router_id=router)
        for name, network, address, role in (
            ('inner', net, (sub, '10.0.0.1'), 'interface'),
            ('outer', ext, (public, '172.20.0.2'), 'gateway'),
        ):
            owner = f'network:router_{role}'
            id = cloud.port(
                name, network, [address], device_owner=owner, device_id=router
            )
            add('routerports', router_id=router, port_id=id, port_type=owner)
        cloud.port(
            'fipport',
            ext,
            [(public, '172.20.0.5')],
            device_owner='network:floatingip',
            device_id=w['fip'],
        )
        add(
            'floatingips',
            id=w['fip'],
            floating_ip_address='172.20.0.5',
            floating_network_id=ext,
            floating_port_id=w['fipport'],
            fixed_port_id=port,
            fixed_ip_address='10.0.0.5',
            router_id=router,
        )


def _labelled(word):
    if not word.startswith('n:'):
        return word
    key, value = word[2:].split('=', 1)
    return f'external_ids:"neutron:{key}"={value}'


class _Databases(ovn.OvnCentral):
    def spawn(self, name, *argv):
        """Without northd, the tests see only what the product writes."""
        return None if name == 'northd' else super().spawn(name, *argv)
