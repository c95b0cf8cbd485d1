"""The doctor tests the installation, and names a remedy for each fault."""
