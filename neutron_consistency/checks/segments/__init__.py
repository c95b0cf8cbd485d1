"""These checks concern segments, and the hosts that reach them."""
