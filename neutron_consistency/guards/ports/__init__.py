"""Guards of port requests."""
