"""A mechanism driver that only makes OVN's maintenance task run more often."""

from neutron.plugins.ml2.drivers.ovn.mech_driver.ovsdb import maintenance
from neutron_lib.plugins.ml2 import api


class HurryDriver(api.MechanismDriver):
    def check_vlan_transparency(self, context):
        return True

    def initialize(self):
        task = maintenance.DBInconsistenciesPeriodics.check_for_inconsistencies
        task._periodic_spacing = 2
