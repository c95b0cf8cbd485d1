"""These checks concern the ports of DHCP agents."""
