"""Two projects with every kind of path, and the packets that prove each.

Red has web1, web2 and a VRRP address on `front`, and db1 on `back`. Blue has
app1 on `blue`, whose range is that of `front`, and app2 on app1's VLAN.
"""

from concurrent import futures
import shutil

from neutron_consistency.tests.integration.packets import tagged_ping
from neutron_consistency.tests.servers import packet_agents
from neutron_consistency.tests.servers import packet_base
from neutron_consistency.tests.servers import packet_cloud
from neutron_consistency.tests.servers import process
from neutron_consistency.tests.servers import shared
from neutron_consistency.tests.servers.packet_base import FAR
from neutron_consistency.tests.servers.packet_base import OUTSIDE
from neutron_consistency.tests.servers.packet_cloud import COMPUTE
from neutron_consistency.tests.servers.packet_cloud import GATEWAY

RED, BLUE, ADMIN = packet_base.PROJECTS
VIP = '10.0.1.100'
# Each has its sender, address and TCP port, and who must answer.
CONNECTIONS = {
    'floating IP': (OUTSIDE, '203.0.113.11', 80, 'web1'),
    'floating IP with QoS': (OUTSIDE, '203.0.113.21', 80, 'app1'),
    'floating IP of the VRRP address': (OUTSIDE, '203.0.113.100', 80, 'web2'),
    'port forwarding': (OUTSIDE, '203.0.113.30', 2222, 'db1'),
    'SNAT': ('db1', FAR, 80, OUTSIDE),
    'tunnel': ('web1', '10.0.1.12', 80, 'web2'),
    'remote group': ('web2', '10.0.2.11', 3306, 'db1'),
    'IPv6': ('web1', '2001:db8:e::1', 80, OUTSIDE),
    'closed port': (OUTSIDE, '203.0.113.11', 22, None),
}


