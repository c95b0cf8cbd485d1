"""A real Neutron API server, of the release that is installed."""

import contextlib
import os
import pathlib
import sys
import time

from neutron_consistency.tests.servers import holds
from neutron_consistency.tests.servers import neutron_api
from neutron_consistency.tests.servers import process

PROJECT = neutron_api.PROJECT
STOCK = 'segments,router,trunk'
GUARDED = STOCK + ',consistency'

_BIN = pathlib.Path(sys.executable).parent
# Releases without neutron-server run under uwsgi.
IS_WSGI = not (_BIN / 'neutron-server').exists()

_ENTRY_POINTS = """\
[neutron.ml2.mechanism_drivers]
fault = neutron_consistency.tests.servers.fault_driver:FaultDriver
hurry = neutron_consistency.tests.servers.hurry_driver:HurryDriver
[neutron.services.external_dns_drivers]
file = neutron_consistency.tests.servers.dns_driver:FileDriver
[neutron.ipam_drivers]
other = neutron_consistency.tests.servers.other_ipam:OtherPool
"""

# New releases keep these for Nova, whose part the tests play.
_POLICY = """\
activate: role:admin or role:service
create_port_binding: role:admin or role:service
delete_port_binding: role:admin or role:service
"create_port:binding:profile": role:admin or role:service
"update_port:binding:profile": role:admin or role:service
"""


def ip(address):
    """The attributes of a port that asks for one address."""
    return {'fixed_ips': [{'ip_address': address}]}


