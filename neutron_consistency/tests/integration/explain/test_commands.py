"""Each command unblocks its delete, and changes nothing else."""

import re

import testtools

from neutron_consistency.common import commands
from neutron_consistency.tests.functional import plants
from neutron_consistency.tests.integration.diagnose import base as diagnose
from neutron_consistency.tests.integration.diagnose import test_agents
from neutron_consistency.tests.integration.explain import cases
from neutron_consistency.tests.integration.explain import test_advice
from neutron_consistency.tests.integration.explain import test_ovn
from neutron_consistency.tests.integration.explain import test_services
from neutron_consistency.tests.integration.explain.cases import OTHER
from neutron_consistency.tests.integration.explain.cases import runs
from neutron_consistency.tests.servers import neutron

GATEWAY = 'network:router_gateway'
ASSOCIATION = {'port_id', 'fixed_ip_address', 'router_id'}
STATEFUL = {
    'ipv6_ra_mode': 'dhcpv6-stateful',
    'ipv6_address_mode': 'dhcpv6-stateful',
}


class CoverageTest(testtools.TestCase):
    modules_with_more_cases = (
        test_advice,
        test_agents,
        test_ovn,
        test_services,
    )

    def test_a_case_runs_each_command_that_can_be_printed(self):
        self.assertEqual(cases.PRINTABLE, cases.COVERED | diagnose.COVERED)


class PortTest(cases.TestCase):
    @runs('port delete', 'network delete')
    def test_a_bound_port_is_in_use_whoever_owns_it(self):
        network_id, _ = self.cloud.network()
        self.port(self.cloud.network()[0])
        host = plants.HOST
        ports = [
            self.port(network_id, host=host, device_owner=f'network:{owner}')
            for owner in ('vpn_router_gateway', 'f5lbaasv2')
        ]
        ironic = {'binding:vnic_type': 'baremetal', 'host': 'node'}
        ports += [
            self.port(network_id, device_owner='baremetal:none', **ironic)
        ]
        self.assertEqual('DOWN', self.cloud.show('port', ports[2])['status'])
        self.unblock('network', network_id, '!!!.', ports)

    @runs('port delete', 'subnet delete', 'network segment delete')
    def test_a_segment(self):
        network_id, segment_id = self.cloud.two_segments()
        subnet_id = self.cloud.subnet(
            network_id, '10.0.0.0/24', segment_id=segment_id
        )
        port = self.port(network_id, subnet_id)
        provider = ('network_type', 'physical_network', 'segmentation_id')
        changed = {
            network_id: {'segments', *(f'provider:{p}' for p in provider)}
        }
        self.unblock('segment', segment_id, '...', [port, subnet_id], changed)

    @runs('port unset', 'subnet delete')
    def test_a_subnet_takes_only_its_address_from_nics_and_trunks(self):
        network_id, subnet_id = self.cloud.network()
        ipv6 = self.cloud.subnet(network_id, 'fd00::/64', **STATEFUL)
        nic = self.nic(network_id, subnet_id, ipv6)
        parent, subport = (self.port(network_id, subnet_id) for _ in 'ab')
        self.trunk(parent, subport)
        server = {'device_owner': 'compute:nova', 'device_id': plants.new_id()}
        self.cloud.update(
            'port', parent, **server, **{'binding:host_id': plants.HOST}
        )
        changed = dict.fromkeys([nic, parent, subport], {'fixed_ips'})
        self.unblock('subnet', subnet_id, '!!!.', changed=changed)
        self.assertIn('fd00::', self.address(nic))

    @runs('subnet delete')
    def test_a_delete_that_takes_a_servers_slaac_address_is_marked(self):
        slaac = dict.fromkeys(STATEFUL, 'slaac')
        network_id, subnet_id = self.cloud.network('fd00::/64', **slaac)
        changed = {self.nic(network_id): {'fixed_ips'}}
        self.unblock('subnet', subnet_id, '!', (), changed, is_blocked=False)

    @runs(
        'port unset --host',
        'network trunk set --enable',
        'network trunk delete',
        'port delete',
    )
    def test_the_parent_of_a_bound_and_disabled_trunk(self):
        network_id, _ = self.cloud.network()
        parent = self.port(network_id)
        trunk = self.trunk(parent)
        self.cloud.update('port', parent, **{'binding:host_id': plants.HOST})
        self.assert_refused('trunk', trunk)
        self.cloud.update('trunk', trunk, admin_state_up=False)
        self.unblock('port', parent, '!.!!', [trunk])

    @runs('network trunk unset --subport', 'port delete')
    def test_a_subport(self):
        network_id, _ = self.cloud.network()
        parent, subport, other = (self.port(network_id) for _ in 'abc')
        trunk = self.trunk(parent, subport, other)
        self.unblock('port', subport, '!!', changed={trunk: {'sub_ports'}})

    @runs('port set --device-owner=', 'port delete')
    def test_a_port_that_only_names_a_router(self):
        port = self.port(self.cloud.network()[0])
        self.cloud.db.sql(
            'UPDATE ports SET device_owner = %s, device_id = %s',
            *('network:router_interface', *self.router(None)),
        )
        self.unblock('port', port, '!!')

    @cases.since(20)
    @runs('local ip association delete', 'local ip delete', 'port delete')
    def test_the_port_of_a_local_ip(self):
        network_id, _ = self.cloud.network()
        port, user = self.port(network_id), self.port(network_id)
        local_ip = self.post('local-ips', 'local_ip', local_port_id=port)
        path = f'local_ips/{local_ip}/port_associations'
        body = {'fixed_port_id': user, 'project_id': neutron.PROJECT}
        self.cloud.expect(201, 'POST', path, {'port_association': body})
        self.unblock('port', port, '!..', [local_ip])

    @runs('port unset --security-group', 'security group delete')
    def test_a_group_that_another_groups_rule_names(self):
        network_id, _ = self.cloud.network()
        web, db = (
            self.post('security-groups', 'security_group') for _ in 'ab'
        )
        rule = self.post(
            'security-group-rules',
            'security_group_rule',
            security_group_id=db,
            remote_group_id=web,
            direction='ingress',
        )
        nic = self.nic(network_id, security_groups=[web])
        self.assertNotIn('IN USE', self.lines('security-group', web)[-1])
        self.nic(network_id, security_groups=[db])
        changed = {nic: {'security_groups'}}
        self.unblock('security-group', web, '!!', [rule], changed)
        self.assertRegex(self.said, f'rule {rule}\n.*IN USE')


