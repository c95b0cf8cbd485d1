"""OVN follows Neutron when two requests change one router at once."""

import contextlib
import re

from neutron_consistency.tests.functional import base
from neutron_consistency.tests.integration.refusals import clouds
from neutron_consistency.tests.servers import process


def _routes(*numbers):
    return [
        {'destination': f'172.16.{number}.0/24', 'nexthop': '10.20.0.9'}
        for number in numbers
    ]


class RouterRaceTest(base.TestCase):
    def setUp(self):
        super().setUp()
        self.cloud = clouds.guarded_ovn()
        self.router = self.cloud.create('router')['id']
        subnet = self.cloud.network('10.20.0.0/24')[1]
        self.act('add_router_interface', subnet_id=subnet)

    def act(self, action, **body):
        self.cloud.expect(200, 'PUT', f'routers/{self.router}/{action}', body)

    def update(self, **attributes):
        return self.cloud.update('router', self.router, **attributes)

    def assert_routes(self, *numbers):
        wanted = [route['destination'] for route in _routes(*numbers)]
        routes = self.cloud.show('router', self.router)['routes']
        self.assertEqual(wanted, sorted(r['destination'] for r in routes))
        in_ovn = self.cloud.ovn.routes_and_nat(self.router)
        self.assertEqual(wanted, sorted(re.findall(r'172\.16\S+', in_ovn)))

    def at_once(self, *changes):
        """Let the requests begin, and then wait for the router's revision."""
        db = self.cloud.db
        (row,) = db.column(
            'SELECT standard_attr_id FROM routers WHERE id = %s', self.router
        )
        requests = []
        with contextlib.closing(db.connect()) as connection:
            connection.begin()
            connection.cursor().execute(
                'SELECT id FROM standardattributes WHERE id = %s FOR UPDATE',
                [row],
            )
            for verb, number in changes:
                requests.append(
                    self.in_background(
                        self.act,
                        f'{verb}_extraroutes',
                        router={'routes': _routes(number)},
                    )
                )
                process.wait_until(
                    lambda: len(db.lock_waits()) >= len(requests),
                    'the request to wait',
                )
        for request in requests:
            request.result()

    def test_routes_that_are_added_at_once(self):
        self.at_once(('add', 1), ('add', 2))
        self.assert_routes(1, 2)

    def test_routes_that_are_removed_at_once(self):
        self.update(routes=_routes(1, 2, 3))
        self.at_once(('remove', 1), ('remove', 2))
        self.assert_routes(3)

    def with_ovn_read_first(self, *updates):
        """Each update reads OVN's router before any of them writes it."""
        held = []
        for attributes in updates:
            hold = self.cloud.hold('ovn')
            self.addCleanup(hold.release)
            update = self.in_background(
                self.update, name=hold.name, **attributes
            )
            held.append((hold, update))
            hold.wait()
        for hold, update in held:
            hold.release()
            update.result()

    def test_routes_that_are_set_at_once(self):
        self.with_ovn_read_first(
            {'routes': _routes(1, 2)}, {'routes': _routes(2, 3)}
        )
        self.assert_routes(2, 3)

    def gateway(self, cidr):
        network = self.cloud.create('network', **{'router:external': True})
        self.cloud.subnet(network['id'], cidr, enable_dhcp=False)
        return {'external_gateway_info': {'network_id': network['id']}}

    def test_an_update_that_a_later_one_has_overtaken_is_served(self):
        hold = self.cloud.hold('ovn')
        self.addCleanup(hold.release)
        gateway = self.gateway('10.23.0.0/24')
        first = self.in_background(self.update, name=hold.name, **gateway)
        hold.wait()
        self.update(name='later', external_gateway_info={})
        hold.release()
        first.result()
        self.assertEqual(
            'later', self.cloud.show('router', self.router)['name']
        )
        self.assertNotIn('10.23.', self.cloud.ovn.routes_and_nat(self.router))

    def test_a_gateway_that_is_moved_twice_at_once(self):
        self.update(**self.gateway('10.21.0.0/24'))
        move = self.gateway('10.22.0.0/24')
        self.with_ovn_read_first(move, move)
        ports = self.cloud.expect(200, 'GET', f'ports?device_id={self.router}')
        self.assertEqual(
            {port['id'] for port in ports['ports']},
            self.cloud.ovn.router_ports(self.router),
        )
        # The default route and the SNAT rule each have one such address.
        in_ovn = self.cloud.ovn.routes_and_nat(self.router)
        self.assertEqual(['22', '22'], re.findall(r'10\.(2[12])\.', in_ovn))
