"""Debian's Neutron with hosts, cables and guests that carry real packets.

Each host and each guest is a network namespace: `on NAME COMMAND` runs there.
"""

import json
import uuid

from neutron_consistency.tests.servers import cli
from neutron_consistency.tests.servers import debian
from neutron_consistency.tests.servers import http
from neutron_consistency.tests.servers import neutron_api
from neutron_consistency.tests.servers import process

PHYSNET = 'external'
# The namespace `outside` is the physical router, and a host beyond it.
OUTSIDE, FAR = 'outside', '198.51.100.4'
UPSTREAM = '203.0.113.1/24', '2001:db8:e::1/64'
TCP_PORTS = 22, 80, 3306
PROJECTS = 'a' * 32, 'b' * 32, 'c' * 32

_LEASE = """[ "$1" = bound ] || exit 0
ip link set $interface mtu $mtu
ip addr replace $ip/$mask dev $interface
[ -z "$router" ] || ip route replace default via $router
set -- $staticroutes
while [ $# -gt 1 ]; do ip route replace $1 via $2 || :; shift 2; done"""


class Cli(cli.Cli):
    """The checkout's command, on Debian's Python and Neutron."""

    def argv(self, *arguments):
        files = [f'--config-file={path}' for path in self.files]
        return self.cloud.argv('neutron-consistency', *files, *arguments)


