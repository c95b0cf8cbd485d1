"""One cloud for the suite, and a network of its own for each test."""

import testtools

from neutron_consistency.tests.servers import cli
from neutron_consistency.tests.servers import northbound
from neutron_consistency.tests.servers import octavia
from neutron_consistency.tests.servers import process
from neutron_consistency.tests.servers import shared

BALANCERS = 'v2/lbaas/loadbalancers'
CHECKS = '--check=octavia-*'
NO_CATALOG = {'consistency_neutron': {'region_name': 'elsewhere'}}


@shared.once
def cloud():
    return octavia.Cloud()


class TestCase(testtools.TestCase):
    def setUp(self):
        super().setUp()
        self.cloud = cloud()
        self.neutron, self.octavia = self.cloud.neutron, self.cloud.octavia
        self.ovn = northbound.Tools(self.neutron.ovn)
        self.cli = cli.InProcess(self.neutron)
        self.project_id = self.cloud.keystone.projects['demo']
        self.network_id, self.subnet_id = self.network()
        self.scope = f'--network={self.network_id}'

    def network(self):
        own = {'project_id': self.project_id}
        id = self.neutron.create('network', **own)['id']
        return id, self.neutron.subnet(id, '10.0.0.0/24', **own)

    def port(self, **attributes):
        """A port that the member creates."""
        response = self.neutron.api(
            'POST',
            'ports',
            {'port': {'network_id': self.network_id, **attributes}},
            self.cloud.keystone.headers('member'),
        )
        self.assertEqual(201, response.status, response.body)
        return response.body['port']

    def named(self, prefix):
        ports = self.neutron.ports(self.network_id)
        return [port for port in ports if port['name'].startswith(prefix)]

    def post(self, provider, **attributes):
        if 'vip_port_id' not in attributes:
            attributes.setdefault('vip_subnet_id', self.subnet_id)
        body = {'loadbalancer': {'provider': provider, **attributes}}
        return self.octavia.api('POST', BALANCERS, body, user='member')

    def balancer(self, provider, **attributes):
        response = self.post(provider, **attributes)
        self.assertEqual(201, response.status, response.body)
        created = response.body['loadbalancer']
        self.addCleanup(self.set_status, created, 'DELETED')
        if provider == 'ovn':
            self.wait(created, 'ACTIVE')
        return created

    def leak(self, provider):
        """Octavia makes the VIP's port before it refuses the listeners."""
        before = self.neutron.ports(self.network_id)
        twice = [{'protocol': 'TCP', 'protocol_port': 80}] * 2
        self.assertEqual(409, self.post(provider, listeners=twice).status)
        known = {port['id'] for port in before}
        after = self.neutron.ports(self.network_id)
        [port] = (each for each in after if each['id'] not in known)
        return port

    def wait(self, balancer, status):
        query = 'SELECT provisioning_status FROM load_balancer WHERE id = %s'
        process.wait_until(
            lambda: self.octavia.db.column(query, balancer['id']) == [status],
            f'the load balancer to be {status}',
            30,
        )

    def set_status(self, balancer, status):
        self.octavia.db.sql(
            'UPDATE load_balancer SET provisioning_status = %s WHERE id = %s',
            status,
            balancer['id'],
        )

    def found(self, command=None):
        return (command or self.cli).findings(self.scope, CHECKS)

    def assert_found(self, *ports, command=None):
        found = self.found(command)
        self.assertEqual(
            sorted((port['id'], 'approval') for port in ports),
            sorted((each['port_id'], each['repair']) for each in found),
        )
        return found

    def delete_and_undo(self, port):
        """Only an approved repair deletes it. Return the port that is back."""
        [finding] = self.assert_found(port)
        [row] = self.cli.repair_now(self.scope, CHECKS, codes=[3])
        self.assertEqual('needs-approval', row['outcome'])
        [row] = self.cli.repair_now(finding['id'])
        self.assertEqual('repaired', row['outcome'], row)
        self.assertIsNone(self.neutron.show('port', port['id']))
        self.assert_found()

        result = self.cli.run('undo', finding['id'])
        self.assertEqual(0, result.code, result)
        [back] = self.named(port['name'])
        for key in ('fixed_ips', 'device_id', 'device_owner', 'project_id'):
            self.assertEqual(port[key], back[key])
        self.assert_found(back)
        return back

    def explained(self, port_id, command=None):
        rows = (command or self.cli).json(
            'explain', 'network', self.network_id, codes=(0, 1, 3)
        )
        [row] = (row for row in rows if row['resource_id'] == port_id)
        return row
