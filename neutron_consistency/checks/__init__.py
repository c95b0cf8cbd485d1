"""The checks, in a folder for each family. engine/ finds and runs them."""
