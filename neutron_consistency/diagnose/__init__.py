"""This package finds out why a packet does not reach a port. It only reads."""
