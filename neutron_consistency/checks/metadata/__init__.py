"""OVN's metadata ports, as Neutron's database has them."""
