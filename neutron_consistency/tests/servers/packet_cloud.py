"""Debian's Neutron and OVN, with two chassis that carry real packets.

    outside -- br-ex [gw1] br-phy == Geneve == br-phy [cmp1] br-ex -- outside

Each host and each guest is a network namespace: `on NAME COMMAND` runs there.
"""

import json
import uuid

from neutron_consistency.tests.servers import cli
from neutron_consistency.tests.servers import debian
from neutron_consistency.tests.servers import http
from neutron_consistency.tests.servers import neutron_api
from neutron_consistency.tests.servers import process

GATEWAY, COMPUTE = 'gw1', 'cmp1'
TUNNEL_ADDRESSES = {GATEWAY: '172.31.0.1', COMPUTE: '172.31.0.2'}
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


class PacketCloud(debian.Machine, neutron_api.Requests):
    """Its daemons are mariadb, nb, sb, northd, api and controller-HOST.

    It has two more, which only launch() starts: maintenance and periodic.
    """

    endpoint = 'http://127.0.0.1:9696'

    def __init__(self, config=None):
        """:param config: {section: {option: value}}, over the defaults."""
        self._config = config or {}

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
        self._start_central()
        self.launch('migration', 'neutron-db-manage upgrade heads')
        self._lay_cables()
        for host in TUNNEL_ADDRESSES:
            self._start_chassis(host)
        self._start_neutron()

    def remote(self, database):
        return f'unix:{self.dir}/{database}.sock'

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
        self.env.update(
            OS_AUTH_TYPE='none',
            OS_ENDPOINT='http://127.0.0.1:5000/v3',
            OS_NETWORK_ENDPOINT_OVERRIDE=self.endpoint,
        )

    def _configure(self):
        """The sockets are files, so the same options work from the tests."""
        url = f'mysql+pymysql://root@/neutron?unix_socket={self.dir}/sql.sock'
        defaults = {
            'DEFAULT': {
                'core_plugin': 'ml2',
                'service_plugins': 'ovn-router,qos,trunk,port_forwarding,'
                'consistency',
                'auth_strategy': 'noauth',
                'transport_url': 'fake://',
                'api_workers': 1,
                'rpc_workers': 0,
                'notify_nova_on_port_status_changes': False,
                'notify_nova_on_port_data_changes': False,
            },
            'database': {'connection': url},
            'oslo_concurrency': {'lock_path': self.dir},
            'ml2': {
                'type_drivers': 'flat,vlan,geneve',
                'tenant_network_types': 'geneve',
                'mechanism_drivers': 'ovn',
                'extension_drivers': 'port_security,qos',
            },
            'ml2_type_geneve': {'vni_ranges': '1:1000', 'max_header_size': 38},
            'ml2_type_vlan': {'network_vlan_ranges': f'{PHYSNET}:100:199'},
            'ovn': {
                'ovn_nb_connection': self.remote('nb'),
                'ovn_sb_connection': self.remote('sb'),
                'ovn_metadata_enabled': True,
                'dns_servers': '203.0.113.1',
            },
        }
        self.config_file = self.dir / 'neutron.conf'
        for path in self.config_file, self.path('/etc/neutron/neutron.conf'):
            process.write_ini(path, defaults, self._config)
        self.path('/etc/neutron/plugins/ml2/ml2_conf.ini').write_text('')
        self.env.update(
            OVN_NB_DB=self.remote('nb'), OVN_SB_DB=self.remote('sb')
        )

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

    def _start_central(self):
        self.sh('mkdir -p /run/ovn /run/openvswitch')
        for name in 'nb', 'sb':
            schema = f'/usr/share/ovn/ovn-{name}.ovsschema'
            self.sh(f'ovsdb-tool create {self.dir}/{name}.db {schema}')
            self.launch(
                name, f'ovsdb-server {name}.db --remote=p{self.remote(name)}'
            )
        self.launch('northd', 'ovn-northd')

    def _lay_cables(self):
        for name in (OUTSIDE, *TUNNEL_ADDRESSES):
            self._add_namespace(name)
        self._cable(GATEWAY, 'under', COMPUTE, 'under')
        self.sh(f'ip -n {OUTSIDE} link add eth0 up type bridge')
        for host in TUNNEL_ADDRESSES:
            self._cable(host, 'uplink', OUTSIDE, host)
            self.sh(f'ip -n {OUTSIDE} link set {host} master eth0')
        for address in (*UPSTREAM, FAR):
            self.sh(f'ip -n {OUTSIDE} addr add {address} dev eth0')
        self._listen(OUTSIDE)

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

    def _start_chassis(self, host):
        run, address = self.dir / host, TUNNEL_ADDRESSES[host]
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
        settings = {
            'system-id': f'{host}-id',
            'hostname': host,
            'ovn-remote': self.remote('sb'),
            'ovn-encap-type': 'geneve',
            'ovn-encap-ip': address,
            'ovn-bridge-datapath-type': 'netdev',
            'ovn-bridge-mappings': f'{PHYSNET}:br-ex',
        }
        if host == GATEWAY:
            settings['ovn-cms-options'] = 'enable-chassis-as-gw'
        pairs = (f'external_ids:{k}="{v}"' for k, v in settings.items())
        self.vsctl(host, 'set', 'Open_vSwitch', '.', *pairs)
        # A tunnel in user space needs its address on such a bridge too.
        for bridge, port in ('br-phy', 'under'), ('br-ex', 'uplink'):
            self.vsctl(
                *(host, 'add-br', bridge, '--', 'add-port', bridge, port),
                *('--', 'set', 'Bridge', bridge, 'datapath_type=netdev'),
            )
        self.sh(
            f'on {host} sysctl net.ipv4.conf.all.arp_ignore=1; '
            f'ip -n {host} addr add {address}/24 dev br-phy; '
            f'ip -n {host} link set br-phy up'
        )
        self.launch(
            f'controller-{host}', f'on {host} ovn-controller --pidfile'
        )

    def _start_neutron(self):
        process.wait_until(
            lambda: not self.succeeds('pgrep -f [n]eutron-db-manage'),
            'the migrations',
            seconds=600,
            pause=0.5,
        )
        self._daemons.update(
            maintenance='neutron-ovn-maintenance-worker',
            periodic='neutron-periodic-workers',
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
        if name in ('nb', 'sb'):
            ask = f'ovsdb-client list-dbs {self.remote(name)}'
            process.wait_until(lambda: self.succeeds(ask), name)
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

    def nb(self, *arguments):
        return self.run('ovn-nbctl', '--timeout=60', *arguments)

    def sb(self, *arguments):
        return self.run('ovn-sbctl', '--timeout=60', *arguments)

    def ask_chassis(self):
        """As Neutron does when somebody lists its agents."""
        number = int(self.nb('get', 'NB_Global', '.', 'nb_cfg')) + 1
        self.nb('set', 'NB_Global', '.', f'nb_cfg={number}')
        return number

    def settle(self):
        """Wait until each chassis that runs has the flows of today's rows."""
        hosts = [
            h for h in TUNNEL_ADDRESSES if self.is_running(f'controller-{h}')
        ]
        # A question to a halted chassis would make it count as dead.
        if not self.is_running('northd') or len(hosts) < len(TUNNEL_ADDRESSES):
            return
        number = self.ask_chassis()
        for host in hosts:
            self.sb(
                'wait-until',
                'Chassis_Private',
                f'{host}-id',
                f'nb_cfg>={number}',
            )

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
