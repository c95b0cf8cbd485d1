"""Neutron's rules for deletes are read whatever the layout of its source."""

import pathlib

import fixtures
import testtools

from neutron_consistency.common import exceptions
from neutron_consistency.compat import delete_rules

OLD = {
    'db/db_base_plugin_v2.py': (
        'AUTO_DELETE_PORT_OWNERS=(\n'
        '    const.DEVICE_OWNER_DHCP,  # not DEVICE_OWNER_AGENT_GW\n)'
    ),
    'plugins/ml2/db.py': (
        'def _prevent_segment_delete_with_port_bound():\n'
        '    """It calls no delete_port."""'
    ),
    'db/l3_db.py': (
        'class L3:\n'
        '    def prevent_l3_port_deletion(self, port):\n'
        '        if not port.get(\n"fixed_ips"): return'
    ),
    'ipam/drivers/neutrondb_ipam/driver.py': (
        'def deallocate(): raise errors.IpAddressAllocationNotFound()'
    ),
}


class RulesTest(testtools.TestCase):
    def rules(self, files):
        root = pathlib.Path(self.useFixture(fixtures.TempDir()).path)
        for name, source in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(source)
        return delete_rules.of(root)

    def test_layout_and_comments_change_nothing(self):
        self.assertEqual(
            ({'network:dhcp'}, False, True, True, False), self.rules(OLD)
        )

    def test_a_rule_that_has_moved_is_unknown(self):
        for name in OLD:
            self.assertRaises(
                exceptions.Unknown, self.rules, {**OLD, name: ''}
            )
