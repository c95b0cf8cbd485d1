"""IPAM's pools and subnets, and addresses that two ports have."""

from neutron_consistency.checks.ipam import duplicates
from neutron_consistency.tests.functional import races
from neutron_consistency.tests.unit import one_check
from neutron_consistency.tests.unit.small_cloud import id_of


class PoolTest(one_check.TestCase):
    check = 'ipam-pool-mismatch'

    def set_pools(self, *pools, own=False):
        table, owner = (
            ('ipallocationpools', {'subnet_id': self.subnet})
            if own
            else (
                'ipamallocationpools',
                {'ipam_subnet_id': id_of(self.subnet)},
            )
        )
        self.db.sql(f'DELETE FROM {table}')
        for number, (first, last) in enumerate(pools):
            self.db.add(
                table, id=number, first_ip=first, last_ip=last, **owner
            )

    def test_the_same_addresses_split_or_spelt_otherwise_are_healthy(self):
        self.set_pools(('10.0.0.100', '10.0.0.254'), ('10.0.0.2', '10.0.0.99'))
        self.assertEqual([], self.found())
        self.set_pools(('::2', '::0.1.0.0'), own=True)
        self.set_pools(('0:0::0002', '::1:0'))
        self.assertEqual([], self.found())

    def test_a_gap_no_pool_and_nonsense_are_each_rebuilt(self):
        for pools in (
            [('10.0.0.2', '10.0.0.98'), ('10.0.0.100', '10.0.0.254')],
            [],
            [('10.0.0.2', 'x')],
        ):
            self.set_pools(*pools)
            self.repair()

    def test_nothing_is_rebuilt_from_nonsense(self):
        self.set_pools(('10.0.0.9', '10.0.0.2'), own=True)
        self.assertEqual(['none'], [f['repair'] for f in self.found()])

    def test_a_subnet_with_no_pool_gets_a_warning(self):
        self.set_pools(own=True)
        self.assertIn('would choose no address', self.found()[0]['detail'])

    def test_other_pools_than_were_approved_are_not_written(self):
        self.set_pools()
        scheduled = races.Scheduled(self.cli, [self.check])
        self.set_pools(('10.0.0.7', '10.0.0.9'), own=True)
        self.assertEqual(['changed'], scheduled.apply())

    def test_undo_leaves_newer_pools_alone(self):
        self.set_pools()
        finding_id = self.repair()
        self.set_pools(('10.0.0.7', '10.0.0.9'))
        self.assert_undo_refused('have changed since', finding_id)


class MissingSubnetTest(one_check.TestCase):
    check = 'ipam-missing-subnet'

    def lose_record(self, *addresses):
        for address in addresses:
            self.cloud.port(address, self.network, [(self.subnet, address)])
        for table in ('ipamsubnets', 'ipamallocationpools', 'ipamallocations'):
            self.db.sql(f'DELETE FROM {table}')

    def test_addresses_are_reserved_as_ipam_spells_them(self):
        self.lose_record('fd00::a', 'fd00:0::000a', 'FD00::B')
        self.repair()
        self.assertEqual(
            ['fd00::a', 'fd00::b'],
            self.db.column(
                'SELECT ip_address FROM ipamallocations ORDER BY 1'
            ),
        )

    def test_a_failure_half_way_leaves_no_record(self):
        self.lose_record('10.0.0.5', 'nonsense')
        rows = self.cli.repair_now(self.found()[0]['id'], codes=[1])
        self.assertIn('nonsense', rows[0]['note'])
        self.assertEqual([], self.db.sql('SELECT * FROM ipamsubnets'))

    def test_two_plans_make_one_record(self):
        self.lose_record('10.0.0.5')
        plans = [races.Scheduled(self.cli, [self.check]) for _ in range(2)]
        self.assertEqual([['repaired'], ['gone']], [p.apply() for p in plans])

    def test_the_subnets_revision_is_as_it_was(self):
        self.lose_record()
        before = self.db.sql('SELECT * FROM standardattributes')
        self.repair()
        self.assertEqual(
            before, self.db.sql('SELECT * FROM standardattributes')
        )


class DuplicateTest(one_check.TestCase):
    check = 'ipam-duplicate-address'

    def port(self, name, subnet, address, network=None):
        self.cloud.port(name, network or self.network, [(subnet, address)])

    def test_another_network_may_have_the_address(self):
        other = self.cloud.network('other')
        self.port('a', self.subnet, '10.0.0.5')
        self.port('b', self.cloud.subnet('its', other), '10.0.0.5', other)
        self.assertEqual([], self.found())

    def test_subnets_that_wait_for_a_prefix_may_overlap(self):
        for name in 'ab':
            waiting = self.cloud.subnet(name, self.network, cidr='::/64')
            self.port(name, waiting, '::1')
        self.assertEqual([], self.found())

    def test_one_port_is_no_rival_to_itself(self):
        both = [self.subnet, self.cloud.subnet('twin', self.network)]
        self.cloud.port('a', self.network, [(s, '10.0.0.5') for s in both])
        self.assertEqual([], self.found())

    def test_its_fields_name_the_address_the_ports_and_the_subnets(self):
        twin = self.cloud.subnet('twin', self.network)
        self.port('a', self.subnet, 'fd00::a')
        self.port('b', twin, 'fd00:0::000a')
        (found,) = races.scanned(self.cli, [self.check])
        self.assertEqual(('fd00::a',), found.addresses)
        ports = self.db.column('SELECT id FROM ports')
        self.assertCountEqual([*ports, self.subnet, twin], found.touches)

    def test_it_is_found_in_either_subnet_and_across_pages(self):
        self.patch(duplicates, '_ADDRESSES_PER_PAGE', 1)
        twin = self.cloud.subnet('twin', self.network)
        self.port('a', self.subnet, '10.0.0.5')
        self.port('b', twin, '10.0.0.5')
        self.port('c', twin, 'fd00::a')
        self.port('d', twin, 'fd00:0::000a')
        self.port('e', twin, 'fd00:0::000b')
        for filters, expected in (
            ([], ['10.0.0.5', 'fd00::a']),
            (['--network=net'], ['10.0.0.5', 'fd00::a']),
            (['--subnet=twin'], ['10.0.0.5', 'fd00::a']),
            (['--subnet=sub'], ['10.0.0.5']),
        ):
            found = sorted(f['ip_address'] for f in self.found(*filters))
            self.assertEqual(expected, found)
