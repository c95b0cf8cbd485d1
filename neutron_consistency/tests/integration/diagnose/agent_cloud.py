"""A real Neutron, which binds and schedules by agents that are only rows."""

import itertools
import json
import types

from neutron_consistency.tests.functional import plants
from neutron_consistency.tests.integration.diagnose import base
from neutron_consistency.tests.servers import cli
from neutron_consistency.tests.servers import neutron
from neutron_consistency.tests.servers import shared

COMPUTE, NETWORK_NODES = 'compute-1', ('net-1', 'net-2')
L2, L3 = 'Open vSwitch agent', 'L3 agent'
DHCP, METADATA = 'DHCP agent', 'Metadata agent'
_SETTINGS = {
    L2: {'tunnel_types': ['vxlan'], 'bridge_mappings': {'physnet0': 'br0'}},
    L3: {'agent_mode': 'dvr_snat'},
}
_CONFIG = {
    'DEFAULT': {
        'agent_down_time': 100000,
        # No agent answers Neutron's calls.
        'rpc_response_timeout': 1,
        'rpc_response_max_timeout': 1,
        'dhcp_agent_notification': False,
    },
    'ml2': {'mechanism_drivers': 'openvswitch'},
    'quotas': {
        f'quota_{kind}': -1
        for kind in ('floatingip', 'security_group', 'security_group_rule')
    },
    'consistency': {'grace_period': 0},
}


class Site(base.Terminal):
    def __init__(self):
        plugins = f'{neutron.GUARDED},port_forwarding'
        database = shared.neutron_database()
        super().__init__(neutron.Neutron(database, plugins, _CONFIG))
        self._serial = itertools.count(1)

    def start(self):
        cloud = self.useFixture(self.cloud)
        super().start()
        self.cli = cli.InProcess(cloud)
        self.agents = {
            (kind, host): plants.agent(cloud, host, kind)
            for host in (COMPUTE, *NETWORK_NODES)
            for kind in (L2, L3, METADATA, *[DHCP] * (host != COMPUTE))
        }
        self.revive()
        self.public = self.provider_network(**{'router:external': True})
        cloud.subnet(self.public, '172.20.0.0/22', enable_dhcp=False)

    def revive(self):
        for (kind, host), id in self.agents.items():
            settings = _SETTINGS.get(kind, {})
            if (kind, host) == (L3, COMPUTE):
                settings = {'agent_mode': 'dvr'}
            self.cloud.db.sql(
                'UPDATE agents SET heartbeat_timestamp = UTC_TIMESTAMP(), '
                'admin_state_up = 1, configurations = %s WHERE id = %s',
                json.dumps(settings),
                id,
            )

    def kill(self, kind, *hosts):
        for host in hosts:
            self.cloud.db.sql(
                "UPDATE agents SET heartbeat_timestamp = '2020-01-01' "
                'WHERE id = %s',
                self.agents[kind, host],
            )

    def kill_host(self, host):
        for kind, its_host in self.agents:
            self.kill(kind, *{host} & {its_host})

    def provider_network(self, physnet='physnet0', **attributes):
        provider = {
            'provider:network_type': 'vlan',
            'provider:physical_network': physnet,
        }
        return self.cloud.create('network', **provider, **attributes)['id']

    def network(self, id=None):
        """With a DHCP agent. Return its id, and its subnet's and prefix."""
        prefix = f'10.30.{next(self._serial)}'
        id = id or self.cloud.create('network')['id']
        # The cases choose their own addresses above it.
        pools = [{'start': f'{prefix}.2', 'end': f'{prefix}.60'}]
        cidr = f'{prefix}.0/24'
        subnet_id = self.cloud.subnet(id, cidr, allocation_pools=pools)
        host = NETWORK_NODES[0]
        self.cloud.db.insert(
            'networkdhcpagentbindings',
            network_id=id,
            dhcp_agent_id=self.agents[DHCP, host],
        )
        plants.agents_port(self.cloud, id, subnet_id, host)
        return id, subnet_id, prefix

    def server(self, network_id, **attributes):
        bound = {'binding:host_id': COMPUTE, 'device_owner': 'compute:nova'}
        port = self.cloud.create(
            'port', network_id=network_id, **{**bound, **attributes}
        )
        self.plug(port['id'])
        return port

    def plug(self, port_id):
        """As the L2 agent would report."""
        self.cloud.db.sql(
            "UPDATE ports SET status = 'ACTIVE' WHERE id = %s", port_id
        )

    def attach(self, router_id, **what):
        path = f'routers/{router_id}/add_router_interface'
        return self.cloud.expect(200, 'PUT', path, what)['port_id']

    def host(self, router_id, *hosts):
        self.cloud.db.sql(
            'DELETE FROM routerl3agentbindings WHERE router_id = %s', router_id
        )
        for index, host in enumerate(hosts, 1):
            self.cloud.db.insert(
                'routerl3agentbindings',
                router_id=router_id,
                l3_agent_id=self.agents[L3, host],
                binding_index=index,
            )

    def group(self, *rules, project_id=neutron.PROJECT, **attributes):
        def post(kind, **values):
            body = {kind: {'project_id': project_id, **values}}
            path = kind.replace('_', '-') + 's'
            return self.cloud.expect(201, 'POST', path, body)[kind]['id']

        id = post('security_group', **attributes)
        for rule in rules:
            values = {'direction': 'ingress', **rule}
            post('security_group_rule', security_group_id=id, **values)
        return id

    def tenant(self, **router):
        """A server that takes SSH at its floating IP."""
        cloud, t = self.cloud, types.SimpleNamespace()
        t.network, t.subnet, t.prefix = self.network()
        gateway = {'network_id': self.public}
        t.router = cloud.create(
            'router', external_gateway_info=gateway, **router
        )['id']
        t.interface = self.attach(t.router, subnet_id=t.subnet)
        if not router.get('ha'):
            self.host(t.router, NETWORK_NODES[0])
        t.group = self.group(
            {'protocol': 'tcp', 'port_range_min': 22, 'port_range_max': 22}
        )
        t.port = self.server(t.network, security_groups=[t.group])['id']
        floating = cloud.create(
            'floatingip', floating_network_id=self.public, port_id=t.port
        )
        t.floating_ip = floating['id']
        t.target = 'floating-ip', floating['floating_ip_address']
        return t


started = shared.once(Site)
