"""Requests that lose something under OVN, on stock and with the plugin."""

from concurrent import futures
import functools

import testtools

from neutron_consistency.tests.functional import base
from neutron_consistency.tests.functional import plants_routers
from neutron_consistency.tests.integration.refusals import clouds
from neutron_consistency.tests.integration.refusals import view
from neutron_consistency.tests.servers import neutron
from neutron_consistency.tests.servers import ovn
from neutron_consistency.tests.servers import process
from neutron_consistency.tests.servers import schema
from neutron_consistency.tests.servers import shared

MEMBER = clouds.identity(neutron.PROJECT, 'member,reader')
# Of the pinned releases; docs/faults.md has the whole range.
LOSES_GATEWAY = (23,) <= schema.RELEASE < (26, 0, 6)


class TestCase(base.TestCase):
    @functools.cached_property
    def cloud(self):
        return clouds.guarded_ovn()

    def external(self, cidr):
        network = self.cloud.create('network', **{'router:external': True})
        self.cloud.subnet(network['id'], cidr, enable_dhcp=False)
        return network['id']

    def routed(self):
        """Set a router, with a gateway and an interface, and a port."""
        self.public = self.external('198.51.100.0/24')
        self.router = plants_routers.router(self.cloud, self.public)
        network_id, subnet_id = self.cloud.network()
        plants_routers.attach(self.cloud, self.router, subnet_id=subnet_id)
        self.port = self.cloud.create('port', network_id=network_id)

    def gateway(self):
        router = self.cloud.show('router', self.router)
        return (
            router['external_gateway_info'],
            router.get('external_gateways'),
            self.cloud.ovn.router_ports(self.router),
            self.cloud.ovn.routes_and_nat(self.router),
        )


class RouterDeleteTest(TestCase):
    def is_kept(self):
        self.routed()
        before = self.gateway()
        answer = self.cloud.api(
            'DELETE', f'routers/{self.router}', None, MEMBER
        )
        self.assertEqual('RouterInUse', answer.body['NeutronError']['type'])
        return before == self.gateway()

    def test_the_gateway_is_kept(self):
        self.assertTrue(self.is_kept())

    def test_on_stock(self):
        self.cloud = clouds.stock_ovn()
        self.assertEqual(not LOSES_GATEWAY, self.is_kept())


class SubnetsAtOnceTest(TestCase):
    def unserved(self, network_id):
        """The subnets that lack metadata, in Neutron's rows or in OVN's."""
        port = self.cloud.metadata_port(network_id)
        (row,) = (
            row
            for row in self.cloud.ovn.northbound()['Logical_Switch_Port']
            if row['name'] == port['id']
        )
        served = {
            ip['subnet_id']
            for ip in port['fixed_ips']
            if f'{ip["ip_address"]}/' in row['external_ids']['neutron:cidrs']
            and f'/32,{ip["ip_address"]}'
            in self.cloud.ovn.dhcp_options(ip['subnet_id'])
        }
        return set(self.cloud.show('network', network_id)['subnets']) - served

    def overtake(self):
        """The second reads the port before the first has written it."""
        cloud = self.cloud
        network_id, _ = cloud.network()
        with cloud.watch('update_port_precommit', 1, 'hold') as watch:
            first = self.in_background(cloud.subnet, network_id, '10.1.0.0/24')
            watch.wait()
            second = self.in_background(
                cloud.subnet, network_id, '10.2.0.0/24'
            )
            process.wait_until(
                lambda: second.done() or cloud.db.lock_waits(), 'the second'
            )
        first.result(), second.result()
        return self.unserved(network_id)

    def test_each_of_two_has_metadata(self):
        self.assertEqual(set(), self.overtake())

    def test_on_stock(self):
        """16.0.0 asks for every subnet's address, and so wins this race."""
        self.cloud = clouds.stock_ovn()
        self.assertEqual(schema.RELEASE >= (17,), len(self.overtake()))

    def test_each_of_six_has_metadata(self):
        network_id = self.cloud.create('network')['id']
        cidrs = [f'10.{n}.0.0/24' for n in range(6)]
        with futures.ThreadPoolExecutor(len(cidrs)) as pool:
            list(pool.map(self.cloud.subnet, [network_id] * 6, cidrs))
        self.assertEqual(set(), self.unserved(network_id))

    @testtools.skipIf(schema.RELEASE < (17,), 'it keeps the address')
    def test_a_subnet_without_dhcp_gives_only_its_own_address_back(self):
        network_id, subnet_id = self.cloud.network()
        self.cloud.subnet(network_id, '10.1.0.0/24')
        self.cloud.update('subnet', subnet_id, enable_dhcp=False)
        port = self.cloud.metadata_port(network_id)
        self.assertEqual(1, len(port['fixed_ips']))
        self.assertEqual({subnet_id}, self.unserved(network_id))


