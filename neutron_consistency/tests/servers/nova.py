"""A real Nova with one cell, whose two computes run the fake driver."""

import contextlib
import shutil
import subprocess

from neutron_consistency.tests.servers import process
from neutron_consistency.tests.servers import service

# Neutron's fault driver binds ports on hosts with such names.
HOSTS = ('node-any-1', 'node-any-2')
PAGE_SIZE = 10  # so that a list of servers has several pages


class Nova(service.CatalogService):
    """The API starts with the fixture, the rest with run_services().

    :param cell_server: a MariaDB for the cell alone, which cell_down() stops.
    """

    name = 'nova'
    type = 'compute'
    config_name = 'nova.conf'
    module = 'nova.wsgi.osapi_compute'
    path = '/v2.1'
    headers = {'OpenStack-API-Version': 'compute 2.90'}

    def __init__(self, database_server, cell_server, keystone, transport_url):
        super().__init__(cell_server, keystone)
        self._transport_url = transport_url
        self.api_db = database_server.create_database('nova_api')
        self.cell0_db = database_server.create_database('nova_cell0')

    def _config(self):
        credentials = self.keystone.credentials('nova')
        return {
            'DEFAULT': {
                'host': 'controller',
                'my_ip': '127.0.0.1',
                'state_path': self.dir,
                'transport_url': self._transport_url,
                'compute_driver': 'fake.FakeDriverWithoutFakeNodes',
                'max_concurrent_builds': 0,
                'max_concurrent_live_migrations': 0,
                'periodic_fuzzy_delay': 0,
                # On by default up to Nova 30. It sees only Server.heal()'s.
                'heal_instance_info_cache_interval': 2,
                'service_down_time': 3600,
                # DELETE is a soft delete; forceDelete is the real one.
                'reclaim_instance_interval': 86400,
            },
            'api': {'max_limit': PAGE_SIZE},
            'api_database': {'connection': self.api_db.url},
            'compute': {'consecutive_build_service_disable_threshold': 0},
            'conductor': {'workers': 1},
            'database': {'max_retries': 1, 'retry_interval': 1},
            'neutron': credentials,
            'oslo_messaging_notifications': {'driver': 'noop'},
            'placement': credentials,
            'quota': {'instances': -1, 'cores': -1, 'ram': -1},
            'scheduler': {'workers': 1, 'discover_hosts_in_cells_interval': 2},
            'service_user': {**credentials, 'send_service_user_token': True},
            'vnc': {'enabled': False},
        }

    def start(self):
        self.configure(self._config())
        shutil.copy(self.venv / 'etc' / 'nova' / 'api-paste.ini', self.dir)
        self.manage(
            'api_db sync',
            f'cell_v2 map_cell0 --database_connection={self.cell0_db.url}',
            'cell_v2 create_cell',
            'db sync',
        )
        self.launch()

    def run_services(self):
        """Start what needs Keystone, Placement and RabbitMQ to be up."""
        programs = self.venv / 'bin'
        for name in ('nova-conductor', 'nova-scheduler'):
            self._run(name, programs / name)
        for host in HOSTS:
            # A compute keeps its identity in its state directory.
            state = self.dir / host
            (state / 'instances').mkdir(parents=True)
            own = process.write_ini(
                state / 'host.conf',
                {'DEFAULT': {'host': host, 'state_path': state}},
            )
            launcher = service.LAUNCHERS / 'nova_compute.py'
            self._run(host, programs / 'python', launcher, config_file=own)

    def _run(self, name, *program, config_file=None):
        files = filter(None, [self.config_file, config_file])
        options = [f'--config-file={path}' for path in files]
        self.spawn(name, *program, *options, env=self.env)

    def count_hosts(self):
        return len(self.api_db.sql('SELECT id FROM host_mappings'))

    def archive_deleted_servers(self):
        argv = [
            self.venv / 'bin' / 'nova-manage',
            f'--config-file={self.config_file}',
            *('db', 'archive_deleted_rows', '--until-complete'),
        ]
        done = subprocess.run(argv, env=self.env, capture_output=True)
        if done.returncode != 1:  # which says that rows were archived
            raise RuntimeError(done)

    @contextlib.contextmanager
    def cell_down(self):
        self.db.server.halt()
        try:
            yield
        finally:
            self.db.server.launch()

    @contextlib.contextmanager
    def host_down(self, host):
        found = self.call('GET', f'os-services?host={host}')['services']
        path = f'os-services/{found[0]["id"]}'
        self.call('PUT', path, {'forced_down': True})
        try:
            yield
        finally:
            self.call('PUT', path, {'forced_down': False})
