"""This is the plugin of the openstack client. It imports no server code."""
