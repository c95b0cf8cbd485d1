"""Guards of network, subnet and segment requests."""
