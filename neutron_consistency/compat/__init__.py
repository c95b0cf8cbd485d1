"""This package has Neutron's private names, and how its releases differ.

Distributions backport freely, so features are detected, never versions.
"""
