"""These clients talk to Keystone, Neutron, Nova, OVN and the message bus."""
