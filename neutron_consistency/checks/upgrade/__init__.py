"""These checks find rows that would stop `neutron-db-manage upgrade`."""
