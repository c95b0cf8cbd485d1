"""Rows that would stop `neutron-db-manage upgrade` halfway."""
