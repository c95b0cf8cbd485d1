"""These checks concern routers, floating IPs and their ports."""
