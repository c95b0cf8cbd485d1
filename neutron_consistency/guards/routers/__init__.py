"""These guard the requests for routers and floating IPs."""
