"""This package has the base of every check, and runs the checks."""
