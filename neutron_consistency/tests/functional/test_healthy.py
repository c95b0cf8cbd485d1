"""Healthy states, those that resemble faults above all, give no finding."""

import re

from neutron_consistency.checks.engine import registry
from neutron_consistency.compat import quotas
from neutron_consistency.tests.functional import base
from neutron_consistency.tests.functional import faults
from neutron_consistency.tests.functional import plants
from neutron_consistency.tests.servers import cli
from neutron_consistency.tests.servers import schema
from neutron_consistency.tests.servers.neutron import ip

SLAAC = {'ipv6_ra_mode': 'slaac', 'ipv6_address_mode': 'slaac'}
# The fault driver is not known to have agents.
NOT_APPLICABLE = {'host-stale-segment-mapping', 'host-stale-tunnel-endpoint'}
if quotas.default_driver() != quotas.TRACKING_DRIVER:
    NOT_APPLICABLE.add('quota-usage-drift')
# The releases on which each check of an upgrade applies.
UPGRADES = {
    'vlan-out-of-range': range(17),
    'duplicate-quota': range(18),
    'long-description': range(17, 18),
    'duplicate-segment': range(20),
    'port-forwardings': range(21),
    'duplicate-ndp-proxy': range(20, 21),
    'orphan-rows': range(22),
    'duplicate-ha-network': range(23),
    'trusted-bindings': range(25),
    'duplicate-segment-range': range(28),
}
NOT_APPLICABLE.update(
    f'upgrade-{name}'
    for name, releases in UPGRADES.items()
    if schema.RELEASE[0] not in releases
)


