"""What Keystone, Placement, Glance, Nova and Octavia have in common."""

import contextlib
import pathlib

from neutron_consistency.tests.servers import http
from neutron_consistency.tests.servers import process
from neutron_consistency.tests.servers import venvs

LAUNCHERS = pathlib.Path(__file__).with_name('launchers')


class Service(process.Server):
    """An OpenStack API with its own database."""

    pins = 'nova'  # in tools/pins
    name = None  # of its Python package
    config_name = None  # of the file that its WSGI application reads
    module = None  # of its WSGI application
    path = ''  # of its endpoint

    def __init__(self, database_server):
        super().__init__()
        self.venv = venvs.pinned(self.pins)
        self.db = database_server.create_database(self.name)
        self.port = process.free_port()
        self.endpoint = f'http://127.0.0.1:{self.port}{self.path}'

    def configure(self, *configs):
        common = {
            'DEFAULT': {'transport_url': 'fake://'},
            'database': {'connection': self.db.url},
            'oslo_concurrency': {'lock_path': self.dir},
        }
        self.config_file = process.write_ini(
            self.dir / self.config_name, common, *configs
        )
        self.env = process.environment(
            HOME=str(self.dir),
            **{f'OS_{self.name.upper()}_CONFIG_DIR': str(self.dir)},
        )
        # Without bytecode, every program would compile all that it imports.
        self.env.pop('PYTHONDONTWRITEBYTECODE', None)

    def manage(self, *commands):
        process.run(
            self.venv / 'bin' / 'python',
            LAUNCHERS / 'manage.py',
            self.name,
            self.config_file,
            *commands,
            env=self.env,
            cwd=self.dir,
        )

    def launch(self):
        self.process = self.spawn(
            self.name,
            self.venv / 'bin' / 'uwsgi',
            f'--http-socket=127.0.0.1:{self.port}',
            f'--module={self.module}:application',
            '--threads=4',
            '--need-app',
            '--disable-logging',
            '--buffer-size=65535',
            '--add-header=Connection: close',
            env=self.env,
        )
        self.process.wait_until(self._answers, self.name)

    def _answers(self):
        response = http.request('GET', self.endpoint, timeout=30)
        return response.status != http.CUT_OFF


class CatalogService(Service):
    """A service that authenticates with a Keystone, started or not yet."""

    type = None  # in the catalog
    headers = {}  # sent with every request

    def __init__(self, database_server, keystone):
        super().__init__(database_server)
        self.keystone = keystone

    def configure(self, *configs):
        authtoken = {'keystone_authtoken': self.keystone.authtoken('nova')}
        super().configure(authtoken, *configs)

    def api(self, method, path, body=None, user='admin', headers=None):
        return http.request(
            method,
            f'{self.endpoint}/{path}',
            body,
            {**self.headers, **self.keystone.headers(user), **(headers or {})},
        )

    @contextlib.contextmanager
    def api_down(self):
        self.process.stop()
        try:
            yield
        finally:
            self.launch()

    def call(self, method, path, body=None, **kwargs):
        """The body of the answer to a request that must succeed."""
        response = self.api(method, path, body, **kwargs)
        if not 200 <= response.status < 300:
            raise AssertionError(f'{method} {path}: {response[:2]}')
        return response.body
