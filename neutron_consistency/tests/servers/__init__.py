"""Real servers for tests, on loopback, each in a directory of its own."""
