"""These checks find where OVN and Neutron disagree."""
