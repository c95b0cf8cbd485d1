"""Debian's Neutron with its real agents on one host, and legacy routers."""

import time

from neutron_consistency.tests.servers import debian
from neutron_consistency.tests.servers import packet_base
from neutron_consistency.tests.servers import process

HOST = 'controller'
AGENTS = 'openvswitch', 'l3', 'dhcp', 'metadata'
_SECONDS_OF_QUIET = 3
# Debian's own commands insist on the system's user and node.
_RABBITMQ = '/usr/lib/rabbitmq/bin/rabbitmq'


class AgentCloud(packet_base.Cloud):
    """It has the daemons rabbitmq and rpc, and one for each of AGENTS."""

    def root(self):
        return debian.root('debian-agents', on_top_of=debian.root())

    def _options(self):
        return {
            'DEFAULT': {
                'service_plugins': 'router,port_forwarding,consistency',
                'transport_url': 'rabbit://guest:guest@127.0.0.1/',
                'rpc_state_report_workers': 0,
                'rpc_workers': 1,
                'interface_driver': 'openvswitch',
                'allow_automatic_dhcp_failover': False,
            },
            'ml2': {
                'type_drivers': 'flat,local',
                'tenant_network_types': 'local',
                'mechanism_drivers': 'openvswitch',
                'extension_drivers': 'port_security',
            },
            'agent': {'root_helper': 'env', 'polling_interval': 1},
            'ovs': {
                'ovsdb_connection': f'unix:{self.dir}/{HOST}/db.sock',
                'datapath_type': 'netdev',
                'bridge_mappings': f'{packet_base.PHYSNET}:br-ex',
            },
            'securitygroup': {'firewall_driver': 'openvswitch'},
        }

    def _start_backend(self):
        # The agents run beside the server, in the machine's own namespace.
        self.sh(f'ip netns attach {HOST} 1; mkdir -p /run/openvswitch')
        self.launch(
            'rabbitmq',
            f'env RABBITMQ_NODENAME=test@localhost {_RABBITMQ}-server',
        )
        self._start_outside(HOST)
        self._start_switch(HOST)
        self._add_bridge(HOST, 'br-ex', 'uplink')
        listens = 'nc -z 127.0.0.1 5672'
        process.wait_until(lambda: self.succeeds(listens), 'RabbitMQ')
        self._start_neutron()
        self.launch('rpc', 'neutron-rpc-server')
        serves = f'{_RABBITMQ}ctl -n test@localhost list_queues | grep q-l3'
        process.wait_until(lambda: self.succeeds(serves), 'RPC', pause=1)
        l3 = {'agent': {'extensions': 'port_forwarding'}}
        process.write_ini(self.dir / 'l3.conf', l3)
        for name in AGENTS:
            files = [
                self.config_file,
                *[self.dir / 'l3.conf'] * (name == 'l3'),
            ]
            options = ' '.join(f'--config-file={path}' for path in files)
            env = f'env OVS_RUNDIR={self.dir}/{HOST}'
            self.launch(name, f'{env} neutron-{name}-agent {options}')
        process.wait_until(
            lambda: (
                len(self.expect(200, 'GET', 'agents')['agents']) == len(AGENTS)
            ),
            'the agents',
            pause=1,
        )

    def settle(self):
        """Wait until the agents log nothing. No request shows their work."""

        def lines():
            every = (n for name in AGENTS for n in self.log(name).splitlines())
            return sum('Agent rpc_loop' not in line for line in every)

        logged = None
        while logged != (logged := lines()):
            time.sleep(_SECONDS_OF_QUIET)
