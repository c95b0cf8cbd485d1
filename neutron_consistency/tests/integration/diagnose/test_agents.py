"""Each step breaks in a real Neutron, and each printed fix mends it."""

import testtools

from neutron_consistency.tests.integration.diagnose import agent_cloud
from neutron_consistency.tests.integration.diagnose import base
from neutron_consistency.tests.integration.diagnose import test_traces
from neutron_consistency.tests.integration.diagnose.agent_cloud import COMPUTE
from neutron_consistency.tests.integration.diagnose.base import OUTSIDE
from neutron_consistency.tests.integration.diagnose.base import SSH
from neutron_consistency.tests.integration.diagnose.base import runs
from neutron_consistency.tests.servers import neutron

FIRST, SECOND = agent_cloud.NETWORK_NODES
OTHER = 'b' * 32


class CoverageTest(testtools.TestCase):
    # Importing it declares the commands that its cases run.
    module_with_more_cases = test_traces

    def test_a_case_runs_each_command_that_can_be_printed(self):
        self.assertEqual(base.PRINTABLE, base.COVERED)


class AgentTestCase(base.TestCase):
    def setUp(self):
        super().setUp()
        self.site = agent_cloud.started()
        self.cloud, self.sql = self.site.cloud, self.site.cloud.db.sql
        self.addCleanup(self.site.revive)


class FloatingIpTest(AgentTestCase):
    @runs(
        'floating ip unset --port',
        'floating ip set --port',
        'floating ip create',
    )
    def test_the_association(self):
        t = self.site.tenant()
        found = self.assert_works(*t.target, *SSH)
        self.assertEqual(
            {
                'floating-ip': t.floating_ip,
                'router': t.router,
                'interface': t.subnet,
                'port': t.port,
                'dhcp': t.subnet,
                'security-groups': t.port,
            },
            {name: step['resource_id'] for name, step in found.items()},
        )
        self.assertEqual(found, self.diagnose('port', t.port, *SSH))

        # New releases refuse to change the port.
        self.sql(
            'UPDATE floatingips SET fixed_ip_address = %s WHERE id = %s',
            f'{t.prefix}.255',
            t.floating_ip,
        )
        step = self.assert_broken('floating-ip', 'no longer has', *t.target)
        self.assertIn('(floatingip-unreachable)', step['detail'])
        self.assert_cured('floating-ip', 'no longer has', *t.target, *SSH)

        self.cloud.update('floatingip', t.floating_ip, port_id=None)
        self.assert_no_fix('floating-ip', 'not associated', *t.target)
        self.assertEqual('unknown', self.diagnose(*t.target)['port']['state'])
        self.assert_works('port', t.port)
        self.assert_cured('floating-ip', 'SNAT', 'port', t.port, *SSH)

    @runs('security group rule create')
    def test_port_forwardings(self):
        t = self.site.tenant()
        self.cloud.update('floatingip', t.floating_ip, port_id=None)
        other = self.site.server(t.network, security_groups=[t.group])['id']
        for outer, port_id, inner in (2222, t.port, 22), (8080, other, 80):
            (fixed,) = self.cloud.show('port', port_id)['fixed_ips']
            values = {
                'protocol': 'tcp',
                'project_id': neutron.PROJECT,
                'external_port': outer,
                'internal_port': inner,
                'internal_port_id': port_id,
                'internal_ip_address': fixed['ip_address'],
            }
            path = f'floatingips/{t.floating_ip}/port_forwardings'
            self.cloud.expect(201, 'POST', path, {'port_forwarding': values})

        def to(port):
            return *t.target, *SSH, f'--port={port}'

        found = self.assert_works(*to(2222))
        self.assertEqual(t.port, found['port']['resource_id'])
        self.assertEqual(found, self.diagnose('port', t.port, *SSH))
        self.assert_no_fix('floating-ip', 'only for tcp 2222', *to(22))
        self.assert_unknown('floating-ip', 'tcp 8080 to', *t.target)
        unpublished = 'port', t.port, *SSH, '--port=25'
        self.assert_no_fix('floating-ip', 'other port forw', *unpublished)
        # With the group to itself, the other port gets the rule there.
        self.cloud.update('port', t.port, security_groups=[])
        self.assert_cured('security-groups', 'tcp port 80 from', *to(8080))


