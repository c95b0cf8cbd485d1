"""Requests that stock Neutron serves, or whose subnet it keeps."""

from neutron_consistency.tests.integration.refusals import matrix as m
from neutron_consistency.tests.integration.refusals import test_guards
from neutron_consistency.tests.servers import process


class GatewayTest(test_guards.GuardTestCase):
    def gateway_addresses(self):
        path = 'ports?device_owner=network:router_gateway'
        return sorted(
            ip['ip_address']
            for port in self.cloud.expect(200, 'GET', path)['ports']
            if port['device_id'] not in (self.ids['busy'], self.ids['edge'])
            for ip in port['fixed_ips']
        )

    def test_two_moves_to_one_address_are_both_served(self):
        call = m.gateway('plain', m.via('other', '203.0.113.9'))
        for hook in 'create_port_postcommit', 'delete_port_precommit':
            self.world.reset()
            retries = self.cloud.log.count('is taking')
            with self.cloud.watch(hook, 1, 'hold') as watch:
                first = self.in_background(self.send, 200, call)
                watch.wait()
                second = self.in_background(self.send, 200, call)
                process.wait_until(
                    lambda second=second, retries=retries: (
                        second.done()
                        or self.cloud.log.count('is taking') > retries
                    ),
                    'the second move',
                )
            first.result(), second.result()
            self.assertEqual(['203.0.113.9'], self.gateway_addresses())

    def test_two_moves_to_two_addresses_are_both_served(self):
        first, second = (
            m.gateway('plain', m.via('other', f'203.0.113.{host}'))
            for host in (8, 9)
        )
        response = self.overtaken(
            'create_port_postcommit',
            'hold',
            first,
            lambda: self.send(200, second),
        )
        self.assertEqual(200, response.status, response.body)
        self.assertEqual(['203.0.113.8'], self.gateway_addresses())

    def test_the_same_gateway_in_upper_case(self):
        for network in 'PUBLIC', 'public':
            info = m.via(network, '198.51.100.11')
            self.send(200, m.gateway('plain', info))
            self.assertEqual(['198.51.100.11'], self.gateway_addresses())

    def test_the_same_full_network_in_upper_case(self):
        self.send(204, m.delete('port', 'filler'))
        for network in 'full', 'FULL':
            self.send(200, m.gateway('plain', m.via(network)))
            self.assertEqual(['192.0.2.100'], self.gateway_addresses())

    def test_a_move_to_a_network_in_upper_case(self):
        self.send(200, m.gateway('plain', m.via('OTHER', '203.0.113.9')))
        self.assertEqual(['203.0.113.9'], self.gateway_addresses())


class ExternalSubnetTest(test_guards.GuardTestCase):
    def served_routers(self, **attributes):
        """Those that get an address of a new subnet of `public`."""
        call = m.subnet('public', '2001:db8::/64', **attributes)
        id = self.send(201, call)['subnet']['id']
        self.assertIsNotNone(self.cloud.show('subnet', id))
        return [
            name
            for name in ('busy', 'plain')
            if id in str(self.show('router', name)['external_gateway_info'])
        ]

    def test_one_that_gateways_cannot_use(self):
        types = ['network:floatingip_agent_gateway']
        self.assertEqual([], self.served_routers(service_types=types))

    def test_one_that_is_too_small_for_them(self):
        pool = {'start': '2001:db8::10', 'end': '2001:db8::10'}
        self.assertEqual(1, len(self.served_routers(allocation_pools=[pool])))
        self.assert_logged('router .* gets no address of subnet')

    def test_a_stranded_route_costs_no_other_router_its_address(self):
        self.cloud.db.insert(
            'routerroutes',
            router_id=self.ids['busy'],
            **m.routes('10.9.9.9')[0],
        )
        self.assertIn('plain', self.served_routers())
