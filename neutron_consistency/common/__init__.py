"""Words, errors and text that every layer uses."""
