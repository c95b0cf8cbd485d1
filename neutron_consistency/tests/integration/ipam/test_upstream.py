"""Neutron's own IPAM tests, from its wheel, pass with our driver."""

import types

import fixtures
from neutron.ipam import driver as ipam_driver
from neutron.ipam.drivers.neutrondb_ipam import driver as internal
from neutron.tests.unit.db import test_ipam_pluggable_backend as test_backend
from neutron.tests.unit.ipam.drivers.neutrondb_ipam import test_driver
from oslo_config import cfg

from neutron_consistency.ipam import driver
from neutron_consistency.tests.integration.upstream import base


class OurClasses:
    """For tests that name the internal driver's classes."""

    def setUp(self):
        self.useFixture(fixtures.FakeLogger())
        ours = types.SimpleNamespace(
            NeutronDbPool=driver.Pool, NeutronDbSubnet=driver.Subnet
        )
        self.patch(test_driver, 'driver', ours)
        # They allocate from what allocate_subnet() returns. Neutron does not.
        self.patch(internal, 'NeutronDbSubnet', driver.Subnet)
        super().setUp()
        self.assertIsInstance(self.ipam_pool, driver.Pool)


class OurOption:
    """For tests that set ipam_driver to internal in their setUp()."""

    def setUp(self):
        self.useFixture(fixtures.FakeLogger())
        super().setUp()
        cfg.CONF.set_override('ipam_driver', 'consistency')
        loaded = ipam_driver.Pool.get_instance(None, None)
        self.assertIsInstance(loaded, driver.Pool)


class PoolTest(OurClasses, test_driver.TestNeutronDbIpamPool):
    pass


class SubnetTest(OurClasses, test_driver.TestNeutronDbIpamSubnet):
    pass


class RollbackTest(OurOption, test_backend.TestRollback):
    pass


# The rest are about other attributes, or only name their addresses.
@base.only('alloc|bulk|requested|prefer_next|update_ip|add_additional')
class PortsTest(OurOption, test_backend.TestIpamPorts):
    pass


@base.only('update.*pool|_port')
class SubnetsTest(OurOption, test_backend.TestIpamSubnets):
    pass
