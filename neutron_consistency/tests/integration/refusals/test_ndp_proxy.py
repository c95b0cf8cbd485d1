"""Refused router requests beside a plugin that has a say in gateways."""

from importlib import util

import testtools

from neutron_consistency.tests.functional import base
from neutron_consistency.tests.servers import neutron
from neutron_consistency.tests.servers import shared


@shared.once
def with_ndp_proxies():
    database = shared.neutron_database(migrate=False)
    return neutron.Neutron(database, 'router,ndp_proxy,consistency', workers=2)


@testtools.skipUnless(
    util.find_spec('neutron.services.ndp_proxy'), 'This release has none'
)
class NdpProxyTest(base.TestCase):
    def setUp(self):
        super().setUp()
        self.cloud = cloud = with_ndp_proxies()
        body = {'name': 'a', 'ip_version': 6, 'project_id': neutron.PROJECT}
        scope = cloud.expect(
            201, 'POST', 'address-scopes', {'address_scope': body}
        )
        self.pool = cloud.create(
            'subnetpool',
            name='a',
            prefixes=['2001:db8::/48'],
            address_scope_id=scope['address_scope']['id'],
        )['id']
        self.router = cloud.create(
            'router',
            enable_ndp_proxy=True,
            **self.gateway('2001:db8:0:1::/64'),
        )['id']
        self.path = f'routers/{self.router}'
        self.move = self.gateway('2001:db8:0:2::/64')

    def gateway(self, cidr):
        id = self.cloud.create('network', **{'router:external': True})['id']
        self.cloud.subnet(id, cidr, subnetpool_id=self.pool)
        return {'external_gateway_info': {'network_id': id}}

    def is_enabled(self):
        return self.cloud.show('router', self.router)['enable_ndp_proxy']

    def put(self, status, **attributes):
        return self.cloud.expect(
            status, 'PUT', self.path, {'router': attributes}
        )

    def test_a_refused_request_keeps_the_switch(self):
        for enabled in True, False:
            self.put(200, enable_ndp_proxy=enabled)
            with self.cloud.watch('delete_port_precommit'):
                self.put(500, **self.move)
            self.assertIs(enabled, self.is_enabled())
            with self.cloud.watch('delete_port_precommit'):
                self.cloud.expect(500, 'DELETE', self.path)
            self.assertIs(enabled, self.is_enabled())
            self.put(400, distributed=True, **self.move)
            self.assertIs(enabled, self.is_enabled())
            # Neutron's step of the routes writes the switch too.
            with self.cloud.watch('create_port_precommit'):
                self.put(500, routes=[], **self.move)
            self.assertIs(enabled, self.is_enabled())

    def test_a_refused_move_keeps_what_another_request_has_set(self):
        with self.cloud.watch('create_port_postcommit', 1, 'doom') as watch:
            move = self.in_background(self.put, 500, routes=[], **self.move)
            watch.wait()
            self.put(200, enable_ndp_proxy=False)
        move.result()
        self.assertIs(False, self.is_enabled())

    def test_a_proxy_refuses_a_move_before_any_port_is_made(self):
        cloud = self.cloud
        network, subnet = cloud.network(
            '2001:db8:0:3::/64', subnetpool_id=self.pool
        )
        body = {'subnet_id': subnet}
        cloud.expect(200, 'PUT', f'{self.path}/add_router_interface', body)
        proxy = {
            'router_id': self.router,
            'port_id': cloud.create('port', network_id=network)['id'],
            'project_id': neutron.PROJECT,
        }
        cloud.expect(201, 'POST', 'ndp_proxies', {'ndp_proxy': proxy})
        with cloud.watch() as watch:
            error = self.put(409, **self.move)['NeutronError']
        self.assertEqual('RouterGatewayInUseByNDPProxy', error['type'])
        self.assertEqual([], watch.calls)
        self.assertIs(True, self.is_enabled())
