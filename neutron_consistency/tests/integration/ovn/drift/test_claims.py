"""An undo never gives OVN's rows something that has a new owner."""

import json

import testscenarios

from neutron_consistency.tests.integration.ovn.drift import small
from neutron_consistency.tests.integration.ovn.drift import test_rows
from neutron_consistency.tests.integration.ovn.drift.small import WORDS

load_tests = testscenarios.load_tests_apply_scenarios


def _port(address, network='net', **row):
    def add(test):
        test.sql(f"DELETE FROM ipallocations WHERE ip_address = '{address}'")
        test.sql(f"DELETE FROM ipamallocations WHERE ip_address = '{address}'")
        addresses = [(WORDS['sub'], address)]
        test.cloud.port('other', WORDS[network], addresses, **row)

    return add


def _vlan(number):
    return lambda test: test.db.add(
        'networksegments',
        id=WORDS['other'],
        network_id=WORDS['net'],
        network_type='vlan',
        physical_network='physnet0',
        segmentation_id=number,
    )


def _interface(prefix):
    def add(test):
        subnet = test.cloud.subnet('second', WORDS['net'], prefix)
        id = test.cloud.port('other', WORDS['net'], [(subnet, f'{prefix}.7')])
        test.db.add('routerports', router_id=WORDS['router'], port_id=id)

    return add


def _associated(test):
    test.sql("UPDATE floatingips SET fixed_port_id = '{other}'")


def _route(test):
    route = {'destination': '10.8.0.0/24', 'nexthop': '10.0.0.77'}
    test.db.add('routerroutes', router_id=WORDS['router'], **route)


_NEW_PORT = 'belongs to port {other}'
# Each has a case of MENDED, what happens after its repair, and the refusal.
_TAKEN = {
    'address': ('orphan port', _port('10.0.0.9'), _NEW_PORT),
    'MAC': (
        'orphan port',
        _port('10.0.0.77', mac_address=WORDS['mac_gone']),
        _NEW_PORT,
    ),
    'VLAN': ('wrong VLAN', _vlan(9), 'belongs to segment {other}'),
    'VLAN of a switch': (
        'orphan localnet',
        _vlan(200),
        'belongs to segment {other}',
    ),
    'private address': ('orphan NAT', _port('10.0.0.5'), _NEW_PORT),
    'former target': ('wrong target', _port('10.0.0.5'), _NEW_PORT),
    'public address': ('orphan NAT', _associated, _NEW_PORT),
    'backend': ('orphan forwarding', _port('10.0.0.5'), _NEW_PORT),
    'next hop': ('orphan route', _port('10.0.0.9'), _NEW_PORT),
    'destination': ('orphan route', _route, 'the route via 10.0.0.77'),
    'address of an interface': (
        'wrong interface',
        _port('10.0.0.7'),
        _NEW_PORT,
    ),
    'prefix': (
        'orphan interface with its SNAT',
        _interface('10.9.0'),
        'belongs to router port {other}',
    ),
}


class _TestCase(test_rows.TestCase):
    def repaired(self, case):
        self.damage(test_rows.MENDED[case][2])
        self.damaged = self.tools.rows()
        (found,) = self.findings()
        self.assert_outcomes(['repaired'], self.cli.repair_now(found['id']))
        return found['id']

    def assert_refused(self, id, words):
        before = self.tools.rows()
        result = self.cli.run('undo', id)
        self.assert_error(1, words.format(**WORDS), result)
        self.assertEqual(before, self.tools.rows())

    def assert_undone(self, id):
        result = self.cli.run('undo', id)
        self.assertEqual(0, result.code, result)
        self.assertEqual(self.damaged, self.tools.rows())


class NewOwnerTest(testscenarios.WithScenarios, _TestCase):
    scenarios = [(name, {'case': case}) for name, case in _TAKEN.items()]

    def test_undo_is_refused(self):
        damage, take, words = self.case
        id = self.repaired(damage)
        take(self)
        self.assert_refused(id, words)


class NeighbourTest(_TestCase):
    def test_the_same_address_on_another_network_is_no_obstacle(self):
        id = self.repaired('orphan NAT')
        network = self.cloud.network('elsewhere')
        subnet = self.cloud.subnet('theirs', network)
        self.cloud.port('other', network, [(subnet, '10.0.0.5')])
        self.assert_undone(id)


class OlderEntryTest(_TestCase):
    """Format 3 journalled only the owners of the public address."""

    def setUp(self):
        super().setUp()
        self.id_ = self.repaired('orphan NAT')
        (document,) = self.db.column('SELECT changes FROM consistency_journal')
        changes = json.loads(document)
        del changes['claims']
        changes['owners'] = [f'port {small.WORDS["fipport"]}']
        self.db.sql(
            'UPDATE consistency_journal SET changes = %s', json.dumps(changes)
        )

    def test_an_owner_from_before_the_repair_is_no_obstacle(self):
        self.assert_undone(self.id_)

    def test_an_owner_that_has_changed_since_is_one(self):
        _port('10.0.0.5')(self)
        self.sql(
            "UPDATE standardattributes SET updated_at = datetime('now') "
            'WHERE id = (SELECT standard_attr_id FROM ports '
            "WHERE id = '{other}')"
        )
        self.assert_refused(self.id_, _NEW_PORT)