@testtools.skipIf(schema.RELEASE < (24,), 'it has one gateway')
class SeveralGatewaysTest(TestCase):
    def setUp(self):
        super().setUp()
        self.routed()
        self.second = self.external('203.0.113.0/24')

    def change(self, status, verb, *network_ids):
        path = f'routers/{self.router}/{verb}_external_gateways'
        infos = [{'network_id': id} for id in network_ids]
        body = {'router': {'external_gateways': infos}}
        answer = self.cloud.api('PUT', path, body, MEMBER)
        self.assertEqual(status, answer.status, answer.body)

    def full(self):
        network_id = self.external('10.99.0.0/30')
        plants_routers.router(self.cloud, network_id)
        return network_id

    def test_a_members_refused_requests_change_nothing(self):
        full, before = self.full(), self.gateway()
        for verb in 'add', 'update':
            self.change(409, verb, self.second, full)
            self.assertEqual(before, self.gateway())
        self.assertEqual(1, len(self.cloud.ports(self.second)))  # metadata

        self.change(200, 'add', self.second)
        self.cloud.create(
            'floatingip',
            floating_network_id=self.public,
            port_id=self.port['id'],
        )
        before = self.gateway()
        self.change(409, 'remove', self.second, self.public)
        self.assertEqual(before, self.gateway())
        self.change(200, 'remove', self.second)

    def test_a_failed_add_keeps_the_first_gateway_that_a_neighbour_chose(self):
        self.change(200, 'add', self.second)
        third, full = self.external('192.0.2.0/24'), self.full()
        with self.cloud.watch('create_port_postcommit', 1, 'hold') as watch:
            add = self.in_background(self.change, 409, 'add', third, full)
            watch.wait()
            self.change(200, 'update', self.second, self.public)
        add.result()
        networks = [each['network_id'] for each in self.gateway()[1]]
        self.assertEqual([self.second, self.public], networks)

    def test_ports_that_were_made_first_become_the_gateways(self):
        third = self.external('192.0.2.0/24')
        self.change(200, 'update', self.second, third)
        _, gateways, in_ovn, routes = self.gateway()
        networks = [each['network_id'] for each in gateways]
        self.assertEqual([self.second, third], networks)
        path = f'ports?device_id={self.router}'
        ports = self.cloud.expect(200, 'GET', path)['ports']
        self.assertEqual({port['id'] for port in ports}, in_ovn)
        self.assertEqual(
            [2, 2], [len(self.cloud.ports(id)) for id in networks]
        )
        self.assertNotIn('198.51.100.', routes)

    def test_no_port_is_made_on_a_network_that_the_member_cannot_see(self):
        hidden = self.cloud.create('network', project_id='c' * 32)['id']
        with self.cloud.watch() as watch:
            self.change(404, 'update', self.second, hidden)
        self.assertEqual([], watch.calls)


