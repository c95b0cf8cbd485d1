"""Checks of routers, floating IPs and their ports."""