class HealthyCloudTest(base.ReconcilerTestCase):
    def assert_healthy(self):
        result = self.cli.run('check', '-v')
        self.assertEqual((0, ''), (result.code, result.out), result)
        # A check that did not run has found nothing, too.
        checks = registry.all_checks()
        # Octavia is asked only about a port that has its labels.
        asking = {n for n, c in checks.items() if set(c.asks) - {'octavia'}}
        of_ovn = {n for n in checks if n.startswith(('ovn-', 'metadata-'))}
        of_ovn.add('port-turns-virtual')
        for heading, expected in (
            ('Skipped', asking - of_ovn),
            ('Not applicable here:', NOT_APPLICABLE | of_ovn),
        ):
            lines = re.findall(rf'^{heading} ([^:]+):', result.err, re.M)
            names = {name for line in lines for name in line.split(', ')}
            self.assertEqual(expected, names)

    def port(self, network_id, **attributes):
        return self.cloud.create('port', network_id=network_id, **attributes)

    def router(self, subnet_id, external=None, **attributes):
        if external:
            attributes['external_gateway_info'] = {'network_id': external}
        router_id = self.cloud.create('router', **attributes)['id']
        path = f'routers/{router_id}/add_router_interface'
        return self.cloud.expect(200, 'PUT', path, {'subnet_id': subnet_id})

    def test_addresses(self):
        for _ in range(2):
            network_id, _ = self.cloud.network()
            self.port(network_id, **ip('10.0.0.100'))
        self.cloud.subnet(network_id, '2001:db8::/64', **SLAAC)
        self.cloud.bulk(network_id, {}, {'fixed_ips': []})
        self.port(faults.routed(self.cloud)[0])  # deferred
        self.assert_healthy()

    def test_an_ipv6_address_in_an_old_spelling(self):
        self.port(self.cloud.network('fd00::/64')[0], **ip('fd00::a'))
        self.db.sql("UPDATE ipallocations SET ip_address = 'fd00:0:0:0::000a'")
        self.assert_healthy()

    def test_prefix_delegation(self):
        network_id = self.cloud.create('network')['id']
        subnet = self.cloud.create(
            'subnet',
            network_id=network_id,
            ip_version=6,
            subnetpool_id='prefix_delegation',
            **SLAAC,
        )
        self.assertEqual('::/64', subnet['cidr'])
        self.port(network_id)
        if subnet['gateway_ip']:  # old releases give it none
            self.router(subnet['id'])
        self.assert_healthy()

    def test_routers_of_every_kind_and_floating_ips(self):
        external = plants.external_network(self.cloud)
        agent_id = plants.agent(self.cloud, plants.HOST, 'L3 agent')
        plants.agent_gateway_port(self.cloud, external, agent_id)
        for kind in ({'ha': True}, {'distributed': True}, {}):
            network_id, subnet_id = self.cloud.network()
            self.router(subnet_id, external, **kind)
        for port_id in (None, self.port(network_id)['id']):
            self.cloud.create(
                'floatingip', floating_network_id=external, port_id=port_id
            )
        self.assertLessEqual(
            {
                'network:ha_router_replicated_interface',
                'network:router_centralized_snat',
                'network:router_ha_interface',
                'network:router_interface_distributed',
            },
            set(self.db.column('SELECT device_owner FROM ports')),
        )
        self.assert_healthy()

    def test_a_distributed_binding_and_its_levels(self):
        network_id, subnet_id = self.cloud.network()
        port_id = self.router(subnet_id, distributed=True)['port_id']
        self.db.insert(
            'ml2_distributed_port_bindings',
            port_id=port_id,
            host=plants.HOST,
            vif_type='ovs',
            status='ACTIVE',
        )
        port = {'id': port_id, 'network_id': network_id}
        plants.level(self.cloud, port, plants.HOST)
        self.assert_healthy()

    def test_ports_whose_owner_is_unknown_or_not_there_yet(self):
        network_id = self.cloud.create('network')['id']
        for owner, device_id in (
            ('network:dhcp', f'ovnmeta-{network_id}'),
            ('network:distributed', f'ovnmeta-{network_id}'),
            ('network:floatingip', 'PENDING'),
            ('network:router_interface', ''),
            ('network:vpn_router_gateway', plants.new_id()),
            ('Octavia', plants.new_id()),
            ('', ''),
        ):
            self.port(network_id, device_owner=owner, device_id=device_id)
        plants.nameless_metadata_port(self.cloud, network_id)
        self.assert_healthy()

    def test_a_router_port_whose_device_id_is_wrong(self):
        self.router(self.cloud.network()[1])
        self.db.sql('UPDATE ports SET device_id = %s', plants.new_id())
        # Its router still has it, so it is not port-missing-router's.
        checks = [finding['check'] for finding in self.cli.findings()]
        self.assertEqual(['router-port-mismatch'], checks)

    def test_an_l3_plugin_that_keeps_no_rows(self):
        plants.port_missing_router(self.cloud)
        plants.port_missing_floatingip(self.cloud)
        config = {'DEFAULT': {'service_plugins': 'vendor_l3,consistency'}}
        result = cli.InProcess(self.cloud, config).run('check', '-v')
        self.assert_error(0, 'has neither router nor ovn-router', result)

    def test_trunks(self):
        parent, child = (self.port(self.cloud.network()[0]) for _ in range(2))
        subport = {
            'port_id': child['id'],
            'segmentation_type': 'vlan',
            'segmentation_id': 7,
        }
        self.cloud.create('trunk', port_id=parent['id'], sub_ports=[subport])
        self.assert_healthy()

    def test_provider_ids_inside_and_outside_the_ranges(self):
        for provider in (
            ('vlan', 'physnet0', 3000),
            ('vlan', 'physnet0', 200),
            ('vxlan', None, 90000),
            ('geneve', None, 90000),
            ('gre', None, 5),
            ('flat', 'physnet0'),
        ):
            plants.provider_network(self.cloud, *provider)
        self.assert_healthy()

    def test_dhcp_ports_that_wait_or_need_no_address(self):
        network_id, subnet_id = self.cloud.network()
        plants.reserved_port(self.cloud, network_id, subnet_id)
        self.assert_healthy()  # no agent yet
        plants.agents_port(self.cloud, network_id, None, 'gateway-ips')
        plants.agent(self.cloud, 'gateway-ips', serves=network_id)
        plants.agent(self.cloud, 'dead', alive=False, serves=network_id)
        self.assert_healthy()

    def test_dhcp_agents_with_nothing_to_serve(self):
        no_dhcp, _ = self.cloud.network(enable_dhcp=False)
        down, _ = self.cloud.network()
        self.cloud.update('network', down, admin_state_up=False)
        routed = faults.routed(self.cloud)[0]  # on another host's segment
        for number, network_id in enumerate((no_dhcp, down, routed)):
            plants.agent(self.cloud, f'net{number}', serves=network_id)
        self.assert_healthy()

    def test_a_reserved_port_that_waits_for_its_own_segments_agent(self):
        network_id, segment_id, subnet_id = faults.routed(self.cloud)
        (other,) = self.db.column(
            'SELECT id FROM networksegments WHERE id != %s', segment_id
        )
        waiting = self.cloud.subnet(
            network_id, '10.0.5.0/24', segment_id=other
        )
        plants.reserved_port(self.cloud, network_id, waiting)
        host = faults.DHCP_HOST
        plants.agents_port(self.cloud, network_id, subnet_id, host, '-204')
        plants.agent(self.cloud, host, serves=network_id)
        self.assert_healthy()
