"""Our copies of Neutron's words are Neutron's."""

from neutron_lib import constants
import testtools

from neutron_consistency.common import terms

NAMES = {
    'AGENT_GATEWAY': 'DEVICE_OWNER_AGENT_GW',
    'DHCP': 'DEVICE_OWNER_DHCP',
    'DVR_INTERFACE': 'DEVICE_OWNER_DVR_INTERFACE',
    'FLOATING_IP': 'DEVICE_OWNER_FLOATINGIP',
    'GATEWAY': 'DEVICE_OWNER_ROUTER_GW',
    'HA_INTERFACE': 'DEVICE_OWNER_HA_REPLICATED_INT',
    'HA_PORT': 'DEVICE_OWNER_ROUTER_HA_INTF',
    'INTERFACE': 'DEVICE_OWNER_ROUTER_INTF',
    'NO_PREFIX_YET': 'PROVISIONAL_IPV6_PD_PREFIX',
    'OF_NEUTRON': 'DEVICE_OWNER_NETWORK_PREFIX',
    'OF_NOVA': 'DEVICE_OWNER_COMPUTE_PREFIX',
    'RESERVED_DHCP': 'DEVICE_ID_RESERVED_DHCP_PORT',
    'SNAT': 'DEVICE_OWNER_ROUTER_SNAT',
}


class TermsTest(testtools.TestCase):
    def test_those_that_every_neutron_lib_has(self):
        self.assertEqual(
            {ours: getattr(constants, its) for ours, its in NAMES.items()},
            {ours: getattr(terms, ours) for ours in NAMES},
        )
