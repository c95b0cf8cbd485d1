"""Where OVN and Neutron disagree."""
