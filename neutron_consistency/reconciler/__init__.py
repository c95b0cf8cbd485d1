"""Scan, grace period, brake, repair, journal and undo, for every check.

It reports unless asked to act. It acts only on a finding seen twice, a grace
period apart, and never on what it could not look up. Each repair tests its
condition again in the statement or request that acts.
"""
