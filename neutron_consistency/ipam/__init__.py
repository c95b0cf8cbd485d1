"""The IPAM driver: Neutron's own, with a faster choice of an address."""
