"""A real DHCP agent with dnsmasq and Open vSwitch. It needs root."""

import os

import amqp

from neutron_consistency.tests.servers import neutron
from neutron_consistency.tests.servers import process
from neutron_consistency.tests.servers import rabbitmq

# The fault driver binds this host's ports, in place of an L2 agent.
HOST = 'node-physnet0-a'

# The first process of the namespaces: when it ends, so does all in them.
_INIT = """
set -e
mount -t tmpfs none /run
ip link set lo up
mkdir /run/openvswitch
cd /run/openvswitch
ovsdb-tool create conf.db
ovsdb-server "$PWD/conf.db" --remote="punix:$PWD/db.sock" --detach --pidfile
ovs-vsctl --no-wait init
ovs-vswitchd --detach --pidfile
ovs-vsctl add-br br-int -- set bridge br-int datapath_type=netdev
socat "TCP-LISTEN:$1,bind=127.0.0.1,fork,nodelay" "UNIX-CONNECT:$2" &
neutron-dhcp-agent --config-file "$3" &
wait $!
"""


class NetworkNode(process.Server):
    """A host in private namespaces, whose only way out leads to the broker."""

    def __init__(self, broker, env):
        super().__init__()
        self._broker = broker
        path = os.pathsep.join([env['PATH'], '/usr/sbin'])
        self._env = {**env, 'PATH': path}

    def start(self):
        relay = self.dir / 'amqp.sock'
        self.spawn(
            'relay',
            process.program('socat'),
            f'UNIX-LISTEN:{relay},fork',
            f'TCP:127.0.0.1:{self._broker.port},nodelay',
        ).wait_until(relay.exists, 'socat')
        self.process = self.spawn(
            'agent',
            process.program('unshare'),
            *('--net', '--mount', '--pid', '--mount-proc', '--kill-child'),
            *('bash', '-c', _INIT, 'init'),
            *(self._broker.port, relay, self._configure()),
            env=self._env,
        )

    def _configure(self):
        config = {
            'DEFAULT': {
                'host': HOST,
                'state_path': self.dir,
                'transport_url': self._broker.url,
                'interface_driver': 'openvswitch',
            },
            'agent': {'root_helper': 'env'},
            'ovs': {'ovsdb_connection': 'unix:/run/openvswitch/db.sock'},
            'oslo_concurrency': {'lock_path': self.dir},
        }
        return process.write_ini(self.dir / 'agent.conf', config)

    def run(self, *argv):
        namespaces = f'/proc/{self.process.pid}/ns'
        return process.run(
            process.program('nsenter'),
            f'--net={namespaces}/net',
            f'--mount={namespaces}/mnt',
            f'--pid={namespaces}/pid_for_children',
            *argv,
            env=self._env,
        )

    def runs_dnsmasq(self, network_id):
        return f'{network_id}/pid' in self.run('ps', '-eww', '-o', 'args')

    def addresses(self, network_id):
        """Those on the interfaces of the network's DHCP namespace."""
        lines = self.run(
            'ip', '-n', f'qdhcp-{network_id}', '-4', '-oneline', 'address'
        )
        return [line.split()[3].split('/')[0] for line in lines.splitlines()]


class DhcpCloud(neutron.Neutron):
    """Neutron, its broker and one network node."""

    def start(self):
        self._broker = self.useFixture(rabbitmq.RabbitMQ())
        self.configure()
        if neutron.IS_WSGI:
            self.run_service('neutron-rpc-server')
        self.launch()
        # A call sent before its queue exists is lost, at a minute's cost.
        process.wait_until(self._serves_rpc, "Neutron's RPC queue")
        self.node = self.useFixture(NetworkNode(self._broker, self.env))
        self.node.process.wait_until(
            lambda: self.db.sql('SELECT id FROM agents'), 'the DHCP agent'
        )

    def _defaults(self):
        defaults = super()._defaults()
        defaults['DEFAULT']['transport_url'] = self._broker.url
        return defaults

    def _serves_rpc(self):
        with amqp.Connection(f'127.0.0.1:{self._broker.port}') as connection:
            try:
                connection.channel().queue_declare('q-plugin', passive=True)
            except amqp.NotFound:
                return False
        return True

    def routed_subnet(self, network_id, segment_id, cidr):
        # An L2 agent would have reported that the host reaches the segment.
        self.db.insert('segmenthostmappings', segment_id=segment_id, host=HOST)
        return self.subnet(network_id, cidr, segment_id=segment_id)

    def wait_for_dhcp(self, network_id):
        """Return the DHCP port, once dnsmasq serves the network."""
        self.node.process.wait_until(
            lambda: self.node.runs_dnsmasq(network_id), 'dnsmasq'
        )
        (port,) = self.dhcp_ports(network_id)
        return port

    def dhcp_ports(self, network_id):
        path = f'ports?network_id={network_id}&device_owner=network:dhcp'
        return self.expect(200, 'GET', path)['ports']
