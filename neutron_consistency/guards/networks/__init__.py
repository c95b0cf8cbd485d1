"""These guard the requests for networks, subnets and segments."""
