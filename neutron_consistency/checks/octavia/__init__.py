"""These checks find the ports that Octavia leaves behind."""
