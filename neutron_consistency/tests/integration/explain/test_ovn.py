"""Advice for what only OVN has, judged by its northbound database too."""

import itertools

from neutron_consistency.tests.integration.explain import cases
from neutron_consistency.tests.integration.explain import sites
from neutron_consistency.tests.integration.explain.cases import runs

GATEWAY = 'network:router_gateway'
VLAN = {
    'provider:network_type': 'vlan',
    'provider:physical_network': 'physnet0',
}
_numbers = itertools.count(1)


class TestCase(cases.TestCase):
    the_site = staticmethod(sites.with_ovn)

    def empty(self):
        """OVN would keep its rows, so the cases share one cloud."""

    def northbound(self, *arguments):
        return self.cloud.ovn._control('nb', *arguments)


@cases.since(24)
class GatewayTest(TestCase):
    def setUp(self):
        super().setUp()
        self.prefixes = [f'172.16.{next(_numbers)}' for _ in 'abc']
        self.a, self.b, self.c = (
            self.external(f'{prefix}.0/24', **VLAN)[0]
            for prefix in self.prefixes
        )

    def router_on(self, first, *others, **gateway):
        _, subnet_id = self.cloud.network()
        self.router_id, _ = self.router(
            first, subnet_id, external_gateway_info=gateway
        )
        body = {'external_gateways': [{'network_id': id} for id in others]}
        path = f'routers/{self.router_id}/add_external_gateways'
        self.cloud.expect(200, 'PUT', path, {'router': body})
        return self.ports_of(self.router_id, GATEWAY)

    def gateways(self):
        found = self.cloud.show('router', self.router_id)['external_gateways']
        return {g['network_id']: g['external_fixed_ips'] for g in found}

    def unblock_network(self, id, marks, gone, changes_first=True):
        keys = {'external_gateways'}
        if changes_first:
            keys.add('external_gateway_info')
        new = self.unblock('network', id, marks, gone, {self.router_id: keys})
        ports = self.cloud.db.column(
            'SELECT port_id FROM routerports WHERE router_id = %s',
            self.router_id,
        )
        self.assertLessEqual(new, set(ports))
        self.assertEqual(
            set(ports), self.cloud.ovn.router_ports(self.router_id)
        )
        return self.northbound('lr-route-list', f'neutron-{self.router_id}')

    @runs('router remove gateway', 'network delete')
    def test_an_extra_gateway(self):
        ports = self.router_on(self.a, self.b)
        gone = {port['id'] for port in self.cloud.ports(self.b)} & set(ports)
        routes = self.unblock_network(self.b, '!.', gone, changes_first=False)
        self.assertRegex(routes, f'0.0.0.0/0 +{self.prefixes[0]}.1 ')

    @runs(
        'router remove gateway',
        'router unset --external-gateway',
        'network delete',
    )
    def test_both_gateways_on_one_network(self):
        ports = self.router_on(self.a, self.a)
        self.assertEqual('', self.unblock_network(self.a, '!!.', ports))

    @runs(
        'router remove gateway',
        'router unset --external-gateway',
        'router set --external-gateway',
        'router add gateway',
        'network delete',
    )
    def test_the_first_gateway_leaves_the_others_and_a_default_route(self):
        policy = self.post('qos/policies', 'policy')
        settings = {'enable_snat': False, 'qos_policy_id': policy}
        ports = self.router_on(self.a, self.b, self.c, **settings)
        others = {k: v for k, v in self.gateways().items() if k != self.a}
        routes = self.unblock_network(self.a, '!!!!!.', ports)
        self.assertEqual(others, self.gateways())
        first = self.cloud.show('router', self.router_id)[
            'external_gateway_info'
        ]
        self.assertEqual(settings, {key: first[key] for key in settings})
        prefix = first['external_fixed_ips'][0]['ip_address'].rpartition('.')[
            0
        ]
        self.assertRegex(routes, f'0.0.0.0/0 +{prefix}.1 ')


@cases.since(29)
class EvpnTest(TestCase):
    def setUp(self):
        super().setUp()
        self.network_id, self.subnet_id = self.cloud.network()
        (self.router_id,) = self.router(None, evpn_vni=next(_numbers))
        self.interface = self.change('add', advertise_host=True)['port_id']

    def change(self, verb, **options):
        path = f'routers/{self.router_id}/{verb}_router_interface'
        body = {'subnet_id': self.subnet_id, **options}
        return self.cloud.expect(200, 'PUT', path, body)

    @runs('router remove port', 'router delete')
    def test_a_router_leaves_with_its_interface(self):
        self.unblock('router', self.router_id, '..', [self.interface])

    @runs('router remove port', 'network delete')
    def test_a_network_leaves_with_its_interface(self):
        self.unblock('network', self.network_id, '..', [self.interface])

    @runs('network delete', 'router delete')
    def test_both_stay_if_the_interface_went_in_another_way(self):
        self.cloud.update('port', self.interface, device_owner='')
        self.cloud.delete('port', self.interface)
        both = (('network', self.network_id), ('router', self.router_id))
        for kind, id in both:
            self.assertIn('# No command', self.lines(kind, id)[0])
            self.assertIn('EVPN', self.said)
        self.assert_refused('router', self.router_id)
        # The network's delete is refused too, but only after minutes.
        self.change('add')
        self.change('remove')
        for kind, id in both:
            self.unblock(kind, id, '.', is_blocked=False)


class TrunkTest(TestCase):
    @runs('network trunk delete', 'server remove port', 'port delete')
    def test_a_bound_trunk_needs_no_unbinding(self):
        self.cloud.ovn._control(
            *('sb', 'chassis-add', 'one', 'geneve', '127.0.0.1'),
            *('--', 'set', 'Chassis', 'one', 'hostname=compute1'),
        )
        chassis = self.cloud.ovn._control(
            'sb', '--bare', '--columns=_uuid', 'list', 'Chassis'
        )
        self.cloud.ovn._control(
            *('sb', 'create', 'Chassis_Private', 'name=one'),
            *(f'chassis={chassis.strip()}', 'nb_cfg=1000000'),
        )
        parent = self.nic(self.cloud.network()[0], host='compute1')
        self.assertEqual(
            'ovs', self.cloud.show('port', parent)['binding:vif_type']
        )
        self.unblock('port', parent, '!!', [self.trunk(parent)])
