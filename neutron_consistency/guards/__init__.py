"""Guards prevent faults inside a request. They work without our tables."""
