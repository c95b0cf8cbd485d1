"""ipam_driver = consistency in a real Neutron server."""

from neutron_consistency.tests.functional import base
from neutron_consistency.tests.functional import plants
from neutron_consistency.tests.integration.ipam import clouds
from neutron_consistency.tests.servers import neutron
from neutron_consistency.tests.servers import process
from neutron_consistency.tests.servers.neutron import ip

POOL = ['10.0.0.10', '10.0.0.11', '10.0.0.12']
DHCP = {'device_owner': 'network:dhcp'}
RESERVE = (
    'INSERT INTO ipamallocations (ip_address, status, ipam_subnet_id) '
    "SELECT %s, 'ALLOCATED', id FROM ipamsubnets"
)


def addresses(*ports):
    return sorted(ip['ip_address'] for p in ports for ip in p['fixed_ips'])


class ServerTestCase(base.ReconcilerTestCase):
    def the_cloud(self):
        return clouds.with_plugin()

    def setUp(self):
        super().setUp()
        self.network, self.subnet = self.cloud.network(
            allocation_pools=[{'start': POOL[0], 'end': POOL[-1]}]
        )

    def port(self, cloud, **attributes):
        return cloud.create('port', network_id=self.network, **attributes)

    def assert_consistent(self):
        self.assertEqual([], self.cloud.leaked() + self.cloud.unreserved())


class ChoiceTest(ServerTestCase):
    def test_a_bulk_counts_its_subnet_once(self):
        with self.db.logged_statements() as statements:
            bulk = self.cloud.bulk(self.network, {}, {}, {})
        self.assertEqual(POOL, addresses(*bulk.body['ports']))
        self.assertEqual(1, len(clouds.counts(statements)))

    def test_a_bulk_fills_one_subnet_and_goes_on_in_the_next(self):
        self.cloud.subnet(self.network, '10.0.1.0/30')
        self.cloud.subnet(self.network, '2001:db8::/64')
        bulk = self.cloud.bulk(self.network, *[{}] * 4)
        given = addresses(*bulk.body['ports'])
        self.assertEqual([*POOL, '10.0.1.2'], given[:4])
        self.assertEqual(4, len(set(given[4:])))
        self.assert_consistent()

    def test_an_update_takes_the_last_addresses(self):
        port = self.port(self.cloud)
        more = [*port['fixed_ips'], *[{'subnet_id': self.subnet}] * 2]
        port = self.cloud.update('port', port['id'], fixed_ips=more)
        self.assertEqual(POOL, addresses(port))

    def collide(self, address, *ports):
        """A rival reserves the address, and commits once we wait for it."""
        before = len(clouds.retries(self.cloud))
        with self.db.uncommitted(RESERVE, address):
            bulk = self.in_background(self.cloud.bulk, self.network, *ports)
            process.wait_until(self.db.lock_waits, 'the collision', pause=0.3)
        response = bulk.result()
        self.assertIn('IpamAllocation', clouds.retries(self.cloud)[before])
        return response

    def test_neutron_retries_after_a_collision(self):
        bulk = self.collide(POOL[0], DHCP)
        self.assertEqual([POOL[1]], addresses(*bulk.body['ports']))

    def test_a_bulk_that_loses_the_last_address_is_refused(self):
        bulk = self.collide(POOL[1], {}, {}, {})
        error = bulk.body['NeutronError']['type']
        self.assertEqual('IpAddressGenerationFailure', error)
        self.assertEqual([POOL[1]], self.cloud.leaked())  # the rival's

    def test_a_retried_bulk_gets_the_whole_pool(self):
        last = {'name': 'deadlock-precommit-ipam'}
        bulk = self.cloud.bulk(self.network, {}, {}, last)
        self.assertEqual(POOL, addresses(*bulk.body['ports']))
        self.assert_consistent()


class SharedDatabaseTest(ServerTestCase):
    def test_both_drivers_serve_one_pool_and_refuse_alike(self):
        stock = self.start(self.db, plugins=neutron.STOCK)
        alone = self.start(
            self.db, plugins=neutron.STOCK, config=clouds.config()
        )
        ports = [self.port(cloud) for cloud in (stock, alone, self.cloud)]
        self.assertEqual(POOL, addresses(*ports))

        for attributes in ({}, ip(POOL[0])):
            body = {'project_id': neutron.PROJECT, **attributes}
            body = {'port': {'network_id': self.network, **body}}
            expected = stock.api('POST', 'ports', body)
            self.assertEqual(409, expected.status)
            refusal = alone.api('POST', 'ports', body)
            self.assertEqual(expected[:2], refusal[:2])

        for port, other in zip(ports, (alone, stock)):
            self.assertEqual(204, other.delete('port', port['id']))
            self.assertEqual(addresses(port), addresses(self.port(other)))
        self.assert_consistent()


class PluginTest(ServerTestCase):
    """The guards and checks take our driver for the internal one."""

    def test_a_failed_bulk_leaks_nothing(self):
        for bad in (ip('192.0.2.1'), {'name': 'fail-postcommit'}):
            bulk = self.cloud.bulk(self.network, {}, {}, bad)
            self.assertIn(bulk.status, (400, 500))
            self.assertEqual([], self.cloud.ports(self.network))
            self.assert_consistent()

    def test_the_fence_is_on(self):
        self.assertIn('guards: bulk-ports, fence', self.cloud.log)

    def test_every_ipam_check_finds_its_fault(self):
        ours = [p for p in plants.PLANTS.values() if 'ipam-' in p.check]
        self.assertNotEqual([], ours)
        for plant in ours:
            base.empty(self.db)
            plant.run(self.cloud)
            found = [finding['check'] for finding in self.cli.findings()]
            self.assertEqual([plant.check], found)
