"""These checks concern OVN's metadata ports, in Neutron's tables."""
