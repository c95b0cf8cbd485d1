"""Prevents, finds and repairs leaked state in OpenStack Neutron."""

__version__ = '1.2.0'
