"""This package has our extensions of Neutron's REST API."""
