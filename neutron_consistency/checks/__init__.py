"""One module for each family of invariants. registry.py lists the checks."""
