"""Checks of the ports that Nova leaves behind."""
