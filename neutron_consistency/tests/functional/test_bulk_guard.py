import re
import uuid

from neutron_consistency.tests.functional import base
from neutron_consistency.tests.functional import plants
from neutron_consistency.tests.servers import schema
from neutron_consistency.tests.servers.neutron import ip


def once(stage):
    return {'name': f'deadlock-{stage}-{uuid.uuid4().hex}'}


class BulkGuardTest(base.TestCase):
    def setUp(self):
        super().setUp()
        self.cloud = base.guarded()
        self.network, self.subnet = self.cloud.network()

    def assert_nothing_leaked(self, ports):
        self.assertEqual(ports, len(self.cloud.ports(self.network)))
        self.assertEqual([], self.cloud.leaked(self.subnet))
        self.assertEqual([], self.cloud.unreserved(self.subnet))

    def logged(self):
        """Our lines about this test's subnet."""
        lines = re.findall(r'Bulk req-[-0-9a-f]+: (.*)', self.cloud.log)
        return [line for line in lines if self.subnet in line]

    def test_start_up_says_what_is_guarded(self):
        self.assertIn(
            'guards: bulk-ports, fence, segment-delete, network-delete, '
            'port-history, network-in-use, subnet-create, router-update, '
            'router-interface, floatingip-create, port-delete\n',
            self.cloud.log,
        )

    def test_a_healthy_bulk_is_served_in_silence(self):
        response = self.cloud.bulk(self.network, {}, ip('10.0.0.9'))
        self.assertEqual(201, response.status)
        self.assert_nothing_leaked(ports=2)
        self.assertEqual([], self.logged())
        statuses = 'SELECT DISTINCT status FROM ipamallocations'
        self.assertEqual(['ALLOCATED'], self.cloud.db.column(statuses))

    def test_the_caller_gets_neutrons_own_error(self):
        stock = base.stock()
        errors = [
            cloud.bulk(network, ip('10.0.0.100'), ip('10.0.1.100'))
            for cloud, network in (
                (stock, stock.network()[0]),
                (self.cloud, self.network),
            )
        ]
        self.assertEqual(*(error.body for error in errors))
        if schema.SPLITS_BULK:
            self.assertEqual(
                [f'released 10.0.0.100 in subnet {self.subnet}'],
                self.logged(),
            )

    def test_a_taken_address_stays_with_its_port(self):
        self.cloud.create('port', network_id=self.network, **ip('10.0.0.9'))
        response = self.cloud.bulk(self.network, {}, ip('10.0.0.9'))
        self.assertEqual(409, response.status)
        self.assert_nothing_leaked(ports=1)

    def test_several_networks_and_both_ip_versions(self):
        six = self.cloud.subnet(self.network, '2001:db8::/64')
        other, other_subnet = self.cloud.network()
        for stage in ('precommit', 'postcommit'):
            response = self.cloud.bulk(
                self.network,
                {},
                {'network_id': other},
                {'name': f'fail-{stage}'},
            )
            self.assertEqual(500, response.status)
            self.assert_nothing_leaked(ports=0)
            self.assertEqual([], self.cloud.ports(other))
            self.assertEqual([], self.cloud.leaked(other_subnet))
            self.assertEqual([], self.cloud.leaked(six))

    def test_a_deadlock_before_the_commit_is_retried(self):
        response = self.cloud.bulk(self.network, {}, once('precommit'))
        self.assertEqual(201, response.status)
        self.assert_nothing_leaked(ports=2)

    def test_a_retry_that_then_fails_leaves_nothing(self):
        response = self.cloud.bulk(
            self.network, once('precommit'), {'name': 'fail-precommit'}
        )
        self.assertEqual(500, response.status)
        self.assert_nothing_leaked(ports=0)

    def test_a_retry_after_the_commit_leaves_only_the_ports_it_returns(self):
        # A split bulk keeps its ids, so only one without survivors can retry.
        ports = [once('postcommit')] + ([] if schema.SPLITS_BULK else [{}])
        response = self.cloud.bulk(self.network, *ports)
        self.assertEqual(201, response.status)
        self.assert_nothing_leaked(ports=len(ports))

    def fail_while_another_request_takes_its_address(self, take):
        pause = self.cloud.hold('delete')
        self.addCleanup(pause.release)
        bulk = self.in_background(
            self.cloud.bulk,
            self.network,
            {**ip('10.0.0.8'), 'name': pause.name},
            {**ip('10.0.0.9'), 'name': 'fail-postcommit'},
        )
        pause.wait()  # ML2 has deleted the second port; we are at the first
        take('10.0.0.9')
        pause.release()
        self.assertEqual(500, bulk.result().status)

    def test_an_address_is_not_freed_from_under_its_next_owner(self):
        self.fail_while_another_request_takes_its_address(
            lambda address: self.cloud.bulk(self.network, ip(address))
        )
        self.assert_nothing_leaked(ports=1)

    def test_nor_from_under_a_next_owner_that_has_no_port_yet(self):
        # A bulk in flight has only its reservation.
        self.fail_while_another_request_takes_its_address(
            lambda address: plants.leak(self.cloud, self.subnet, address)
        )
        self.assertEqual(['10.0.0.9'], self.cloud.leaked(self.subnet))

    def test_a_port_that_cannot_be_deleted_keeps_its_reservation(self):
        response = self.cloud.bulk(
            self.network,
            {'name': 'fail-delete'},
            {},
            {'name': 'fail-postcommit'},
        )
        self.assertEqual(500, response.status)
        self.assert_nothing_leaked(ports=1)
        survivor = self.cloud.ports(self.network)[0]['id']
        refusal, deletion = sorted(self.logged())
        self.assertIn(
            f'could not delete port {survivor} (subnet {self.subnet}), which '
            'keeps its reservation',
            refusal,
        )
        self.assertIn('deleted port', deletion)

    def test_a_mac_is_compared_in_any_spelling(self):
        response = self.cloud.bulk(
            self.network,
            {'mac_address': 'fa:16:3e:00:00:0a'},
            {'mac_address': 'FA:16:3E:00:00:0A'},
            timeout=20,
        )
        self.assertEqual(409, response.status)
        error = response.body['NeutronError']
        self.assertEqual('MacAddressInUse', error['type'])

    def test_one_mac_may_be_on_two_networks(self):
        port = {'mac_address': 'fa:16:3e:00:00:0a'}
        other = {**port, 'network_id': self.cloud.network()[0]}
        response = self.cloud.bulk(self.network, port, other)
        self.assertEqual(201, response.status)


class OtherIpamTest(base.TestCase):
    def test_addresses_are_released_through_the_driver(self):
        cloud = self.start(config={'DEFAULT': {'ipam_driver': 'other'}})
        self.assertIn('guards: bulk-ports, segment-delete', cloud.log)
        network, _ = cloud.network()
        for bad in (ip('10.0.1.100'), {'name': 'fail-precommit'}):
            response = cloud.bulk(network, ip('10.0.0.100'), bad)
            self.assertIn(response.status, (400, 500))
            self.assertEqual([], cloud.leaked())