class RouterTest(cases.TestCase):
    def setUp(self):
        super().setUp()
        self.public, _ = self.external()
        self.network_id, self.subnet_id = self.cloud.network()

    def floating_ip(self, **attributes):
        attributes['floating_network_id'] = self.public
        return self.post('floatingips', 'floatingip', **attributes)

    @runs(
        'floating ip unset --port',
        'floating ip port forwarding delete',
        'router remove route',
        'router remove port',
        'router delete',
    )
    def test_a_router_with_all_that_relies_on_it(self):
        router, interface = self.router(self.public, self.subnet_id)
        nic, other = self.nic(self.network_id), self.nic(self.network_id)
        direct, forwarder = self.floating_ip(port_id=nic), self.floating_ip()
        self.post(
            f'floatingips/{forwarder}/port_forwardings',
            'port_forwarding',
            protocol='tcp',
            external_port=22,
            internal_port=22,
            internal_port_id=other,
            internal_ip_address=self.address(other),
        )
        route = {'destination': '172.16.0.0/24', 'nexthop': '10.0.0.99'}
        self.cloud.update('router', router, routes=[route])
        self.unblock(
            'router',
            router,
            '!!!!.',
            [interface, *self.ports_of(router, GATEWAY)],
            {
                direct: ASSOCIATION,
                forwarder: {'router_id', 'port_forwardings'},
            },
        )

    @runs(
        'floating ip delete',
        'router unset --external-gateway',
        'network delete',
    )
    def test_an_external_network(self):
        router, _ = self.router(self.public, self.subnet_id)
        ips = [
            self.floating_ip(port_id=self.nic(self.network_id)),
            self.floating_ip(),
        ]
        gone = [*ips, *(port['id'] for port in self.cloud.ports(self.public))]
        changed = {router: {'external_gateway_info'}}
        self.unblock('network', self.public, '!!.', gone, changed)

    @runs('router remove subnet', 'subnet delete')
    def test_one_subnet_of_an_interface(self):
        subnets = [
            self.cloud.subnet(self.network_id, f'fd00:{n}::/64', **STATEFUL)
            for n in (1, 2)
        ]
        _, interface, _ = self.router(None, *subnets)
        self.unblock(
            'subnet', subnets[0], '..', (), {interface: {'fixed_ips'}}
        )

    @cases.since(20)
    @runs(
        'router ndp proxy create --name= --port',
        'router ndp proxy delete',
        'router remove port',
    )
    def test_an_ndp_proxy(self):
        # Neutron asks for one address scope on both sides of the router.
        scope = self.post('address-scopes', 'address_scope', ip_version=6)
        pool = self.cloud.create(
            'subnetpool',
            name='pool',
            prefixes=['2001:db8::/32'],
            address_scope_id=scope,
        )
        options = {'subnetpool_id': pool['id'], **STATEFUL}
        self.cloud.subnet(self.public, '2001:db8:1::/64', **options)
        ipv6 = self.cloud.subnet(self.network_id, '2001:db8:2::/64', **options)
        router, interface = self.router(self.public, ipv6)
        self.cloud.update('router', router, enable_ndp_proxy=True)
        nic = self.nic(self.network_id, ipv6)
        create = commands.CREATE_NDP_PROXY(nic, self.address(nic), router)
        self.site.run(str(create))
        (proxy,) = self.cloud.db.column('SELECT id FROM ndp_proxies')
        self.unblock('port', interface, '!!', [proxy])


