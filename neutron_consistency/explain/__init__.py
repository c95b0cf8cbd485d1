"""This package says who has an address, and what blocks a delete."""
