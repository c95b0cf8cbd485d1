"""This module finds the default quota driver of the installed Neutron."""

from __future__ import annotations

import importlib.util
import pathlib

TRACKING_DRIVER = 'neutron.db.quota.driver.DbQuotaDriver'
_COUNTING_DRIVER = 'neutron.db.quota.driver_nolock.DbQuotaNoLockDriver'


def default_driver() -> str | None:
    """Read it from Neutron's source, since the command loads no Neutron.

    That the newer driver is installed says nothing, as a backport can add
    it without making it the default.
    """
    spec = importlib.util.find_spec('neutron')
    if not (spec and spec.origin):
        return None
    options = pathlib.Path(spec.origin).parent / 'conf' / 'quota.py'
    is_newer = b'driver_nolock' in options.read_bytes()
    return _COUNTING_DRIVER if is_newer else TRACKING_DRIVER