class RouterTest(AgentTestCase):
    @runs(
        'router set --enable',
        'router set --external-gateway',
        'port set --enable',
        'network agent add router --l3',
    )
    def test_the_router_and_its_gateway(self):
        t = self.site.tenant()
        self.cloud.update('router', t.router, admin_state_up=False)
        self.assert_cured('router', 'is disabled', *t.target, *SSH)

        (gateway,) = self.cloud.db.column(
            'SELECT gw_port_id FROM routers WHERE id = %s', t.router
        )
        self.cloud.update('port', gateway, admin_state_up=False)
        self.assert_cured('router', f'{gateway} is disabled', *t.target)

        self.sql(
            'UPDATE routers SET gw_port_id = NULL WHERE id = %s', t.router
        )
        self.sql('DELETE FROM ports WHERE id = %s', gateway)
        self.assert_cured('router', 'has no gateway on', *t.target, *SSH)

        self.site.kill(agent_cloud.L3, FIRST)
        self.assert_unknown('router', f'{FIRST} is dead since 2020', *t.target)
        self.site.host(t.router)
        found = self.assert_cured('router', 'No L3 agent', *t.target)
        self.assertIn(f'on {SECOND} hosts it', found['router']['detail'])

    def test_an_agent_may_learn_its_ipv6_route(self):
        t = self.site.tenant()
        six = self.cloud.subnet(t.network, 'fd00:30::/64', enable_dhcp=False)
        self.site.attach(t.router, subnet_id=six)
        port = self.site.server(t.network, **_OPEN)['id']
        asked = 'port', port, '--from=2001:db8::1'
        self.assert_unknown('router', 'by advertisement', *asked)

    def test_one_ha_instance_is_active(self):
        t = self.site.tenant(ha=True)

        def activate(*hosts):
            for host in agent_cloud.NETWORK_NODES:
                self.sql(
                    'UPDATE ha_router_agent_port_bindings SET state = %s '
                    'WHERE router_id = %s AND l3_agent_id = %s',
                    'active' if host in hosts else 'standby',
                    t.router,
                    self.site.agents[agent_cloud.L3, host],
                )

        activate()
        self.assert_no_fix('router', 'None of its HA instances', *t.target)
        activate(FIRST, SECOND)
        self.assert_no_fix('router', '2 of its HA instances', *t.target)
        self.site.kill(agent_cloud.L3, FIRST)
        self.assertIn(SECOND, self.assert_works(*t.target)['router']['detail'])

    def test_a_distributed_floating_ip_needs_only_its_own_host(self):
        t = self.site.tenant(distributed=True)
        self.site.kill(agent_cloud.L3, FIRST)
        self.assert_works(*t.target, *SSH)
        self.site.kill(agent_cloud.L3, COMPUTE)
        self.assert_unknown('router', f'{COMPUTE} is dead', *t.target, *SSH)


class InterfaceTest(AgentTestCase):
    @runs('router add subnet')
    def test_a_subnet_that_is_not_attached(self):
        t = self.site.tenant()
        self.sql('DELETE FROM routerports WHERE port_id = %s', t.interface)
        step = self.assert_broken('interface', 'port-mismatch', *t.target)
        self.assertIn('--action=restore', step['command'])
        self.assert_cured('interface', 'not attached', *t.target, *SSH)

        self.sql('DELETE FROM routerports WHERE port_id = %s', t.interface)
        self.cloud.update('port', t.interface, device_owner='', device_id='')
        self.assert_no_fix('interface', 'not attached', *t.target)
        self.assertEqual(204, self.cloud.delete('port', t.interface))
        self.assert_cured('interface', 'not attached', *t.target, *SSH)

    def test_a_port_needs_a_router_only_for_another_subnet(self):
        network_id, _, prefix = self.site.network()
        port = 'port', self.site.server(network_id, **_OPEN)['id']
        self.assertNotIn('router', self.assert_works(*port))
        self.assert_works(*port, f'--from={prefix}.77')
        self.assert_broken('interface', 'not attached', *port, *SSH)
        self.assert_no_fix('port', 'no IPv6 address', *port, '--from=fd00::1')

        network_id, *_ = self.site.network(self.site.provider_network())
        port = 'port', self.site.server(network_id, **_OPEN)['id']
        self.assert_unknown('interface', "no router of Neutron's", *port, *SSH)

    @runs('subnet set --gateway', 'subnet set --host-route')
    def test_the_guest_replies_to_another_address(self):
        t = self.site.tenant()
        for last, fix in (250, '--gateway'), (99, '--host-route'):
            network_id, subnet_id, prefix = self.site.network()
            pool = {'start': f'{prefix}.2', 'end': f'{prefix}.200'}
            self.cloud.update('subnet', subnet_id, allocation_pools=[pool])
            own = neutron.ip(f'{prefix}.{last}')
            leg = self.cloud.create('port', network_id=network_id, **own)
            self.site.attach(t.router, port_id=leg['id'])
            port = self.site.server(network_id, **_OPEN)['id']
            asked = 'port', port, f'--from={t.prefix}.77'
            step = self.assert_broken('interface', 'gateway is', *asked)
            self.assertIn(fix, step['command'])
            self.assert_cured('interface', f'gateway is {prefix}.1,', *asked)

    def test_a_gateway_that_a_server_may_answer_for_is_not_changed(self):
        t = self.site.tenant()
        network_id, subnet_id, prefix = self.site.network()
        pool = {'start': f'{prefix}.2', 'end': f'{prefix}.200'}
        self.cloud.update('subnet', subnet_id, allocation_pools=[pool])
        own = neutron.ip(f'{prefix}.250')
        leg = self.cloud.create('port', network_id=network_id, **own)
        self.site.attach(t.router, port_id=leg['id'])
        pairs = [{'ip_address': '0.0.0.0/0'}]
        self.site.server(network_id, allowed_address_pairs=pairs)
        port = self.site.server(network_id, **_OPEN)['id']
        asked = 'port', port, f'--from={t.prefix}.77'
        self.assert_unknown('interface', 'may pass them on', *asked)
        step = self.diagnose(*asked)['interface']
        self.assertNotIn('--gateway', step['command'])

    @runs('router add route --route')
    def test_a_route_takes_the_reply_elsewhere(self):
        t = self.site.tenant()
        route = {'destination': '198.51.0.0/16', 'nexthop': f'{t.prefix}.9'}
        self.cloud.update('router', t.router, routes=[route])
        self.assert_works(*t.target, '--from=203.0.113.1')
        self.assert_cured('interface', '198.51.0.0/16 via', *t.target, *SSH)
        self.assertIn(route, self.cloud.show('router', t.router)['routes'])


