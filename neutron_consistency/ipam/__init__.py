"""Our IPAM driver is Neutron's own, with a faster choice of an address."""
