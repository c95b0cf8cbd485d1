"""The guards that take a lock, with the rival on the other Galera node."""

from neutron_consistency.tests.functional import base
from neutron_consistency.tests.integration.galera import test_races
from neutron_consistency.tests.servers import mariadb
from neutron_consistency.tests.servers import neutron
from neutron_consistency.tests.servers import shared


@shared.once
def on_the_other_node():
    node = test_races.cluster().nodes[1]
    return neutron.Neutron(mariadb.Database(node, test_races.fenced().db.name))


class RivalTest(base.TestCase):
    def setUp(self):
        super().setUp()
        self.cloud, self.other = test_races.fenced(), on_the_other_node()

    def race(self, hook, request, rival):
        """No lock crosses nodes, so the rival ends while the first is held."""
        with self.cloud.watch(hook, 1, 'hold') as watch:
            first = self.in_background(self.cloud.api, *request)
            watch.wait()
            second = self.other.api(*rival)
        return first.result().status, second.status

    def post(self, kind, **attributes):
        attributes['project_id'] = neutron.PROJECT
        return 'POST', f'{kind}s', {kind: attributes}

    def test_a_new_port_keeps_its_subnet_from_a_network_delete(self):
        network, subnet = self.cloud.network()
        statuses = self.race(
            'delete_subnet_precommit',
            ('DELETE', f'networks/{network}'),
            self.post('port', network_id=network),
        )
        self.assertEqual((409, 201), statuses)
        (port,) = self.cloud.ports(network)
        self.assertEqual(subnet, port['fixed_ips'][0]['subnet_id'])

    def test_floating_ips_go_only_with_their_network(self):
        """The delete cannot wait for the port, so the port is refused."""
        network = self.cloud.create('network', **{'router:external': True})
        self.cloud.subnet(network['id'], '192.0.2.0/24', enable_dhcp=False)
        self.cloud.create('floatingip', floating_network_id=network['id'])
        statuses = self.race(
            'create_port_precommit',
            self.post('port', network_id=network['id']),
            ('DELETE', f'networks/{network["id"]}'),
        )
        self.assertEqual((404, 204), statuses)
        self.assertEqual([], self.cloud.ports(network['id']))

    def test_a_gateway_set_twice_has_one_port(self):
        network = self.cloud.create('network', **{'router:external': True})
        self.cloud.subnet(network['id'], '192.0.2.0/24', enable_dhcp=False)
        body = {'external_gateway_info': {'network_id': network['id']}}
        path = f'routers/{self.cloud.create("router")["id"]}'
        request = ('PUT', path, {'router': body})
        statuses = self.race('create_port_postcommit', request, request)
        self.assertEqual((200, 200), statuses)
        self.assertEqual(1, len(self.cloud.ports(network['id'])))

    def test_one_port_goes_to_one_router(self):
        port = self.cloud.create('port', network_id=self.cloud.network()[0])
        routers = [self.cloud.create('router')['id'] for _ in range(2)]
        body = {'port_id': port['id']}
        statuses = self.race(
            'update_port_precommit',
            *[
                ('PUT', f'routers/{r}/add_router_interface', body)
                for r in routers
            ],
        )
        self.assertEqual((409, 200), statuses)
        now = self.cloud.show('port', port['id'])
        self.assertEqual(routers[1], now['device_id'])

    def test_a_network_gets_one_of_two_equal_subnets(self):
        network = self.cloud.create('network')['id']
        request = self.post(
            'subnet', network_id=network, cidr='10.0.0.0/24', ip_version=4
        )
        statuses = self.race('create_subnet_precommit', request, request)
        self.assertEqual((400, 201), statuses)