_OPEN = {'port_security_enabled': False}


class PortTest(AgentTestCase):
    @runs(
        'port set --enable',
        'network set --enable',
        'port unset --host',
        'port set --host',
    )
    def test_the_port_and_its_host(self):
        t = self.site.tenant()
        self.cloud.update('port', t.port, admin_state_up=False)
        self.assert_cured('port', f'{t.port} is disabled', *t.target)
        self.cloud.update('network', t.network, admin_state_up=False)
        self.assert_cured('port', f'{t.network} is disabled', *t.target)

        self.site.kill(agent_cloud.L2, COMPUTE)
        self.assert_unknown('port', f'{COMPUTE} is dead', *t.target)
        self.site.kill_host(COMPUTE)
        self.assert_no_fix('port', f'{COMPUTE} is dead', *t.target)
        self.cloud.update('port', t.port, **{'binding:host_id': ''})
        self.assert_no_fix('port', 'is unbound', *t.target)
        self.cloud.update('port', t.port, **{'binding:host_id': COMPUTE})
        self.assert_no_fix('port', 'could not be bound', *t.target)
        self.site.revive()
        step = self.assert_broken('port', 'could not be bound', *t.target)
        self.site.run(step['command'])
        self.assert_unknown('port', 'status is DOWN', *t.target)
        self.site.plug(t.port)
        self.assert_works(*t.target)

    def test_a_host_that_lacks_the_physical_network(self):
        network_id, *_ = self.site.network(
            self.site.provider_network('physnet1')
        )
        port = 'port', self.site.server(network_id)['id']
        self.assert_no_fix('port', 'lacks physical network physnet1', *port)

    def test_a_virtual_address_is_not_broken_and_stays_disabled(self):
        network_id, _, prefix = self.site.network()
        address = f'{prefix}.199'
        virtual = self.cloud.create(
            'port',
            network_id=network_id,
            admin_state_up=False,
            **neutron.ip(address),
        )
        user = self.site.server(
            network_id, allowed_address_pairs=[{'ip_address': address}]
        )
        self.assert_unknown('port', user['id'], 'port', virtual['id'])
        # As OVN's driver does on Neutron 18, once a host has the address.
        self.sql(
            'UPDATE ml2_port_bindings SET host = %s WHERE port_id = %s',
            COMPUTE,
            virtual['id'],
        )
        self.assert_unknown('port', user['id'], 'port', virtual['id'])

    def test_a_subport_is_where_its_parent_is(self):
        parent = self.cloud.create('port', network_id=self.site.network()[0])
        parent = parent['id']
        network_id, *_ = self.site.network()
        sub = self.cloud.create('port', network_id=network_id)['id']
        tag = {'segmentation_type': 'vlan', 'segmentation_id': 7}
        self.cloud.create(
            'trunk', port_id=parent, sub_ports=[{'port_id': sub, **tag}]
        )
        self.cloud.update('port', parent, **{'binding:host_id': COMPUTE})
        self.site.plug(sub)
        self.assertIn(parent, self.assert_works('port', sub)['port']['detail'])
        self.site.kill_host(COMPUTE)
        self.assert_no_fix('port', f'{COMPUTE} is dead', 'port', sub)


