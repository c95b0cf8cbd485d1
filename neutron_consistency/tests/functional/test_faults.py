"""Every fault: on stock Neutron, with the plugin, and with its guards off."""

import testscenarios

from neutron_consistency.tests.functional import base
from neutron_consistency.tests.functional import faults
from neutron_consistency.tests.servers import neutron
from neutron_consistency.tests.servers import shared

load_tests = testscenarios.load_tests_apply_scenarios


@shared.once
def switched_off():
    options = (
        'guard_bulk_ports',
        'guard_segment_delete',
        'guard_network_delete',
        'record_port_history',
        'guard_network_in_use',
        'guard_subnet_create',
        'guard_router_update',
        'guard_router_interface',
        'guard_floatingip_create',
        'guard_port_delete',
    )
    return neutron.Neutron(
        shared.neutron_database(migrate=False),
        workers=2,
        config={'consistency': dict.fromkeys(options, False)},
    )


class FaultTest(base.TestCase):
    scenarios = [(name, {'fault': f}) for name, f in faults.FAULTS.items()]

    def test_the_plugin_cures_it(self):
        outcome = self.fault.run(base.guarded())
        self.assertTrue(outcome.clean, outcome.summary)

    def test_stock_neutron_has_it_where_the_docs_say(self):
        outcome = self.fault.run(base.stock())
        expected = faults.PINNED not in self.fault.releases
        self.assertEqual(expected, outcome.clean, outcome.summary)


class SwitchTest(base.TestCase):
    scenarios = [
        (name, {'fault': faults.FAULTS[name]})
        for name in (
            'postcommit_failure',
            'unbound_dhcp_port',
            'segment_during_network_delete',
            'refused_external_network_delete',
            'refused_gateway_move',
        )
        if faults.PINNED in faults.FAULTS[name].releases
    ]

    def test_it_returns_with_the_guard_off(self):
        outcome = self.fault.run(switched_off())
        self.assertFalse(outcome.clean, outcome.summary)
        self.assertIn('guards: nothing', switched_off().log)
