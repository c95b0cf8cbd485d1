"""Neutron's tables, and the SQL on them that several layers share."""