class ProjectTest(cases.TestCase):
    """The other project owns things that ours uses."""

    def others(self, path, kind, **attributes):
        return self.post(path, kind, project_id=OTHER, **attributes)

    @runs(
        'network set --no-qos-policy',
        'port unset --qos-policy',
        'floating ip unset --qos-policy',
        'router unset --qos-policy',
        'network qos policy delete',
    )
    def test_a_qos_policy(self):
        policy = self.others('qos/policies', 'policy', shared=True)
        qos = {'qos_policy_id': policy}
        public, _ = self.external()
        network_id = self.cloud.create('network', **qos)['id']
        port = self.port(self.cloud.network()[0], **qos)
        ip = self.post(
            'floatingips', 'floatingip', floating_network_id=public, **qos
        )
        (router,) = self.router(public, external_gateway_info=qos)
        changed = dict.fromkeys([network_id, port, ip], {'qos_policy_id'})
        changed[router] = {'external_gateway_info'}
        self.unblock('project', OTHER, '!!!!!', [policy], changed)
        self.assertTrue(self.ports_of(router, GATEWAY))

    @runs(
        'subnet pool set --no-address-scope',
        'address scope delete',
        'subnet pool delete',
        'network meter delete',
        commands.DELETE_QUOTA.program,
    )
    def test_a_scope_a_pool_a_meter_and_quotas(self):
        scope = self.others(
            'address-scopes', 'address_scope', ip_version=4, shared=True
        )
        ours = self.post(
            'subnetpools',
            'subnetpool',
            name='pool',
            prefixes=['10.0.0.0/8'],
            address_scope_id=scope,
        )
        pool = self.others(
            'subnetpools', 'subnetpool', name='pool', prefixes=['10.0.0.0/8']
        )
        meter = self.others('metering/metering-labels', 'metering_label')
        for id in (OTHER, neutron.PROJECT):
            self.cloud.expect(
                200, 'PUT', f'quotas/{id}', {'quota': {'port': 9}}
            )
        changed = {ours: {'address_scope_id'}}
        self.unblock('project', OTHER, '.!!..', [scope, pool, meter], changed)
        left = self.cloud.db.column('SELECT project_id FROM quotas')
        self.assertEqual([neutron.PROJECT], left)

    @cases.since(18)
    @runs('security group rule delete', 'address group delete')
    def test_an_address_group(self):
        group = self.others(
            'address-groups', 'address_group', addresses=['10.0.0.0/8']
        )
        rule = self.post(
            'security-group-rules',
            'security_group_rule',
            security_group_id=self.post('security-groups', 'security_group'),
            remote_address_group_id=group,
            direction='ingress',
        )
        self.unblock('project', OTHER, '!!', [rule, group])


class HostTest(cases.TestCase):
    @runs(
        'network agent remove network --dhcp',
        'network agent remove router --l3',
        'network agent add network --dhcp',
        'network agent add router --l3',
        'network agent delete',
    )
    def test_its_routers_and_networks_move_to_other_agents(self):
        network_id, _ = self.cloud.network()
        (router,) = self.router(None)
        dhcp = plants.agent(self.cloud, 'old', serves=network_id)
        l3 = plants.agent(self.cloud, 'old', 'L3 agent')
        self.cloud.db.insert(
            'routerl3agentbindings', router_id=router, l3_agent_id=l3
        )
        new = {
            '--dhcp': plants.agent(self.cloud, 'new'),
            '--l3': plants.agent(self.cloud, 'new', 'L3 agent'),
        }
        self.unblock('host', 'old', '!!!!', [dhcp, l3])
        for line, option in re.findall(
            r'(openstack .* (\S+) AGENT .*)', self.said
        ):
            self.site.run(line.replace('AGENT', new[option]))
        served = self.cloud.db.column(
            'SELECT dhcp_agent_id FROM networkdhcpagentbindings '
            'UNION SELECT l3_agent_id FROM routerl3agentbindings'
        )
        self.assertEqual(set(new.values()), set(served))

    @runs()
    def test_each_host_gets_the_repair_of_its_own_binding(self):
        port = plants.server_port(self.cloud)
        hosts = ['node-any-b', 'node-any-c', 'node-any-d']
        for host in hosts:
            plants.bind(self.cloud, port, host)
        plants.level(self.cloud, port, 'elsewhere')
        for host in list(hosts):
            (line,) = self.lines('host', host)
            self.site.run(line)
            hosts.remove(host)
            left = self.cloud.db.column('SELECT host FROM ml2_port_bindings')
            self.assertEqual([plants.HOST, *hosts], sorted(left))
        levels = self.cloud.db.column(
            'SELECT host FROM ml2_port_binding_levels'
        )
        self.assertIn('elsewhere', levels)
