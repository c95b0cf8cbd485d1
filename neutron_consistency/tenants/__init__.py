"""This package answers tenants, and hides what Neutron hides from them."""
