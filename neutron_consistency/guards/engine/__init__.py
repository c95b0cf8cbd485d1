"""This package has the base of every guard."""
