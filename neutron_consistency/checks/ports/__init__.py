"""Checks of ports' bindings and trunks."""
