"""The changes that mend a fault, each with its undo."""
