"""With the same random numbers, both drivers pick the very same addresses."""

import os
import random
from typing import NamedTuple

import netaddr
from neutron.ipam import requests
from neutron.ipam.drivers.neutrondb_ipam import driver as internal
from neutron_lib import exceptions as n_exc

from neutron_consistency.tests.integration.ipam import base

SEEDS = int(os.environ.get('IPAM_SEEDS', 12))
CALLS = 12

# A subnet, and where its pools begin. Near each start, the text of an address
# changes its length or its form.
PLACES = [
    ('10.0.0.0/16', '10.0.0.1'),
    ('2001:db8::/64', '2001:db8::1'),
    ('10.0.0.0/16', '10.0.99.90'),
    ('2001:db8::/64', '2001:db8::ffb0'),
    ('10.8.0.0/14', '10.9.255.200'),
    ('2001:db8::/64', '2001:db8::ffff:ffff:ffc0'),
]


class Layout(NamedTuple):
    cidr: str
    pools: list
    held: list
    nearby: list  # in the pools and between them


def lay_out(rng, cidr, start, *, tight):
    """:param tight: so few addresses are free that the calls use them up."""
    start = first = netaddr.IPAddress(start)
    pools = []
    for _ in range(rng.randint(1, 3)):
        last = first + rng.choice([0, 5, 120, 520])
        pools.append((first, last))
        first = last + rng.choice([1, 2, 40])
    nearby = list(netaddr.IPRange(start, first))
    if tight:
        held = rng.sample(nearby, max(0, len(nearby) - 5))
    else:
        held = rng.sample(nearby, int(len(nearby) * rng.random()))
        end = netaddr.IPNetwork(cidr)[-2]
        pools[-1] = (pools[-1][0], end)
        # Its text is that of a low address, but for the last two characters.
        if start.version == 6:
            held += {netaddr.IPAddress('2001:db8::1:0')} - set(held)
    return Layout(cidr, pools, held, nearby)


def plan_call(rng, layouts):
    """Return a function of a request and the ids of the subnets."""
    which = rng.randrange(len(layouts))
    address = str(rng.choice(layouts[which].nearby))
    bulk = requests.BulkAddressRequest(rng.choice([1, 2, 7]))

    def from_any_subnet(kind):
        return lambda request, ids: request.allocate(ids, kind())

    def from_one_subnet(method, argument):
        return lambda request, ids: request.call(ids[which], method, argument)

    return rng.choice(
        [
            *[from_any_subnet(requests.AnyAddressRequest)] * 4,
            from_any_subnet(requests.PreferNextAddressRequest),
            from_one_subnet('allocate', requests.AnyAddressRequest()),
            from_one_subnet('bulk_allocate', bulk),
            from_one_subnet('deallocate', address),
            from_one_subnet(
                'allocate', requests.SpecificAddressRequest(address)
            ),
        ]
    )


class Differential:
    def play(self, driver_name, ids, layouts, calls):
        """Return each call's result, and the rows that are left."""
        for subnet_id, layout in zip(ids, layouts):
            self.set_reservations(subnet_id, layout.held)
        results = []
        for number, (call, seed) in enumerate(calls):
            if number % 6 == 0:
                request = base.Request(driver_name)
            random.seed(seed)
            try:
                results.append(call(request, ids))
            except n_exc.NeutronException as error:
                results.append((type(error).__name__, str(error)))
        return results, [self.reservations(each) for each in ids]

    def compare(self, seed):
        rng = random.Random(seed)
        place = PLACES[seed % len(PLACES)]
        layouts = [
            lay_out(rng, *place, tight=tight)
            for tight in rng.choice([[False], [True], [True, True]])
        ]
        ids = [self.subnet(each.cidr, *each.pools) for each in layouts]
        calls = [(plan_call(rng, layouts), rng.random()) for _ in range(CALLS)]
        expected, rows = self.play('internal', ids, layouts, calls)
        results, our_rows = self.play('consistency', ids, layouts, calls)
        self.assertEqual(expected, results, f'seed {seed}')
        self.assertEqual(rows, our_rows, f'seed {seed}')
        return results

    def test_results_errors_and_rows_are_equal(self):
        self.addCleanup(random.seed)
        seen = {
            result[0] if isinstance(result, tuple) else type(result).__name__
            for seed in range(SEEDS)
            for result in self.compare(seed)
        }
        for kind in (
            'str',
            'list',
            'IpAddressAlreadyAllocated',
            'IpAddressGenerationFailure',
            'IpAddressGenerationFailureAllSubnets',
        ):
            self.assertIn(kind, seen)

    def assert_same(self, cidr, pools, held, method, address_request):
        self.addCleanup(random.seed)
        ids, layouts = [self.subnet(cidr, *pools)], [Layout('', [], held, [])]

        def call(request, ids):
            return request.call(ids[0], method, address_request)

        calls = [(call, seed) for seed in range(3)]
        expected = self.play('internal', ids, layouts, calls)
        self.assertEqual(
            expected, self.play('consistency', ids, layouts, calls)
        )
        return expected[0]

    def test_an_old_row_may_spell_its_address_in_another_way(self):
        held = ['2001:db8::000a', '2001:DB8::B', '2001:db8:0:0:0:0:0:c']
        results = self.assert_same(
            '2001:db8::/64',
            [('2001:db8::a', '2001:db8::ffff')],
            held,
            'allocate',
            requests.PreferNextAddressRequest(),
        )
        self.assertEqual('2001:db8::d', results[0])

    def test_the_window_ends_at_the_same_address(self):
        self.patch(random, 'sample', lambda among, k: list(among)[-k:])
        held = ['10.0.0.7', '10.0.2.7']
        for count, highest in ((1, '10.0.3.234'), (2, '10.0.0.201')):
            bulk = requests.BulkAddressRequest(count)
            results = self.assert_same(
                '10.0.0.0/16', [], held, 'bulk_allocate', bulk
            )
            self.assertEqual(highest, results[0][-1])

    def test_blocks_whose_text_begins_alike(self):
        held = ['10.0.1.0', '10.0.1.255', '10.0.10.1', '10.0.100.2']
        self.patch(random, 'sample', lambda among, k: list(among)[-k:])
        results = self.assert_same(
            '10.0.0.0/16',
            [('10.0.1.0', '10.0.1.255')],
            held,
            'allocate',
            requests.AnyAddressRequest(),
        )
        self.assertEqual('10.0.1.254', results[0])

    def test_a_bulk_too_large_for_the_window(self):
        self.patch(internal, 'MAX_WIN_MULTI', 4)
        results = self.assert_same(
            '10.0.0.0/24',
            [],
            [],
            'bulk_allocate',
            requests.BulkAddressRequest(5),
        )
        self.assertEqual('IpAddressGenerationFailure', results[0][0])


class SqliteTest(Differential, base.TestCase):
    pass


class ServerTest(Differential, base.ServerTestCase):
    pass
