"""The changes that a repair can make, each with its undo."""
