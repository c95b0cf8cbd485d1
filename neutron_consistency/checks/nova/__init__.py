"""These checks find the ports that Nova leaves behind."""
