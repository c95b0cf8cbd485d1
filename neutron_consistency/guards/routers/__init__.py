"""Guards of router and floating IP requests."""
