"""Checks of DHCP agents' ports."""
