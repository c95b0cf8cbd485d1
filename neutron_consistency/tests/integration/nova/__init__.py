"""The checks of servers' ports, against a real Nova."""
