"""The REST extension."""
