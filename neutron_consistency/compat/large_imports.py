"""Neutron imports large libraries that its OVN client never calls.

They would take a quarter of the time and memory in which Neutron loads.
"""

from __future__ import annotations

import contextlib
import importlib
import os
import sys
import types
from typing import Any, Iterator

# These bring in openstacksdk and pyroute2.
_POSTPONED = (
    'openstack',
    'openstack.connection',
    'openstack.exceptions',
    'neutron.agent.common.utils',
)


class _StandIn(types.ModuleType):
    """It imports the real module if anything is read from it."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith('__'):  # Python's own probes must load nothing.
            raise AttributeError(name)
        if part := sys.modules.get(f'{self.__name__}.{name}'):
            return part
        _withdraw()
        return getattr(importlib.import_module(self.__name__), name)


def _withdraw() -> None:
    for name in _POSTPONED:
        if isinstance(sys.modules.get(name), _StandIn):
            del sys.modules[name]


@contextlib.contextmanager
def postponed() -> Iterator[None]:
    """Give stand-ins to the modules that are imported meanwhile."""
    os.environ['EVENTLET_NO_GREENDNS'] = 'yes'
    # Without this module, Mako does not load Pygments to colour its errors.
    sys.modules['mako.ext.pygmentplugin'] = None  # type: ignore[assignment]
    for name in _POSTPONED:
        sys.modules.setdefault(name, _StandIn(name))
    try:
        yield
    finally:
        _withdraw()