class Cloud(debian.Machine, neutron_api.Requests):
    """Its daemons are mariadb and api, and those of a subclass."""

    endpoint = 'http://127.0.0.1:9696'

    def start(self):
        super().start()
        self.script(
            'on',
            f'ns=$1; shift; run={self.dir}/$ns\n'
            'exec ip netns exec $ns env OVS_RUNDIR=$run OVN_RUNDIR=$run "$@"',
        )
        self.script('take-lease', _LEASE)
        self._serve_projects()
        self._configure()
        self.cli = Cli(self, env=self.env)
        self._start_mariadb()
        self.launch('migration', 'neutron-db-manage upgrade heads')
        self._start_backend()

    def _start_backend(self):
        """Start the hosts and Neutron, while the migrations run."""
        raise NotImplementedError

    def _serve_projects(self):
        """For --project, the `openstack` client asks Keystone."""
        projects = self.dir / 'keystone' / 'v3' / 'projects'
        projects.mkdir(parents=True)
        for id in PROJECTS:
            body = {'project': {'id': id, 'name': id}}
            (projects / id).write_text(json.dumps(body))
        self.launch(
            'keystone', 'busybox httpd -f -p 127.0.0.1:5000 -h keystone'
        )
        cloud = {
            'auth_type': 'none',
            'auth': {'endpoint': 'http://127.0.0.1:5000/v3'},
            'network_endpoint_override': self.endpoint,
        }
        path = self.dir / 'clouds.json'
        path.write_text(json.dumps({'clouds': {'here': cloud}}))
        self.env.update(OS_CLIENT_CONFIG_FILE=str(path), OS_CLOUD='here')

    def _options(self):
        raise NotImplementedError

    def _configure(self):
        """The sockets are files, so the same options work from the tests."""
        url = f'mysql+pymysql://root@/neutron?unix_socket={self.dir}/sql.sock'
        defaults = {
            'DEFAULT': {
                'core_plugin': 'ml2',
                'auth_strategy': 'noauth',
                'api_workers': 1,
                'notify_nova_on_port_status_changes': False,
                'notify_nova_on_port_data_changes': False,
            },
            'database': {'connection': url},
            'oslo_concurrency': {'lock_path': self.dir},
        }
        self.config_file = self.dir / 'neutron.conf'
        for path in self.config_file, self.path('/etc/neutron/neutron.conf'):
            process.write_ini(path, defaults, self._options())
        self.path('/etc/neutron/plugins/ml2/ml2_conf.ini').write_text('')

    def _start_mariadb(self):
        options = '--no-defaults --user=root --datadir=/run/sql'
        self.sh(f'mariadb-install-db {options} --skip-test-db')
        self.launch(
            'mariadb',
            f'mariadbd {options} --socket={self.dir}/sql.sock '
            '--skip-networking --skip-grant-tables',
        )
        create = (
            f'mariadb -S {self.dir}/sql.sock -e "CREATE DATABASE neutron '
            'CHARACTER SET utf8mb3 COLLATE utf8mb3_general_ci"'
        )
        process.wait_until(lambda: self.succeeds(create), 'MariaDB')

    def _start_outside(self, *hosts):
        """Join each host's `uplink` to the physical router."""
        self._add_namespace(OUTSIDE)
        self.sh(f'ip -n {OUTSIDE} link add eth0 up type bridge')
        for host in hosts:
            self._cable(host, 'uplink', OUTSIDE, host)
            self.sh(f'ip -n {OUTSIDE} link set {host} master eth0')
        for address in (*UPSTREAM, FAR):
            self.sh(f'ip -n {OUTSIDE} addr add {address} dev eth0')
        self._listen(OUTSIDE)

    def _start_switch(self, host):
        run = self.dir / host
        run.mkdir()
        self.sh(f'ovsdb-tool create {run}/conf.db')
        self.launch(
            f'ovsdb-{host}',
            f'on {host} ovsdb-server {run}/conf.db --remote=punix:db.sock',
        )
        self.vsctl(host, '--retry', '--no-wait', 'init')
        self.launch(
            f'vswitchd-{host}',
            f'on {host} ovs-vswitchd --pidfile --disable-system',
        )

    def _add_bridge(self, host, bridge, port):
        self.vsctl(
            *(host, 'add-br', bridge, '--', 'add-port', bridge, port),
            *('--', 'set', 'Bridge', bridge, 'datapath_type=netdev'),
        )

    def _add_namespace(self, name):
        self.sh(
            f'ip netns add {name}; ip -n {name} link set lo up; '
            f'on {name} sysctl net.ipv6.conf.default.accept_dad=0'
        )

    def _cable(self, one, its_end, other, other_end):
        self.sh(
            f'ip link add {its_end} netns {one} type veth '
            f'peer name {other_end} netns {other}'
        )
        # Open vSwitch computes no checksums in user space.
        for name, end in (one, its_end), (other, other_end):
            self.sh(
                f'on {name} ethtool -K {end} tx off; '
                f'ip -n {name} link set {end} up'
            )

    def _listen(self, name):
        """Each of its TCP ports answers with its name."""
        for port in TCP_PORTS:
            self.launch(
                f'{name}-{port}',
                f'on {name} busybox nc -ll -p {port} -e echo {name}',
            )

    def _start_neutron(self):
        process.wait_until(
            lambda: not self.succeeds('pgrep -f [n]eutron-db-manage'),
            'the migrations',
            seconds=600,
            pause=0.5,
        )
        options = {
            'plugins': 'python3',
            'http-socket': self.endpoint.partition('//')[2],
            'module': 'neutron.wsgi.api:application',
            'start-time': '%t',
            'add-header': 'Connection: close',
            **dict.fromkeys(('master', 'lazy-apps', 'need-app'), 'true'),
        }
        process.write_ini(self.dir / 'uwsgi.ini', {'uwsgi': options})
        self.launch('api', 'uwsgi --ini uwsgi.ini')

    def launch(self, name, line=None):
        super().launch(name, line)
        if name == 'api':
            process.wait_until(self._serves, 'the API', 300, pause=0.5)

    def _serves(self):
        if not self.succeeds('pgrep -f [u]wsgi'):
            logs = self.log('migration')[-1500:], self.log('api')[-3000:]
            raise RuntimeError('\n'.join(['The API exited:', *logs]))
        return self.api('GET', 'networks').status == 200

    def api(self, method, path, body=None, headers=None, timeout=300):
        sent = {'Content-Type': 'application/json', **(headers or {})}
        try:
            answer = self.run(
                *('curl', '-sSg', '-X', method, '-m', timeout),
                *(f'-H{name}: {value}' for name, value in sent.items()),
                *(['-d', json.dumps(body)] if body else []),
                *('-w', '%{http_code}', f'{self.endpoint}/v2.0/{path}'),
            )
        except RuntimeError as error:
            return http.Response(http.CUT_OFF, str(error), {})
        text, status = answer[:-3], int(answer[-3:])
        content = json.loads(text) if text.startswith('{') else text
        return http.Response(status, content, {})

    def sql(self, statement):
        socket = f'--socket={self.dir}/sql.sock'
        return self.run('mariadb', socket, 'neutron', '-e', statement)

    def vsctl(self, host, *arguments):
        return self.run('on', host, 'ovs-vsctl', '--timeout=60', *arguments)

    def boot(self, name, host, **attributes):
        """As Nova would: bind a port, plug it in, and start its guest."""
        port = self.create(
            'port',
            name=name,
            device_owner='compute:nova',
            device_id=str(uuid.uuid4()),
            **{'binding:host_id': host},
            **attributes,
        )
        self._add_namespace(name)
        self._cable(host, f'tap-{name}', name, 'eth0')
        link = f'ip -n {name} link set eth0'
        self.sh(f'{link} down; {link} address {port["mac_address"]}')
        self.plug(port)
        process.wait_until(
            lambda: self.show('port', port['id'])['status'] == 'ACTIVE',
            f'the port of {name}',
            pause=0.3,
        )
        self.sh(f'{link} up')
        process.wait_until(lambda: self.renew(name), f'the lease of {name}')
        self._listen(name)
        return port

    def plug(self, port):
        tap = f'tap-{port["name"]}'
        self.vsctl(
            *(port['binding:host_id'], '--may-exist', 'add-port', 'br-int'),
            *(tap, '--', 'set', 'Interface', tap),
            f'external_ids:iface-id={port["id"]}',
            f'external_ids:attached-mac="{port["mac_address"]}"',
        )

    def renew(self, name):
        """Return whether the guest gets a lease by DHCP."""
        return self.succeeds(
            f'on {name} busybox udhcpc -fqn -t 2 -T 1 -O mtu -O staticroutes '
            '-i eth0 -s /usr/local/bin/take-lease'
        )

    def answer(self, sender, address, port):
        """The name of whoever answers a TCP connection, or None."""
        source = f'-s {FAR}' if sender == OUTSIDE and '.' in address else ''
        line = f'on {sender} nc -d -w 2 {source} {address} {port} || :'
        return self.sh(line).strip() or None
