"""Every layer uses these constants, errors and functions for text."""
