"""One cloud for the suite, and a network of its own for each test."""

import testtools

from neutron_consistency.tests.servers import cli
from neutron_consistency.tests.servers import nova_cloud
from neutron_consistency.tests.servers import nova_server
from neutron_consistency.tests.servers import shared

# Faults of the computes, which launchers/nova_compute.py explains.
LEAKING_RESCHEDULE = 'reschedule keep-ports reallocate'


@shared.once
def cloud():
    return nova_cloud.Cloud()


class TestCase(testtools.TestCase):
    def setUp(self):
        super().setUp()
        self.cloud = cloud()
        self.neutron, self.nova = self.cloud.neutron, self.cloud.nova
        self.cli = cli.InProcess(self.neutron)
        self.project_id = self.cloud.keystone.projects['demo']
        self.network_id = self.neutron.create(
            'network', project_id=self.project_id, shared=True
        )['id']
        self.neutron.subnet(
            self.network_id, '10.0.0.0/24', project_id=self.project_id
        )
        self.scope = f'--network={self.network_id}'

    def begin_boot(self, faults='', nics=1, port=None):
        nic = {'port': port['id']} if port else {'uuid': self.network_id}
        server = nova_server.Server(self.cloud, faults, [nic] * nics)
        self.addCleanup(server.release)
        return server

    def boot(self, *args, **kwargs):
        return self.begin_boot(*args, **kwargs).wait('active')

    def create_port(self, user='member', **attributes):
        response = self.neutron.api(
            'POST',
            'ports',
            {'port': {'network_id': self.network_id, **attributes}},
            self.cloud.keystone.headers(user),
        )
        self.assertEqual(201, response.status, response.body)
        return response.body['port']

    def orphan(self, faults=''):
        """A port that Nova made, and left when it deleted the server."""
        server = self.boot(f'skip-delete {faults}')
        server.delete()
        [port] = server.ports()
        return port

    def forget_history(self, *ports):
        """Make them ports from before the plugin was installed."""
        self.neutron.db.sql(
            'DELETE FROM consistency_port_events WHERE port_id IN %s',
            [port['id'] for port in ports],
        )

    def bindings(self):
        """All that a repair could change in this network."""
        return self.neutron.db.sql(
            'SELECT p.id, p.device_id, p.device_owner, b.host, b.status '
            'FROM ports p JOIN ml2_port_bindings b ON b.port_id = p.id '
            'WHERE p.network_id = %s ORDER BY p.id, b.host',
            self.network_id,
        )

    def assert_ports(self, *expected):
        self.assertEqual(
            {port['id'] for port in expected},
            {port['id'] for port in self.neutron.ports(self.network_id)},
        )

    def assert_repaired(self, check, port):
        """An unattended pass repairs this and finds nothing else."""
        rows = self.cli.repair_now(self.scope, codes=[0])
        self.assertEqual(
            [(check, port['id'], 'safe', 'repaired')],
            [
                (row['check'], row['port_id'], row['repair'], row['outcome'])
                for row in rows
            ],
        )
        return rows[0]

    def assert_untouched(self, *checks):
        """An unattended repair changes nothing, and reports only these."""
        before = self.bindings()
        rows = self.cli.repair_now(self.scope, codes=[3 if checks else 0])
        self.assertEqual(before, self.bindings())
        self.assertEqual(
            [(check, 'approval', 'needs-approval') for check in checks],
            [(row['check'], row['repair'], row['outcome']) for row in rows],
        )
        return rows

    def approve(self, finding, *options):
        [row] = self.cli.repair_now(finding['id'], *options, codes=[0])
        self.assertEqual('repaired', row['outcome'])