class Neutron(neutron_api.Requests, process.Server):
    """:param config: {section: {option: value}}, over the defaults here."""

    prefix, is_wsgi = _BIN.parent, IS_WSGI

    def __init__(self, database, plugins=GUARDED, config=None, workers=1):
        super().__init__()
        self.db, self.plugins, self.workers = database, plugins, workers
        self.config = config or {}
        self.port = process.free_port()
        self.endpoint = f'http://127.0.0.1:{self.port}'
        self.headers = {}  # sent with every request: a token, say

    def _defaults(self):
        return {
            'DEFAULT': {
                'core_plugin': 'ml2',
                'service_plugins': self.plugins,
                'auth_strategy': 'noauth',
                'api_paste_config': f'{self.prefix}/etc/neutron/api-paste.ini',
                'state_path': self.dir,
                'bind_host': '127.0.0.1',
                'bind_port': self.port,
                'api_workers': self.workers,
                'rpc_workers': 1,
                'rpc_state_report_workers': 0,
                'transport_url': 'fake://',
                'allow_overlapping_ips': True,
                'notify_nova_on_port_status_changes': False,
                'notify_nova_on_port_data_changes': False,
            },
            'database': {'connection': self.db.url},
            'oslo_policy': {'policy_file': self.dir / 'policy.yaml'},
            'oslo_concurrency': {'lock_path': self.dir},
            'quotas': {
                f'quota_{kind}': -1
                for kind in ('network', 'subnet', 'port', 'router')
            },
            'ml2': {
                'type_drivers': 'flat,vlan,vxlan,geneve,gre',
                'tenant_network_types': 'vxlan',
                'mechanism_drivers': 'fault,openvswitch',
                'extension_drivers': 'port_security',
            },
            'ml2_type_vlan': {
                'network_vlan_ranges': 'physnet0:200:400,physnet1:200:400'
            },
            'ml2_type_vxlan': {'vni_ranges': '1:1000'},
            'ml2_type_geneve': {'vni_ranges': '1:20', 'max_header_size': 38},
            'ml2_type_gre': {'tunnel_id_ranges': '1:20'},
            # A test that wants the periodic worker turns it on.
            'consistency': {'scan_interval': 0},
            'consistency_neutron': {
                'auth_type': 'none',
                'endpoint_override': self.endpoint,
            },
        }

    def start(self):
        self.configure()
        self.launch()

    def configure(self):
        self.config_file = process.write_ini(
            self.dir / 'neutron.conf', self._defaults(), self.config
        )
        (self.dir / 'policy.yaml').write_text(_POLICY)
        drivers = self.dir / 'site' / 'test_drivers-1.dist-info'
        drivers.mkdir(parents=True, exist_ok=True)
        (drivers / 'METADATA').write_text(
            'Metadata-Version: 2.1\nName: test-drivers\nVersion: 1\n'
        )
        (drivers / 'entry_points.txt').write_text(_ENTRY_POINTS)
        self.env = process.environment(
            PYTHONPATH=os.pathsep.join(
                filter(None, [str(drivers.parent), os.getenv('PYTHONPATH')])
            ),
            PATH=f'{_BIN}{os.pathsep}{os.environ["PATH"]}',
            XDG_CACHE_HOME=str(self.dir),  # stevedore's list of entry points
            OS_NEUTRON_CONFIG_FILES=str(self.config_file),
        )

    def launch(self):
        if self.is_wsgi:
            self.process = self.spawn(
                'neutron',
                self.prefix / 'bin' / 'uwsgi',
                f'--http-socket=127.0.0.1:{self.port}',
                f'--processes={self.workers}',
                '--module=neutron.wsgi.api:application',
                '--master',
                '--need-app',
                '--lazy-apps',
                '--enable-threads',
                '--disable-logging',
                '--buffer-size=65535',
                '--add-header=Connection: close',
                f'--set=start-time={int(time.time())}',
                env=self.env,
            )
        else:
            self.process = self.run_service('neutron-server')
        self.wait()

    def restart(self):
        self.process.stop()
        # Killed workers may outlive their parent, with its socket.
        process.wait_until(lambda: process.is_free(self.port), 'the port')
        self.launch()

    def run_service(self, name):
        """Start a Neutron program, such as neutron-rpc-server."""
        return self.spawn(
            'neutron',
            _BIN / name,
            f'--config-file={self.config_file}',
            env=self.env,
        )

    def run_periodic_workers(self):
        """neutron-server runs the plugins' workers itself; uwsgi does not."""
        if IS_WSGI:
            self.run_service('neutron-periodic-workers')

    def wait(self):
        def answers():
            status = self.api('GET', 'networks?limit=1', timeout=30).status
            return status in (200, 401)

        self.process.wait_until(answers, 'Neutron')

    @property
    def log(self):
        text = (self.dir / 'neutron.log').read_text(errors='replace')
        return text.replace('\x1b[00m', '')  # oslo.log's end of colour

    @contextlib.contextmanager
    def refusing(self, host):
        """The fault driver binds no port there, as if its agent were dead."""
        marker = self.dir / f'down-{host}'
        marker.touch()
        try:
            yield
        finally:
            marker.unlink()

    def hold(self, stage):
        return holds.Hold(self.dir, stage)

    @contextlib.contextmanager
    def watch(self, hook='none', number=1, action='fail'):
        """The fault driver acts at that call of the hook. Yields a Watch."""
        watch = holds.Watch(self.dir)
        try:
            watch.begin(hook, number, action)
            yield watch
        finally:
            watch.end()

    # The database, read without any code of the product

    def leaked(self, subnet_id=None):
        """Addresses that IPAM holds and no port has."""
        return self._addresses(
            'SELECT a.ip_address, s.neutron_subnet_id FROM ipamallocations a '
            'JOIN ipamsubnets s ON s.id = a.ipam_subnet_id '
            'LEFT JOIN ipallocations p ON p.ip_address = a.ip_address '
            'AND p.subnet_id = s.neutron_subnet_id WHERE p.port_id IS NULL',
            subnet_id,
        )

    def unreserved(self, subnet_id=None):
        """Addresses that a port has and IPAM thinks free."""
        return self._addresses(
            'SELECT p.ip_address, p.subnet_id FROM ipamsubnets s '
            'JOIN ipallocations p ON p.subnet_id = s.neutron_subnet_id '
            'LEFT JOIN ipamallocations a ON a.ip_address = p.ip_address '
            'AND a.ipam_subnet_id = s.id WHERE a.ip_address IS NULL',
            subnet_id,
        )

    def _addresses(self, query, subnet_id):
        rows = self.db.sql(query)
        return sorted(row[0] for row in rows if subnet_id in (None, row[1]))
