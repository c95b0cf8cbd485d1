"""A request counts a subnet once, and is never misled by that count."""

import gc
import weakref

import netaddr
from neutron.ipam import exceptions as ipam_exc
from neutron.ipam import requests
from neutron.ipam.drivers.neutrondb_ipam import driver as internal

from neutron_consistency.ipam import rows
from neutron_consistency.ipam import tally
from neutron_consistency.tests.integration.ipam import base


def addresses(first, last):
    return [str(ip) for ip in netaddr.IPRange(first, last)]


class OneRequestTest(base.TestCase):
    def setUp(self):
        super().setUp()
        self.subnet_id = self.subnet('10.0.0.0/16')
        self.request = base.Request()
        self.counts = self.results_of('groups')
        self.reads = self.results_of('around')

    def results_of(self, name):
        results, method = [], getattr(rows.Rows, name)

        def record(*args):
            results.append(method(*args))
            return results[-1]

        self.patch(rows.Rows, name, record)
        return results

    def allocate(self, address_request=None):
        address_request = address_request or requests.AnyAddressRequest()
        return self.request.call(self.subnet_id, 'allocate', address_request)

    def always_draw_the_lowest(self):
        self.patch(internal, 'MAX_WIN', 1)

    def fill_with_gaps(self):
        held = addresses('10.0.0.1', '10.0.39.255')
        del held[::10]
        self.set_reservations(self.subnet_id, held)
        return held

    def test_one_address_costs_few_rows(self):
        held = self.fill_with_gaps()
        self.assertNotIn(self.allocate(), held)
        fetched = sum(map(len, self.counts + self.reads))
        self.assertLess(fetched, len(held) / 10)

    def test_a_bulk_counts_once_and_reads_no_row_twice(self):
        self.fill_with_gaps()
        self.assertEqual(30, len({self.allocate() for _ in range(30)}))
        self.assertEqual(1, len(self.counts))
        read = [address for each in self.reads for address in each]
        self.assertEqual(len(read), len(set(read)))

    def test_an_address_that_the_bulk_names_needs_no_new_count(self):
        self.always_draw_the_lowest()
        self.allocate()
        self.allocate(requests.SpecificAddressRequest('10.0.0.2'))
        self.assertEqual('10.0.0.3', self.allocate())
        self.assertEqual(1, len(self.counts))

    def test_the_count_ends_with_its_request(self):
        self.allocate()
        kept = weakref.ref(tally.tallies_of(self.request.context))
        self.request = base.Request()
        self.allocate()
        self.assertEqual(2, len(self.counts))
        gc.collect()
        self.assertIsNone(kept())

    def test_a_context_that_lives_long_counts_again(self):
        self.patch(tally, 'MAX_AGE', 0)
        self.allocate()
        self.allocate()
        self.assertEqual(2, len(self.counts))

    def test_an_address_that_another_request_took_is_not_tried(self):
        self.always_draw_the_lowest()
        self.assertEqual('10.0.0.1', self.allocate())
        self.set_reservations(self.subnet_id, ['10.0.0.1', '10.0.0.2'])
        self.assertEqual('10.0.0.3', self.allocate())

    def test_a_block_may_fill_between_its_count_and_its_reading(self):
        self.always_draw_the_lowest()
        held = addresses('10.0.0.2', '10.0.1.255')
        self.set_reservations(self.subnet_id, set(held) - {'10.0.1.50'})
        self.assertEqual('10.0.0.1', self.allocate())
        self.set_reservations(self.subnet_id, ['10.0.0.1', *held])
        self.assertEqual('10.0.2.0', self.allocate())

    def test_a_pool_is_not_full_if_another_request_released_an_address(self):
        self.subnet_id = self.subnet('10.0.0.0/24', ('10.0.0.5', '10.0.0.6'))
        self.set_reservations(self.subnet_id, ['10.0.0.5'])
        self.assertEqual('10.0.0.6', self.allocate())
        self.set_reservations(self.subnet_id, ['10.0.0.6'])
        self.assertEqual('10.0.0.5', self.allocate())
        self.assertRaises(ipam_exc.IpAddressGenerationFailure, self.allocate)

    def test_a_dhcp_port_gets_an_address_that_another_request_released(self):
        self.set_reservations(self.subnet_id, ['10.0.0.1'])
        self.allocate()
        self.set_reservations(self.subnet_id, [])
        lowest = self.allocate(requests.PreferNextAddressRequest())
        self.assertEqual('10.0.0.1', lowest)

    def test_an_address_released_in_the_same_transaction_is_free(self):
        self.always_draw_the_lowest()
        with self.request.transaction():
            address = self.allocate()
            self.request.call(self.subnet_id, 'deallocate', address)
            self.assertEqual(address, self.allocate())

    def test_after_a_rollback_its_addresses_are_free(self):
        self.always_draw_the_lowest()

        def fail():
            with self.request.transaction():
                raise RuntimeError(self.allocate())

        error = self.assertRaises(RuntimeError, fail)
        self.assertEqual(str(error), self.allocate())
