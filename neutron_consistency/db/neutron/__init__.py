"""This package describes Neutron's tables, and reads its resources."""