class Projects:
    """`ids` has each resource's id by its name, and `servers` their ports."""

    has_trunks = True
    gateway_host, compute_host = GATEWAY, COMPUTE

    def start(self):
        super().start()
        self.ids, self.servers = {}, {}
        shutil.copy(tagged_ping.__file__, self.dir)
        self._build_public()
        self._build_red()
        self._build_blue()
        self.wait_until_whole()

    def failing(self):
        """Send every packet at once. Return the paths that do not pass."""
        lines = {
            'full-size ping': f'on {OUTSIDE} ping -c 2 -i 0.3 -W 2 -s 1414 '
            '-M do 203.0.113.11',
        }
        if self.has_trunks:
            lines['trunk'] = (
                f'on app1 python3 {self.dir}/tagged_ping.py 9 10.0.9.11 '
                f'10.0.9.12 {self.servers["app2"]["mac_address"]}'
            )

        def passes(name):
            if name == 'DHCP':
                return all(map(self.renew, self.servers))
            if name in lines:
                return self.succeeds(lines[name])
            *connection, receiver = CONNECTIONS[name]
            return self.answer(*connection) == receiver

        names = [*CONNECTIONS, *lines, 'DHCP']
        with futures.ThreadPoolExecutor(len(names)) as pool:
            results = zip(names, pool.map(passes, names))
            return [name for name, passed in results if not passed]

    def wait_until_whole(self, seconds=90):
        """Flows follow their rows after a moment."""
        failing = []

        def is_whole():
            self.announce_vip()
            failing[:] = self.failing()
            return not failing

        try:
            process.wait_until(is_whole, 'every path', seconds)
        except AssertionError:
            raise AssertionError(f'These paths fail: {failing}') from None

    def announce_vip(self):
        """As keepalived would. OVN gives the address to whoever says so."""
        self.sh(
            f'ip -n web2 addr replace {VIP}/32 dev eth0; '
            f'on web2 arping -U -c 1 -I eth0 {VIP} >/dev/null 2>&1 &'
        )

    def add(self, kind, name, project, path=None, **attributes):
        body = {kind: {'name': name, 'project_id': project, **attributes}}
        path = path or f'{kind}s'.replace('_', '-')
        self.ids[name] = self.expect(201, 'POST', path, body)[kind]['id']
        return self.ids[name]

    def rule(self, group, protocol, port=None, **attributes):
        body = {
            'security_group_id': self.ids[group],
            'project_id': BLUE if group == 'app' else RED,
            'direction': 'ingress',
            'protocol': protocol,
            'port_range_min': port,
            'port_range_max': port,
            **attributes,
        }
        return self.post('security-group-rules', 'security_group_rule', body)

    def post(self, path, kind, body):
        return self.expect(201, 'POST', path, {kind: body})[kind]['id']

    def _build_public(self):
        provider = {
            'router:external': True,
            'provider:network_type': 'flat',
            'provider:physical_network': packet_base.PHYSNET,
        }
        self.add('network', 'public', ADMIN, **provider)
        for cidr in '203.0.113.0/24', '2001:db8:e::/64':
            gateway = cidr.partition('/')[0].rstrip('0') + '1'
            self._subnet(
                'public', ADMIN, cidr, enable_dhcp=False, gateway_ip=gateway
            )

    def _build_red(self):
        self._router('red-router', RED, 2)
        self._network('front', RED, '10.0.1.0/24', 'red-router')
        self._network('back', RED, '10.0.2.0/24', 'red-router')
        slaac = {'ipv6_ra_mode': 'slaac', 'ipv6_address_mode': 'slaac'}
        six = self._subnet('front', RED, '2001:db8:1::/64', **slaac)
        self._attach('red-router', six)
        self.sh(f'ip -n {OUTSIDE} route add 2001:db8:1::/64 via 2001:db8:e::2')
        web = self.add('security_group', 'web', RED)
        self.add('security_group', 'db', RED)
        for ethertype, ping in ('IPv4', 'icmp'), ('IPv6', 'ipv6-icmp'):
            self.rule('web', ping, ethertype=ethertype)
            self.rule('web', 'tcp', 80, ethertype=ethertype)
        self.rule('db', 'tcp', 3306, remote_group_id=web)
        self.rule('db', 'tcp', 22, remote_ip_prefix='198.51.100.0/24')
        self.add('port', 'vip', RED, **self._place('front', VIP, 'web'))
        pairs = {'allowed_address_pairs': [{'ip_address': VIP}]}
        self._boot(
            'web1',
            RED,
            self.compute_host,
            'front',
            '10.0.1.11',
            'web',
            **pairs,
        )
        self._boot(
            'web2',
            RED,
            self.gateway_host,
            'front',
            '10.0.1.12',
            'web',
            **pairs,
        )
        self._boot('db1', RED, self.compute_host, 'back', '10.0.2.11', 'db')
        self.floating_ip(RED, 11, 'web1', '10.0.1.11')
        self.floating_ip(RED, 100, 'vip', VIP)
        forwarding = {
            'protocol': 'tcp',
            'external_port': 2222,
            'internal_port': 22,
            'internal_port_id': self.ids['db1'],
            'internal_ip_address': '10.0.2.11',
        }
        path = f'floatingips/{self.floating_ip(RED, 30)}/port_forwardings'
        self.ids['forwarding'] = self.post(path, 'port_forwarding', forwarding)

    def _build_blue(self):
        self._router('blue-router', BLUE, 3)
        self._network('blue', BLUE, '10.0.1.0/24', 'blue-router')
        self.add('security_group', 'app', BLUE)
        self.rule('app', 'icmp')
        self.rule('app', 'tcp', 80)
        place = 'blue', '10.0.1.11', 'app'
        parent = self._boot('app1', BLUE, self.compute_host, *place)
        self.floating_ip(BLUE, 21, 'app1', '10.0.1.11')
        if self.has_trunks:
            self._build_qos(parent)
            self._build_trunk(parent)

    def _build_qos(self, port):
        qos = self.add('policy', 'bronze', BLUE, 'qos/policies')
        for kind, body in {
            'bandwidth_limit_rule': {'max_kbps': 10000},
            'dscp_marking_rule': {'dscp_mark': 26},
        }.items():
            self.post(f'qos/policies/{qos}/{kind}s', kind, body)
        self.update('port', port['id'], qos_policy_id=qos)

    def _build_trunk(self, parent):
        self._network('vlan', BLUE, '10.0.9.0/24')
        self._boot('app2', BLUE, self.gateway_host, 'vlan', '10.0.9.12', 'app')
        child = self.add(
            *('port', 'subport', BLUE),
            mac_address=parent['mac_address'],
            **self._place('vlan', '10.0.9.11', 'app'),
        )
        tagged = {'segmentation_type': 'vlan', 'segmentation_id': 9}
        self.add(
            *('trunk', 'trunk', BLUE),
            port_id=parent['id'],
            sub_ports=[{'port_id': child, **tagged}],
        )

    def _router(self, name, project, number):
        outer = f'203.0.113.{number}', f'2001:db8:e::{number}'
        gateway = {
            'network_id': self.ids['public'],
            'external_fixed_ips': [{'ip_address': each} for each in outer],
        }
        self.add('router', name, project, external_gateway_info=gateway)

    def _network(self, name, project, cidr, router=None):
        self.add('network', name, project)
        subnet_id = self._subnet(name, project, cidr)
        if router:
            self._attach(router, subnet_id)

    def _subnet(self, network, project, cidr, **attributes):
        version = 6 if ':' in cidr else 4
        return self.add(
            *('subnet', f'{network}-v{version}', project),
            network_id=self.ids[network],
            cidr=cidr,
            ip_version=version,
            **attributes,
        )

    def _attach(self, router, subnet_id):
        path = f'routers/{self.ids[router]}/add_router_interface'
        self.expect(200, 'PUT', path, {'subnet_id': subnet_id})

    def _place(self, network, address, group):
        return {
            'network_id': self.ids[network],
            'fixed_ips': [{'ip_address': address}],
            'security_groups': [self.ids[group]],
        }

    def _boot(self, name, project, host, *place, **attributes):
        port = self.servers[name] = self.boot(
            name, host, project_id=project, **self._place(*place), **attributes
        )
        self.ids[name] = port['id']
        return port

    def floating_ip(self, project, number, port=None, address=None):
        """Its name in `ids` is its address."""
        outer = f'203.0.113.{number}'
        self.ids[outer] = self.create(
            'floatingip',
            project_id=project,
            floating_network_id=self.ids['public'],
            floating_ip_address=outer,
            port_id=self.ids.get(port),
            fixed_ip_address=address,
        )['id']
        return self.ids[outer]


class UnderOvn(Projects, packet_cloud.PacketCloud):
    pass


class WithAgents(Projects, packet_agents.AgentCloud):
    has_trunks = False
    gateway_host = compute_host = packet_agents.HOST


@shared.once
def started():
    return UnderOvn()


@shared.once
def with_agents():
    return WithAgents()