@testtools.skipIf(schema.RELEASE < (24,), 'it has one gateway')
class QosTest(TestCase):
    def test_a_refused_update_of_several_gateways_keeps_the_policy(self):
        config = {'ml2': {'extension_drivers': 'port_security,qos'}}
        self.cloud = cloud = self.useFixture(
            ovn.OvnCloud(
                shared.neutron_database(),
                f'{ovn.GUARDED},qos',
                config,
                workers=2,
            )
        )
        self.routed()
        body = {'policy': {'name': 'new', 'project_id': neutron.PROJECT}}
        policy = cloud.expect(201, 'POST', 'qos/policies', body)['policy']
        taken = cloud.create('port', network_id=self.public)['fixed_ips']
        before = self.gateway()
        infos = [
            {**before[0], 'qos_policy_id': policy['id']},
            {'network_id': self.public, 'external_fixed_ips': taken},
        ]
        path = f'routers/{self.router}/update_external_gateways'
        body = {'router': {'external_gateways': infos}}
        self.assertIn(cloud.api('PUT', path, body).status, (400, 409))
        self.assertEqual(before, self.gateway())

        # A neighbour's request sets the policy while ours fails.
        further = [{'network_id': self.external('192.0.2.0/24')}]
        add = path.replace('update_', 'add_')
        cloud.expect(
            200, 'PUT', add, {'router': {'external_gateways': further}}
        )
        its, infos[0] = infos[0], before[0]
        with cloud.watch('delete_port_postcommit', 1, 'hold') as watch:
            refused = self.in_background(cloud.api, 'PUT', path, body)
            watch.wait()
            cloud.update('router', self.router, external_gateway_info=its)
        self.assertIn(refused.result().status, (400, 409))
        self.assertEqual(policy['id'], self.gateway()[0]['qos_policy_id'])


@testtools.skipIf(schema.RELEASE < (17,), 'OVN has no port forwardings')
class PortDeleteTest(TestCase):
    def lost_rows(self):
        self.routed()
        cloud, port = self.cloud, self.port
        ip = cloud.create('floatingip', floating_network_id=self.public)
        forwarding = {
            'internal_port_id': port['id'],
            'internal_ip_address': port['fixed_ips'][0]['ip_address'],
            'internal_port': 22,
            'external_port': 2222,
            'protocol': 'tcp',
        }
        path = f'floatingips/{ip["id"]}/port_forwardings'
        cloud.expect(201, 'POST', path, {'port_forwarding': forwarding})

        def balancers():
            rows = cloud.ovn.northbound()['Load_Balancer']
            return view.counted({'ovn': rows}, {})

        before = balancers()
        with cloud.watch('delete_port_precommit'):
            self.assertEqual(500, cloud.delete('port', port['id']))
        return view.differences(before, balancers())

    def test_a_refused_one_keeps_the_forwarding(self):
        self.assertEqual([], self.lost_rows())

    def test_on_stock(self):
        self.cloud = clouds.stock_ovn()
        self.assertEqual(1, len(self.lost_rows()))


@testtools.skipIf(schema.RELEASE < (29,), 'it has no EVPN')
class EvpnTest(TestCase):
    def test_a_network_that_is_still_in_one_loses_nothing(self):
        cloud, external = self.cloud, self.external('10.5.0.0/24')
        cloud.create('floatingip', floating_network_id=external)
        for id in cloud.network()[0], external:
            cloud.db.without_foreign_keys(
                f"INSERT INTO evpn_networks VALUES ('{id}', 'router')"
            )
            before = cloud.show('network', id), cloud.ports(id)
            answer = cloud.api('DELETE', f'networks/{id}', timeout=60)
            self.assertEqual(
                before, (cloud.show('network', id), cloud.ports(id))
            )
            self.assertEqual(409, answer.status)
            self.assertIn('EVPN', answer.body['NeutronError']['message'])
            cloud.db.sql('DELETE FROM evpn_networks')
            self.assertEqual(204, cloud.delete('network', id))
