"""Neutron's own L3 and external-network tests pass with the plugin loaded.

Neutron runs them on a core plugin that is not ML2, which we refuse.
"""

import os
import types

from neutron.tests.unit.extensions import test_external_net
from neutron.tests.unit.extensions import test_l3
from neutron.tests.unit.plugins.ml2 import test_plugin
from neutron_lib.plugins import constants
from neutron_lib.plugins import directory

from neutron_consistency.tests.integration.upstream import base

# Without ALL_CASES, the tests of the steps that the guards take part in.
_CHOSEN = (
    ''
    if os.getenv('ALL_CASES')
    else (
        'update_gateway|add_interface.*(fail|dup|bad|revert|cleanup)'
        '|floatingip.*(crd_ops$|fail)|delete_ext_net|gateway_in_use|concurrent'
    )
)
_LOADED = types.SimpleNamespace()


class _OnMl2(test_plugin.test_plugin.NeutronDbPluginV2TestCase):
    def setUp(self, plugin, **kwargs):
        super().setUp(plugin=test_plugin.PLUGIN_NAME, **kwargs)


@base.only(_CHOSEN)
class L3Test(base.Guarded, test_l3.L3NatDBSepTestCase, _OnMl2):
    # It updates a port inside a transaction, which ML2 forbids.
    test_router_add_interface_by_port_fails_nested = None

    def test_floatingip_with_invalid_create_port(self):
        """Neutron's mocks a create_port that ML2 never calls."""
        _LOADED.core = directory.get_plugin()
        self._test_floatingip_with_invalid_create_port(
            f'{__name__}._LOADED.core'
        )

    def _assert_guarded(self):
        super()._assert_guarded()
        wrapped = vars(directory.get_plugin(constants.L3))
        for name in (
            'update_router',
            'add_router_interface',
            'create_floatingip',
        ):
            self.assertIn(name, wrapped)


class Ml2ExternalNetworkTest(base.Guarded, test_plugin.TestExternalNetwork):
    pass


class ExternalNetworkTest(
    base.Guarded, test_external_net.ExtNetDBTestCase, _OnMl2
):
    pass
