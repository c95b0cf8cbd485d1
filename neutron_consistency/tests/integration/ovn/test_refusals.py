"""The northbound database after a refused request of a network or a router."""

from neutron_consistency.tests.functional import base
from neutron_consistency.tests.integration.ovn import clouds as ovn_clouds
from neutron_consistency.tests.integration.refusals import clouds
from neutron_consistency.tests.integration.refusals import view


class RefusalTest(base.TestCase):
    def setUp(self):
        super().setUp()
        self.cloud = clouds.guarded_ovn()

    def external(self, cidr):
        network = self.cloud.create('network', **{'router:external': True})
        self.cloud.subnet(network['id'], cidr, enable_dhcp=False)
        return {'external_gateway_info': {'network_id': network['id']}}

    def gateway_ports(self, router):
        path = f'ports?device_id={router}'
        ports = {p['id'] for p in self.cloud.expect(200, 'GET', path)['ports']}
        self.assertEqual(ports, self.cloud.ovn.router_ports(router))
        return ports

    def test_the_router_port_follows_a_served_move_only(self):
        cloud, full = self.cloud, self.external('192.0.2.0/30')
        cloud.create('router', **full)
        router = cloud.create('router', **self.external('198.51.100.0/24'))
        before = self.gateway_ports(router['id'])

        cloud.expect(409, 'PUT', f'routers/{router["id"]}', {'router': full})
        self.assertEqual(before, self.gateway_ports(router['id']))

        cloud.update('router', router['id'], **self.external('203.0.113.0/24'))
        (after,) = self.gateway_ports(router['id'])
        self.assertNotIn(after, before)

    def routed(self, cidr):
        """A router with a gateway and an interface."""
        router = self.cloud.create('router', **self.external(cidr))['id']
        self.attach(router, '10.0.7.0/24')
        return router

    def attach(self, router, cidr):
        path = f'routers/{router}/add_router_interface'
        body = {'subnet_id': self.cloud.network(cidr)[1]}
        self.cloud.expect(200, 'PUT', path, body)

    def test_a_gateway_that_is_set_again_is_plugged_in(self):
        cloud, elsewhere = self.cloud, self.external('10.8.0.0/24')
        router = self.routed('10.7.0.0/24')
        # Each release refuses one of these, and only in its last step.
        is_ha = cloud.show('router', router).get('ha')
        late = {'ha': False} if is_ha else {'enable_default_route_bfd': None}
        before = view.counted({'ovn': view.northbound(cloud)}, {})
        body = {'router': {**elsewhere, **late}}
        with cloud.watch() as watch:
            cloud.expect(400, 'PUT', f'routers/{router}', body)
        if not watch.calls:
            self.skipTest('This release refuses nothing in the last step')
        after = view.counted({'ovn': view.northbound(cloud)}, {})
        self.assertEqual([], view.differences(before, after))
        path = f'ports?device_id={router}'
        self.assertEqual(
            {port['id'] for port in cloud.expect(200, 'GET', path)['ports']},
            cloud.ovn.router_ports(router),
        )

    def test_ovn_takes_no_port_for_a_gateway_before_its_move(self):
        cloud, elsewhere = self.cloud, self.external('10.10.0.0/24')
        router = self.routed('10.9.0.0/24')
        with cloud.watch('create_port_postcommit', 1, 'doom') as watch:
            move = self.in_background(
                cloud.expect,
                500,
                'PUT',
                f'routers/{router}',
                {'router': elsewhere},
            )
            watch.wait()
            cloud.update('router', router, name='renamed')
            self.attach(router, '10.0.8.0/24')
        move.result()
        rows = cloud.ovn.northbound()
        for table in 'NAT', 'Logical_Router_Port':
            self.assertIn('10.9.0.', str(rows[table]))
            self.assertNotIn('10.10.0.', str(rows[table]))

    def test_the_network_takes_a_slaac_subnet_during_a_move_to_it(self):
        cloud, elsewhere = self.cloud, self.external('10.12.0.0/24')
        network = elsewhere['external_gateway_info']['network_id']
        router = self.routed('10.11.0.0/24')
        with cloud.watch('create_port_postcommit', 1, 'hold') as watch:
            move = self.in_background(
                cloud.update, 'router', router, **elsewhere
            )
            watch.wait()
            cloud.create(
                'subnet',
                network_id=network,
                cidr='2001:db8:12::/64',
                ip_version=6,
                ipv6_address_mode='slaac',
                ipv6_ra_mode='slaac',
            )
        move.result()
        ports = str(cloud.ovn.northbound()['Logical_Router_Port'])
        self.assertIn('10.12.0.', ports)
        self.assertIn('2001:db8:12:', ports)

    def test_a_refused_delete_keeps_enable_snat(self):
        cloud, info = self.cloud, self.external('10.6.0.0/24')
        info['external_gateway_info']['enable_snat'] = False
        router = cloud.create('router', **info)
        with cloud.watch('delete_port_precommit'):
            self.assertEqual(500, cloud.delete('router', router['id']))
        self.assertEqual(
            router['external_gateway_info'],
            cloud.show('router', router['id'])['external_gateway_info'],
        )

    def move_without_the_logical_router(self):
        """Return the status, and the network that has the gateway now."""
        cloud = self.cloud
        router = cloud.create('router', **self.external('10.1.0.0/24'))['id']
        elsewhere = {'router': self.external('10.2.0.0/24')}
        # As enable_distributed_floating_ip does. Without it, new releases
        # refuse their own revert at once.
        cloud.db.sql(
            'UPDATE router_extra_attributes SET distributed = 1 '
            'WHERE router_id = %s',
            router,
        )
        cloud.ovn.delete_router(router)
        log_start = len(cloud.log)
        status = cloud.api('PUT', f'routers/{router}', elsewhere).status
        self.assertIn('Unable to update lrouter', cloud.log[log_start:])
        self.assertNotIn('Router update req-', cloud.log[log_start:])
        ports = cloud.expect(200, 'GET', f'ports?device_id={router}')['ports']
        return status, [p['fixed_ips'][0]['ip_address'][:4] for p in ports]

    def test_ovns_own_revert_of_a_move_ends_as_on_stock(self):
        guarded = self.move_without_the_logical_router()
        self.cloud = ovn_clouds.stock()
        self.assertEqual(self.move_without_the_logical_router(), guarded)

    def test_the_network_of_a_second_gateway_can_get_a_subnet(self):
        cloud, alias = self.cloud, 'external-gateway-multihoming'
        if cloud.api('GET', f'extensions/{alias}').status != 200:
            self.skipTest(f'This release has no {alias}')
        router = cloud.create('router', **self.external('10.3.0.0/24'))
        second = self.external('10.4.0.0/24')['external_gateway_info']
        cloud.expect(
            200,
            'PUT',
            f'routers/{router["id"]}/add_external_gateways',
            {'router': {'external_gateways': [second]}},
        )
        subnet = cloud.subnet(second['network_id'], '10.5.0.0/24')
        self.assertIsNotNone(cloud.show('subnet', subnet))

    def test_a_late_port_brings_the_metadata_port_back(self):
        self.assert_metadata_port_comes_back()

    def test_also_one_that_an_old_release_made(self):
        self.assert_metadata_port_comes_back(
            device_owner='network:dhcp', device_id=''
        )

    def assert_metadata_port_comes_back(self, **labels):
        cloud = self.cloud
        network, _ = cloud.network()
        id = cloud.metadata_port(network)['id']
        before = cloud.update('port', id, **labels)
        with cloud.watch('delete_port_postcommit', 1, 'hold') as watch:
            delete = self.in_background(cloud.delete, 'network', network)
            watch.wait()
            port = cloud.create('port', network_id=network)
        self.assertEqual(409, delete.result())
        after = cloud.show('port', id)
        self.assertIsNotNone(after)
        for name in ('id', 'mac_address', 'fixed_ips', 'device_owner'):
            self.assertEqual(before[name], after[name])
        self.assertEqual(
            {after['id'], port['id']}, cloud.ovn.switch_ports(network)
        )
