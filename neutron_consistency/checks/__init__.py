"""Each family of checks has a folder. engine/ finds and runs them."""
