"""Checks of IPAM's tables against Neutron's own."""
