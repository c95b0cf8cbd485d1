"""This package prevents, finds and repairs leaked state in Neutron."""

__version__ = '1.3.0'
