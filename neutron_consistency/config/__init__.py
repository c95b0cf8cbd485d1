"""Our options, and what Neutron's say."""
