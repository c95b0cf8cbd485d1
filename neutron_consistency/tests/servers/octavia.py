"""A real Octavia API with the OVN and amphora providers, around a Neutron.

The amphora provider makes its VIP ports in Neutron. It has the no-op compute
driver and no worker, so its load balancers stay as a test's SQL leaves them.
"""

from concurrent import futures

import fixtures

from neutron_consistency.tests.servers import keystone
from neutron_consistency.tests.servers import ovn
from neutron_consistency.tests.servers import process
from neutron_consistency.tests.servers import service
from neutron_consistency.tests.servers import shared

PAGE_SIZE = 2  # so that a list has several pages


class Neutron(keystone.Neutron, ovn.OvnCloud):
    pass


class Octavia(service.CatalogService):
    """The database is made with the fixture, the rest with serve()."""

    name = pins = 'octavia'
    type = 'load-balancer'
    config_name = 'octavia.conf'
    module = 'octavia_api'

    def start(self):
        self.configure()
        self._run(process.run, 'db-manage', 'upgrade', 'head')

    def _run(self, how, name, *arguments):
        program = self.venv / 'bin' / f'octavia-{name}'
        config = f'--config-file={self.config_file}'
        return how(program, config, *arguments, env=self.env)

    def serve(self, neutron):
        credentials = self.keystone.credentials('nova')
        self.configure(
            {
                'api_settings': {
                    'enabled_provider_drivers': 'amphora:a,ovn:o',
                    'pagination_max_limit': PAGE_SIZE,
                },
                'certificates': {'cert_manager': 'noop_cert_manager'},
                'controller_worker': {
                    'amphora_driver': 'amphora_noop_driver',
                    'compute_driver': 'compute_noop_driver',
                    'image_driver': 'image_noop_driver',
                    'network_driver': 'allowed_address_pairs_driver',
                },
                'driver_agent': {
                    f'{name}_socket_path': self.dir / f'{name}.sock'
                    for name in ('status', 'stats', 'get')
                },
                'neutron': {**credentials, 'valid_interfaces': 'public'},
                'oslo_messaging': {'topic': 'octavia'},
                'ovn': {
                    f'ovn_{side}_connection': neutron.ovn.remote(side)
                    for side in ('nb', 'sb')
                },
                'service_auth': credentials,
            }
        )
        self.env['PYTHONPATH'] = str(service.LAUNCHERS)
        self._run(lambda *a, **k: self.spawn('agent', *a, **k), 'driver-agent')
        self.launch()


class Cloud(fixtures.Fixture):
    def _setUp(self):
        databases = shared.database_server()
        self.keystone = keystone.Keystone(databases)
        self.octavia = Octavia(databases, self.keystone)
        with futures.ThreadPoolExecutor(1) as pool:
            job = pool.submit(self.useFixture, self.octavia)
            self.useFixture(self.keystone)
            self.keystone.register(Octavia.type, self.octavia.endpoint)
            self.neutron = self.useFixture(
                Neutron(
                    self.keystone,
                    shared.neutron_database(),
                    plugins=ovn.GUARDED,
                )
            )
        job.result()
        self.neutron.stop_maintenance()
        self.octavia.serve(self.neutron)
