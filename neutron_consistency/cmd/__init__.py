"""The neutron-consistency command. It never loads ML2."""
