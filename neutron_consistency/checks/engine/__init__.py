"""What every check is built on, and what runs it."""
