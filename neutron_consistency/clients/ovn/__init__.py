"""This package talks to OVN, and holds the names that Neutron uses there."""
