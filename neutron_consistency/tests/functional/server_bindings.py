"""A server's port in a real Neutron, and a stand-in for Nova that has it."""

from neutron_consistency.tests.functional import plants
from neutron_consistency.tests.servers import cli
from neutron_consistency.tests.servers import neutron
from neutron_consistency.tests.servers import nova_stand_in

HOST, PROFILE = 'binding:host_id', 'binding:profile'
NOVAS_HOST = 'OS-EXT-SRV-ATTR:host'
OFFLOADED = {'status': 'SHELVED_OFFLOADED', NOVAS_HOST: None}


class ServersPort:
    """Mixed into a test case that has a `cloud`."""

    def boot(self, host, network_id=None):
        self.nova = self.useFixture(nova_stand_in.Nova(page_size=2))
        self.port = self.cloud.create(
            'port',
            network_id=network_id or self.cloud.network()[0],
            device_owner='compute:nova',
            device_id=plants.new_id(),
            **{HOST: host},
        )
        self.nova.running = [self.port['device_id']]
        self.nova.project_id = neutron.PROJECT
        self.nova.macs = [self.port['mac_address']]
        self.nova.state = {NOVAS_HOST: host}
        self.cli = self.cli_with()

    def cli_with(self, **sections):
        return cli.InProcess(
            self.cloud, {'nova': self.nova.options, **sections}
        )

    def update(self, **values):
        self.cloud.update('port', self.port['id'], **values)

    def bindings(self):
        return list(
            self.cloud.db.sql(
                'SELECT host, status, vif_type FROM ml2_port_bindings '
                'WHERE port_id = %s ORDER BY host',
                self.port['id'],
            )
        )

    def lose_active_binding(self, host, other_host):
        """As when a rollback deletes the binding that was just activated."""
        path = f'ports/{self.port["id"]}/bindings/{other_host}'
        plants.bind(self.cloud, self.port, other_host)
        self.cloud.expect(200, 'PUT', f'{path}/activate')
        self.cloud.expect(204, 'DELETE', path)
        self.assertEqual([(host, 'INACTIVE', 'unbound')], self.bindings())

    def found(self):
        network = f'--network={self.port["network_id"]}'
        return self.cli.findings('--check=binding-*', network)

    def only(self, check, repair='approval'):
        found = self.found()
        self.assertEqual(
            [(check, repair)], [(f['check'], f['repair']) for f in found]
        )
        return found[0]

    def repair(self, check):
        finding = self.only(check)
        rows = self.cli.repair_now(finding['id'], codes=[0, 1])
        self.assertEqual(['repaired'], [r['outcome'] for r in rows], rows)
        self.assertEqual([], self.found())
        return finding

    def undo(self, finding):
        result = self.cli.run('undo', finding['id'])
        self.assertEqual(0, result.code, result)
        self.assertEqual(finding, self.only(finding['check']))
