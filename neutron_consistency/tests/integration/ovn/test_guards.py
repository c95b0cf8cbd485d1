from neutron_consistency.tests.functional import base
from neutron_consistency.tests.integration.ovn import clouds
from neutron_consistency.tests.servers import process
from neutron_consistency.tests.servers import schema
from neutron_consistency.tests.servers.neutron import ip

FIRST, SECOND, THIRD = (ip(f'10.0.0.{host}') for host in (10, 11, 12))
OVN_FAILED = "Mechanism driver 'ovn' failed in create_port_postcommit"
# Its bulk is one transaction, and its OVN driver is slow to connect again.
IS_16 = schema.RELEASE[0] == 16
LEFT_TO_OVNS_MAINTENANCE = (
    'SELECT resource_uuid FROM ovn_revision_numbers '
    'WHERE standard_attr_id IS NULL'
)


class BulkTest(base.TestCase):
    def use(self, cloud):
        self.cloud = cloud
        self.network, self.subnet = cloud.network()
        self.metadata = cloud.metadata_port(self.network)

    def fail_after_the_commit(self):
        faulty = {**SECOND, 'name': 'fail-postcommit'}
        response = self.cloud.bulk(self.network, FIRST, faulty, THIRD)
        self.assertEqual(500, response.status)

    def lose_the_northbound_server_in_mid_bulk(self):
        """By then the bulk has committed, and its first port is in OVN."""
        hold, bulk = self.held_bulk(
            self.cloud, 'postcommit', self.network, FIRST, SECOND, THIRD
        )
        failures = self.cloud.log.count(OVN_FAILED)
        self.cloud.ovn.halt('nb')
        try:
            hold.release()
            process.wait_until(
                lambda: self.cloud.log.count(OVN_FAILED) > failures,
                "OVN's driver to time out",
            )
        finally:
            # Until it is back, ML2's delete of the failed port may block.
            self.cloud.ovn.launch('nb')
        self.assertEqual(500, bulk.result().status)

    def assert_nothing_is_left(self, but_in_ovn=()):
        cloud, only_metadata = self.cloud, {self.metadata['id']}
        ports = {port['id'] for port in cloud.ports(self.network)}
        self.assertEqual(only_metadata, ports)
        in_ovn = cloud.ovn.switch_ports(self.network) - set(but_in_ovn)
        self.assertEqual(only_metadata, in_ovn)
        self.assertEqual([], cloud.leaked(self.subnet))
        self.assertEqual([], cloud.unreserved(self.subnet))

        again = cloud.bulk(self.network, FIRST, SECOND, THIRD)
        self.assertEqual(201, again.status)
        ports = {port['id'] for port in again.body['ports']}
        self.assertEqual(set(), ports - cloud.ovn.port_bindings())

    def assert_the_first_port_is_left(self):
        ports = self.cloud.ports(self.network)
        addresses = [a['ip_address'] for p in ports for a in p['fixed_ips']]
        self.assertIn('10.0.0.10', addresses)
        is_unreserved = '10.0.0.10' in self.cloud.unreserved(self.subnet)
        self.assertEqual(not IS_16, is_unreserved)

    def test_a_bad_address_leaves_nothing(self):
        self.use(clouds.guarded())
        response = self.cloud.bulk(self.network, FIRST, ip('192.0.2.1'))
        self.assertEqual(400, response.status)
        self.assert_nothing_is_left()

    def test_a_failure_after_the_commit_leaves_no_switch_port(self):
        self.use(clouds.guarded())
        self.fail_after_the_commit()
        self.assert_nothing_is_left()

    def test_on_stock_it_leaves_a_switch_port_with_a_free_address(self):
        self.use(clouds.stock())
        self.fail_after_the_commit()
        self.assertEqual(2, len(self.cloud.ovn.switch_ports(self.network)))
        self.assert_the_first_port_is_left()

    def test_a_northbound_outage_leaves_no_port_or_reservation(self):
        self.use(clouds.guarded())
        self.lose_the_northbound_server_in_mid_bulk()
        marked = self.cloud.db.column(LEFT_TO_OVNS_MAINTENANCE)
        self.assert_nothing_is_left(but_in_ovn=marked if IS_16 else ())

    def test_on_stock_it_leaves_ports_without_their_reservations(self):
        self.use(clouds.stock())
        self.lose_the_northbound_server_in_mid_bulk()
        self.assert_the_first_port_is_left()


class SegmentTest(base.TestCase):
    def test_the_metadata_port_survives_its_subnet_and_segment(self):
        cloud = clouds.guarded()
        network, segment = cloud.two_segments()
        subnet = cloud.subnet(network, '10.0.4.0/24', segment_id=segment)
        port = cloud.metadata_port(network)

        self.assertEqual(409, cloud.delete('segment', segment))
        self.assertEqual(port, cloud.metadata_port(network))

        self.assertEqual(204, cloud.delete('subnet', subnet))
        self.assertEqual(204, cloud.delete('segment', segment))
        self.assertEqual(port['id'], cloud.metadata_port(network)['id'])
        self.assertEqual({port['id']}, cloud.ovn.switch_ports(network))
        self.assertEqual(204, cloud.delete('network', network))
