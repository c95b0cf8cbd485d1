"""A router's attributes, subnets, routes and floating IPs."""

from neutron_consistency.checks.engine import examining
from neutron_consistency.common import terms
from neutron_consistency.tests.functional import races
from neutron_consistency.tests.unit import small_cloud
from neutron_consistency.tests.unit import small_routers


class AttributesTest(small_routers.TestCase):
    CHECK = 'router-missing-attributes'

    def lose(self):
        self.db.sql(
            'DELETE FROM router_extra_attributes WHERE router_id = %s',
            self.router_id,
        )
        return self.the_finding(self.CHECK)

    def restored(self):
        self.repair(self.lose())
        return self.db.sql(
            'SELECT distributed, ha, ha_vr_id FROM router_extra_attributes '
            'WHERE router_id = %s',
            self.router_id,
        )[0]

    def test_the_ports_tell_the_mode_and_a_label_does_not(self):
        self.set(self.interface, device_owner=terms.DVR_INTERFACE)
        self.assertEqual((0, 0, 0), self.restored())
        self.become_distributed()
        self.assertEqual((1, 0, 0), self.restored())

    def test_an_ovn_router_is_ha_and_distributed_as_its_neighbours(self):
        self.db.sql(
            "UPDATE providerresourceassociations SET provider_name = 'ovn'"
        )
        self.assertNotIn('VRRP', self.lose()['detail'])
        self.assertEqual((0, 1, 0), self.restored())
        self.router('neighbour', 'ovn')
        self.db.sql('UPDATE router_extra_attributes SET distributed = 1')
        self.assertEqual((1, 1, 0), self.restored())

    def test_the_vrrp_id_comes_back_only_if_it_is_certain(self):
        self.ha_port()
        network_id = self.cloud.network('ha')
        self.db.add(
            'ha_router_networks',
            project_id=small_cloud.PROJECT,
            network_id=network_id,
        )
        for vr_id in (7, 8):
            self.db.add(
                'ha_router_vrid_allocations',
                network_id=network_id,
                vr_id=vr_id,
            )
        self.assertIn('VRRP id is not known', self.lose()['detail'])
        self.router('neighbour')
        self.db.sql('UPDATE router_extra_attributes SET ha_vr_id = 7')
        self.assertEqual((0, 1, 8), self.restored())

    def test_no_row_for_a_router_that_has_just_gone(self):
        self.lose()
        self.patch(examining, 'recheck', lambda check, cloud, found: found)
        scheduled = races.Scheduled(self.cli, [self.CHECK])
        self.db.sql('DELETE FROM routers')
        self.assertEqual(['gone'], scheduled.apply())

    def test_undo_keeps_attributes_that_have_changed(self):
        finding = self.lose()
        self.repair(finding)
        self.become_distributed()
        result = self.cli.run('undo', finding['id'])
        self.assert_error(1, 'have changed', result)

    def test_old_ovn_routers_have_none(self):
        self.lose()
        found = self.findings(**small_routers.OVN)
        self.assertEqual(self.has_recent_schema, bool(found))


class OverlapTest(small_routers.TestCase):
    def attach(self, name, cidr):
        place = self.place(name, '10.0.0', cidr=cidr)
        return self.port(terms.INTERFACE, place)

    def test_neighbours_other_families_and_prefixes_to_come(self):
        for number, cidr in enumerate(
            ('10.0.1.0/24', '::a00:0/120', '::/64', '::/64', '192.0.2.0/25')
        ):
            self.attach(f'net{number}', cidr)
        other = self.router('other')
        self.port(terms.INTERFACE, self.private, device_id=other)
        self.assert_healthy()

    def test_each_subnet_within_a_wider_one_is_found_from_both_sides(self):
        self.attach('wide', '10.0.0.0/8')
        far = self.attach('far', '10.200.0.0/24')
        found = {finding['port_id'] for finding in self.findings()}
        self.assertEqual({self.interface, far}, found)
        self.assertEqual(2, len(self.findings('--network=wide')))
        self.the_finding('router-overlapping-subnets', '--subnet=far-subnet')


class RouteTest(small_routers.TestCase):
    def route(self, nexthop):
        self.db.add(
            'routerroutes',
            router_id=self.router_id,
            destination='203.0.113.0/24',
            nexthop=nexthop,
        )

    def test_next_hops(self):
        vpn = self.place('vpn', '169.254.0')
        self.port('network:vpn_namespace', vpn, row=False)
        for nexthop in ('10.0.0.9', '192.0.2.9', '169.254.0.2'):
            self.route(nexthop)
        self.assert_healthy()
        self.route('::a00:9')
        finding = self.the_finding('router-unreachable-route')
        self.assertIn('gateway=::a00:9 ', finding['detail'])
        (found,) = races.scanned(self.cli, ['router-unreachable-route'])
        self.assertEqual('203.0.113.0/24 via ::a00:9', found.row)


class FloatingIpTest(small_routers.TestCase):
    def assert_obstacle(self, words, *filters):
        finding = self.the_finding('floatingip-unreachable', *filters)
        self.assertIn(words, finding['detail'])

    def test_one_with_only_port_forwardings(self):
        self.floating_ip(fixed_port_id=None, fixed_ip_address=None)
        self.assert_healthy()

    def test_one_behind_a_second_gateway(self):
        other = self.place('other', '203.0.113')
        self.floating_ip(floating_network_id=other[0])
        self.assert_obstacle(f'no gateway on network {other[0]}')
        self.port(terms.GATEWAY, other)
        checks = [finding['check'] for finding in self.findings()]
        self.assertEqual(['router-port-mismatch'], checks)

    def test_the_command_keeps_the_address_that_the_port_still_has(self):
        self.floating_ip()
        self.db.sql('UPDATE floatingips SET router_id = NULL')
        (found,) = races.scanned(self.cli, ['floatingip-unreachable'])
        option = f'--fixed-ip-address={found.ip_address} '
        self.assertIn(option, found.commands[0])
        self.db.sql("UPDATE floatingips SET fixed_ip_address = '10.0.0.1'")
        (found,) = races.scanned(self.cli, ['floatingip-unreachable'])
        self.assertNotIn('--fixed-ip-address', found.commands[0])

    def test_each_obstacle(self):
        self.floating_ip()
        self.assert_healthy()
        self.drop_row(self.interface)
        self.set(self.interface, device_owner='', device_id='')
        self.assert_obstacle('no interface on subnet')
        self.db.sql('UPDATE floatingips SET router_id = NULL')
        self.assert_obstacle('it has no router', '--network=private')
        self.db.sql("UPDATE floatingips SET fixed_ip_address = '10.0.0.1'")
        self.assert_obstacle('no longer has that address')
