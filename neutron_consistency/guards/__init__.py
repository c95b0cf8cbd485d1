"""Prevention, inside the request. Every guard works without our tables."""
