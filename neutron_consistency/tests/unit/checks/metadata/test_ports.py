"""Which metadata ports are healthy, and which second ones may be deleted."""

from neutron_consistency.common import exceptions
from neutron_consistency.common import terms
from neutron_consistency.compat import ovn_metadata
from neutron_consistency.tests.functional import plants_metadata
from neutron_consistency.tests.unit import small_cloud

MISSING, ADDRESS, SECOND = CHECKS = (
    'metadata-port-missing',
    'metadata-address-missing',
    'metadata-port-duplicate',
)


class MetadataTest(small_cloud.TestCase):
    def setUp(self):
        super().setUp()
        self.network = self.cloud.network('net')
        self.subnet = self.cloud.subnet('sub', self.network, enable_dhcp=1)
        self.count = 1
        self.behave_as(newest=False)

    def behave_as(self, newest):
        self.patch(ovn_metadata, 'needs_device_id', lambda: newest)
        self.patch(ovn_metadata, 'serves_ipv6', lambda: newest)

    def port(self, *subnets, **row):
        self.count += 1
        row = {
            'device_owner': terms.OVN_METADATA,
            'device_id': f'ovnmeta-{self.network}',
            **row,
        }
        addresses = [(id, f'10.0.0.{self.count}') for id in subnets]
        return self.cloud.port(
            f'p{self.count}', self.network, addresses, **row
        )

    def found(self, **ovn):
        config = dict(plants_metadata.CONFIG)
        config['ovn'] = {**config['ovn'], **ovn}
        rows = self.with_config(**config).findings('--check', ','.join(CHECKS))
        return sorted((row['check'], row['repair']) for row in rows)

    def test_metadata_may_be_switched_off(self):
        self.assertEqual([(MISSING, 'approval')], self.found())
        self.assertEqual([], self.found(ovn_metadata_enabled=False))
        self.assertEqual([], self.cli.findings('--check', MISSING))

    def test_subnets_without_dhcp_and_of_ipv6_need_nothing(self):
        self.db.sql('UPDATE subnets SET enable_dhcp = 0')
        self.cloud.subnet('six', self.network, enable_dhcp=1, cidr='fd00::/64')
        self.assertEqual([], self.found())
        self.port()
        self.assertEqual([], self.found())

    def test_where_ipv6_gets_metadata_it_needs_a_port_but_no_address(self):
        self.behave_as(newest=True)
        self.db.sql("UPDATE subnets SET cidr = 'fd00::/64', ip_version = 6")
        self.assertEqual([(MISSING, 'approval')], self.found())
        self.port()
        self.assertEqual([], self.found())

    def test_a_release_that_needs_the_device_id_sees_no_other_port(self):
        self.behave_as(newest=True)
        self.port(self.subnet, device_id='')
        self.assertEqual([(MISSING, 'approval')], self.found())
        self.port(self.subnet)
        self.port(self.subnet, device_id=f'ovn-lb-hm-{self.subnet}')
        self.assertEqual([], self.found())

    def test_without_neutrons_source_the_check_says_what_it_left_out(self):
        def unknown():
            raise exceptions.Unknown('Neutron is not installed here.')

        self.patch(ovn_metadata, 'needs_device_id', unknown)
        self.port(self.subnet, device_id='')
        cli = self.with_config(**plants_metadata.CONFIG)
        self.assertIn('not judged', cli.run('check', '--check', MISSING).err)

    def test_an_agents_dhcp_port_is_neither_the_first_nor_a_second(self):
        self.port(self.subnet, device_owner=terms.DHCP, device_id='dhcp-x')
        self.assertEqual([(MISSING, 'approval')], self.found())
        self.port(self.subnet)
        self.assertEqual([], self.found())

    def test_the_oldest_ports_have_no_device_id(self):
        id = self.port(self.subnet, device_owner=terms.DHCP, device_id='')
        self.db.add('ovn_revision_numbers', resource_uuid=id)
        self.assertEqual([], self.found())

    def test_each_segment_may_have_its_own(self):
        other = self.cloud.subnet('other', self.network, enable_dhcp=1)
        self.db.sql('UPDATE subnets SET segment_id = name')
        self.port(self.subnet, device_id='ovnmeta-sub')
        self.assertEqual(
            [(MISSING, 'none')],
            self.found(logical_switch_per_vlan_segment=True),
        )
        self.port(other, device_id='ovnmeta-other')
        self.assertEqual([], self.found())

    def test_a_health_monitors_port_is_never_deleted(self):
        self.port(self.subnet)
        self.port(self.subnet, device_id=f'ovn-lb-hm-{self.subnet}')
        self.assertEqual([(SECOND, 'none')], self.found())

    def test_neither_is_deleted_if_one_is_a_servers_with_the_label(self):
        self.port(self.subnet)
        self.port(self.subnet, host='compute')
        self.assertEqual([(SECOND, 'none')], self.found())

    def test_a_newer_port_with_more_addresses_never_replaces_the_first(self):
        other = self.cloud.subnet('other', self.network, enable_dhcp=1)
        self.count = 8  # so that the first one's id sorts last
        first, second = self.port(self.subnet), self.port(self.subnet, other)
        cli = self.with_config(**plants_metadata.CONFIG)
        rows = cli.findings('--check', ','.join(CHECKS))
        self.assertEqual(
            {(ADDRESS, first, 'approval'), (SECOND, second, 'none')},
            {(row['check'], row['port_id'], row['repair']) for row in rows},
        )

    def test_a_servers_port_with_the_label_gets_no_address(self):
        self.port(host='compute')
        self.assertEqual([(ADDRESS, 'none')], self.found())

    def test_an_unbound_port_with_a_security_group_is_left_alone(self):
        first = self.port()
        self.db.add('securitygroupportbindings', port_id=first)
        self.port()
        self.assertEqual([(ADDRESS, 'none'), (SECOND, 'none')], self.found())

    def test_a_second_port_stays_while_it_alone_serves_a_subnet(self):
        self.port(self.subnet)
        self.port(self.cloud.subnet('other', self.network, enable_dhcp=1))
        self.assertEqual(
            [(ADDRESS, 'approval'), (SECOND, 'none')], self.found()
        )
