"""Every private Neutron name, and every difference between releases.

Distributions backport freely, so features are detected, never versions.
"""
