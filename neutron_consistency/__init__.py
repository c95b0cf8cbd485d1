"""Prevents, finds and mends leaked state in OpenStack Neutron."""

__version__ = '1.0.0'
