"""SQL: on our tables in own/, on Neutron's in neutron/."""
