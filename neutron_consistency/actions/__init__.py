"""An action is a change that a repair can make, with its undo."""