class DhcpTest(AgentTestCase):
    @runs('network agent add network --dhcp')
    def test_nothing_serves_the_subnet(self):
        t = self.site.tenant()
        self.site.kill(agent_cloud.DHCP, FIRST)
        self.assert_unknown('dhcp', f'{FIRST} is dead', *t.target)
        self.sql(
            'DELETE FROM networkdhcpagentbindings WHERE network_id = %s',
            t.network,
        )
        self.assert_cured('dhcp', 'none has its network', *t.target)
        self.site.kill(agent_cloud.METADATA, FIRST)
        self.assert_unknown('dhcp', 'force_metadata', *t.target)
        self.site.kill(agent_cloud.METADATA, SECOND)
        self.assert_no_fix('dhcp', 'Nothing serves metadata', *t.target)
        self.site.revive()
        self.sql(
            "DELETE FROM ports WHERE device_owner = 'network:dhcp' "
            'AND network_id = %s',
            t.network,
        )
        self.assert_no_fix('dhcp', '(dhcp-missing-port)', *t.target)
        self.cloud.update('subnet', t.subnet, enable_dhcp=False)
        self.assert_unknown('dhcp', 'has no DHCP', *t.target)


class GroupTest(AgentTestCase):
    @runs('security group rule create')
    def test_the_rule_is_for_one_source_and_in_the_smallest_group(self):
        t = self.site.tenant()
        large = self.site.group()
        self.site.server(t.network, security_groups=[large])
        self.cloud.update('port', t.port, security_groups=[large, t.group])
        self.site.plug(t.port)
        listed = self.assert_works(*t.target)['security-groups']['detail']
        self.assertIn(f'{t.group} lets in: tcp 22 from 0.0.0.0/0.', listed)

        ping = *t.target, '--protocol=icmp'
        found = self.assert_cured(
            'security-groups', 'No rule', *ping, f'--from={OUTSIDE}'
        )
        self.assertIn(t.group, found['security-groups']['detail'])
        self.assert_broken('security-groups', '', *ping, '--from=192.0.2.1')
        self.assert_unknown('security-groups', 'Only some sources', *ping)
        path = f'security-group-rules?security_group_id={t.group}'
        rules = self.cloud.expect(200, 'GET', path)['security_group_rules']
        self.assertEqual({neutron.PROJECT}, {r['project_id'] for r in rules})

    def test_bare_metal_is_not_judged_by_its_groups(self):
        t = self.site.tenant()
        self.sql(
            "UPDATE ml2_port_bindings SET vnic_type = 'baremetal' "
            'WHERE port_id = %s',
            t.port,
        )
        ping = *t.target, '--protocol=icmp'
        self.assert_unknown('security-groups', 'bare metal', *ping)

    @runs(
        'security group create',
        'security group rule create',
        'port set --security-group',
    )
    def test_the_default_group_lets_in_only_its_members(self):
        t = self.site.tenant()
        port, member = (self.site.server(t.network) for _ in range(2))
        self.cloud.update('floatingip', t.floating_ip, port_id=port['id'])
        source = member['fixed_ips'][0]['ip_address']
        self.assert_works('port', port['id'], *SSH, f'--from={source}')
        self.assert_no_fix('security-groups', 'from outside', *t.target)

        # With agents, a member's allowed address pairs count too.
        paired = 'port', port['id'], f'--from={t.prefix}.199'
        self.assert_broken('security-groups', 'No rule', *paired)
        pairs = [{'ip_address': f'{t.prefix}.192/28'}]
        self.cloud.update('port', member['id'], allowed_address_pairs=pairs)
        self.assert_works(*paired)

        asked = *t.target, '--protocol=udp', '--port=53'
        step = self.assert_broken('security-groups', 'every address', *asked)
        self.site.run(step['command'])
        self.site.plug(port['id'])
        self.assert_works(*asked)
        neighbours = 'port', member['id'], *asked[2:], f'--from={t.prefix}.77'
        self.assert_broken('security-groups', 'No rule', *neighbours)

    @runs(
        'security group create',
        'security group rule create',
        'port set --security-group',
    )
    def test_a_shared_group_is_not_opened(self):
        t = self.site.tenant()
        shared = self.site.group(project_id=OTHER)
        self.cloud.update('port', t.port, security_groups=[shared])
        self.site.plug(t.port)
        step = self.assert_broken(
            'security-groups', 'No rule', *t.target, *SSH
        )
        self.assertNotIn(shared, step['command'])
        self.site.run(step['command'])
        self.site.plug(t.port)
        self.assert_works(*t.target, *SSH)
        groups = self.cloud.show('port', t.port)['security_groups']
        self.assertEqual((2, True), (len(groups), shared in groups))
