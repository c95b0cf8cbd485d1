"""These actions change OVN's databases."""
