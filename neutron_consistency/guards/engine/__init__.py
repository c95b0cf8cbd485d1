"""What every guard is built on."""
