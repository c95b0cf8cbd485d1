"""This package is the neutron-consistency command. It never loads ML2."""
