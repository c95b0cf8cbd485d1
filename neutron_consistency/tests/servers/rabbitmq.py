"""A private RabbitMQ, with an Erlang port mapper of its own."""

import socket

from neutron_consistency.tests.servers import process

# Debian's /usr/sbin/rabbitmq-server insists on the system's own node.
_SERVER = '/usr/lib/rabbitmq/bin/rabbitmq-server'


class RabbitMQ(process.Server):
    """RPC queues are named by topic alone, so one serves one cloud."""

    def start(self):
        self.port, mapper_port = process.free_port(), process.free_port()
        self.url = f'rabbit://guest:guest@127.0.0.1:{self.port}/'
        self.env = process.environment(
            HOME=str(self.dir),
            ERL_EPMD_ADDRESS='127.0.0.1',
            ERL_EPMD_PORT=str(mapper_port),
            RABBITMQ_NODENAME='test@localhost',
            RABBITMQ_NODE_IP_ADDRESS='127.0.0.1',
            RABBITMQ_NODE_PORT=str(self.port),
            RABBITMQ_DIST_PORT=str(process.free_port()),
            RABBITMQ_MNESIA_BASE=str(self.dir),
            RABBITMQ_LOG_BASE=str(self.dir),
            RABBITMQ_ENABLED_PLUGINS_FILE=str(self.dir / 'plugins'),
            RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS=(
                '-kernel inet_dist_use_interface {127,0,0,1}'
            ),
        )
        # Left to Erlang, the mapper would daemonise and outlive us.
        mapper = self.spawn('epmd', process.program('epmd'), env=self.env)
        mapper.wait_until(lambda: _listens(mapper_port), 'epmd')
        server = self.spawn('rabbitmq', process.program(_SERVER), env=self.env)
        server.wait_until(lambda: _listens(self.port), 'RabbitMQ')


def _listens(port):
    with socket.socket() as sock:
        return sock.connect_ex(('127.0.0.1', port)) == 0
