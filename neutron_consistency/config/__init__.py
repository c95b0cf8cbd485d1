"""This package declares our options, and reads Neutron's."""
