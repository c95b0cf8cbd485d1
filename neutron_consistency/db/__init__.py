"""own/ has the SQL on our tables, and neutron/ has that on Neutron's."""
