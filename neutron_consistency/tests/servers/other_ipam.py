"""An IPAM driver that is not "internal"."""

from neutron.ipam.drivers.neutrondb_ipam import driver


class OtherPool(driver.NeutronDbPool):
    """Neutron's own driver under another name."""
