"""Neutron's own tests, from its wheel, pass with the plugin loaded."""

from neutron.plugins.ml2 import plugin as ml2_plugin
from neutron.tests.unit.extensions import test_segment
from neutron.tests.unit.plugins.ml2 import test_plugin

from neutron_consistency.tests.integration.upstream import base


class PortsTest(base.Migrated, test_plugin.TestMl2PortsV2):
    pass


@base.only('bulk|test_delete_port|device_id')
class PortsWithoutOurTablesTest(base.Guarded, test_plugin.TestMl2PortsV2):
    pass


class FaultyDriverTest(base.Migrated, test_plugin.TestFaultyMechansimDriver):
    pass


# The rest validate a subnet's attributes, and reach no code of ours.
@base.only('bulk|delet|_port')
class SubnetsTest(base.Migrated, test_plugin.TestMl2SubnetsV2):
    pass


class Ml2SegmentsTest(base.Guarded, test_plugin.TestML2Segments):
    pass


class MultiSegmentTest(base.Guarded, test_plugin.TestMultiSegmentNetworks):
    pass


class RoutedNetworksTest(base.Guarded, test_segment.TestSegmentAwareIpamML2):
    pass


@base.only('delet')
class NetworksTest(base.Guarded, test_plugin.TestMl2NetworksV2):
    pass


# Older releases run these on a core plugin that is not ML2, which we refuse.
if issubclass(test_segment.SegmentTestPlugin, ml2_plugin.Ml2Plugin):

    class SegmentsTest(base.Guarded, test_segment.TestSegment):
        pass
