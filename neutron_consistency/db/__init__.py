"""Our tables, and the SQL that we run against Neutron's."""
