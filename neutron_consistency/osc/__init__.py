"""The plugin of the openstack client. It imports no server code."""
