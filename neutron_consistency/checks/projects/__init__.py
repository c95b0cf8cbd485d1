"""Checks of projects and their quotas."""
