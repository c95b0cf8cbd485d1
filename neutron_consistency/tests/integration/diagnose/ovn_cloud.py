"""A real OVN cloud, and a tenant in it that has every kind of path."""

import itertools
import time
import types

from neutron_consistency.tests.integration.diagnose import base
from neutron_consistency.tests.integration.ovn.drift import cloud as drift
from neutron_consistency.tests.servers import cli
from neutron_consistency.tests.servers import process
from neutron_consistency.tests.servers import shared

HOST = drift.GATEWAY_NODE
FORWARDED, FORWARDED_TO = 2222, 22
_STATEFUL = dict.fromkeys(
    ('ipv6_ra_mode', 'ipv6_address_mode'), 'dhcpv6-stateful'
)


class Site(base.Terminal):
    def __init__(self):
        super().__init__(drift.DriftCloud(shared.neutron_database()))
        self._serial = itertools.count(1)

    def start(self):
        cloud = self.useFixture(self.cloud)
        super().start()
        self.cli = cli.InProcess(cloud, {'consistency': {'grace_period': 0}})
        cloud.subnet(cloud.public, '2001:db8::/64', enable_dhcp=False)

    def tenant(self):
        """The server has a neighbour, and a peer behind the same router."""
        c, t = self.cloud, types.SimpleNamespace()
        gateway = {'network_id': c.public}
        t.router = c.create('router', external_gateway_info=gateway)['id']
        (t.gateway,) = c.db.column(
            'SELECT gw_port_id FROM routers WHERE id = %s', t.router
        )
        t.network, t.subnet, t.interface, t.prefix = self._network(t.router)
        far, *_ = self._network(t.router)
        t.friends = c.post('security_group')
        # The senders' own group must never decide.
        for ethertype in 'IPv4', 'IPv6':
            c.rule(t.friends, protocol=None, ethertype=ethertype)
        t.server = self._server(t.network, [])
        t.neighbour = self._server(t.network, [t.friends])
        t.peer = self._server(far, [t.friends])
        t.port = t.server['id']
        t.floating = c.create(
            'floatingip', floating_network_id=c.public, port_id=t.port
        )
        t.servers = [t.server]
        if drift.HAS_FORWARDINGS:
            t.hidden = self._server(t.network, [])
            t.forwarding = c.create('floatingip', floating_network_id=c.public)
            c.forward(t.forwarding['id'], t.hidden, FORWARDED, FORWARDED_TO)
            t.servers.append(t.hidden)
        t.plugged = [*t.servers, t.neighbour, t.peer]
        self.plug(t)
        return t

    def _network(self, router_id):
        c, number = self.cloud, next(self._serial)
        prefix = f'10.40.{number}'
        pools = [{'start': f'{prefix}.2', 'end': f'{prefix}.200'}]
        cidr = f'{prefix}.0/24'
        network_id, subnet_id = c.network(cidr, allocation_pools=pools)
        six = c.subnet(network_id, f'fd00:{number}::/64', **_STATEFUL)
        c.attach(router_id, six)
        interface = c.attach(router_id, subnet_id)
        return network_id, subnet_id, interface, prefix

    def _server(self, network_id, groups):
        port = self.cloud.create(
            'port',
            network_id=network_id,
            security_groups=groups,
            **{'binding:host_id': HOST},
        )
        port['fixed_ips'].sort(key=lambda ip: ':' in ip['ip_address'])
        return port

    def plug(self, t):
        """As ovn-controller would, with the ports that OVN has."""
        c = self.cloud
        names = c.ovn.port_bindings()
        now = f'nb_cfg_timestamp={int(time.time() * 1000)}'
        c.tools.sb('set', 'Chassis_Private', HOST, now)
        if (gateway := f'cr-lrp-{t.gateway}') in names:
            c.tools.sb('--may-exist', 'lsp-bind', gateway, HOST)
        ports = [port for port in t.plugged if port['id'] in names]
        for port in ports:
            c.tools.sb('--may-exist', 'lsp-bind', port['id'], HOST)
            c.tools.sb('set', 'Port_Binding', port['id'], 'up=true')
        process.wait_until(
            lambda: all(
                now['status'] == 'ACTIVE' or not now['admin_state_up']
                for now in (c.show('port', port['id']) for port in ports)
            ),
            'the ports',
            pause=0.5,
        )


started = shared.once(Site)
