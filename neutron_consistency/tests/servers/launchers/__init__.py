"""Scripts that run in Nova's environment, where this package is absent."""
