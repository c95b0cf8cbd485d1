"""Checks of segments, and of the hosts that reach them."""
