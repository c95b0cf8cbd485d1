"""Releases of Neutron differ in how they use OVN's metadata port.

Each function raises Unknown if the installed source does not tell.
"""

from __future__ import annotations

import functools

from neutron_consistency.compat import neutron_source
from neutron_consistency.compat import ovn_rows

_AGENT = 'agent/ovn/metadata/agent.py'


@functools.lru_cache(maxsize=None)
def needs_device_id() -> bool:
    """Return whether Neutron finds the port only by its device_id."""
    path = neutron_source.root() / ovn_rows.CLIENT
    return 'device_id' in neutron_source.names_in('_find_metadata_port', path)


@functools.lru_cache(maxsize=None)
def serves_ipv6() -> bool:
    """Return whether a server that has only IPv6 gets metadata too."""
    path = neutron_source.root() / _AGENT
    names = neutron_source.names_in('provision_datapath', path)
    return 'METADATA_V6_IP' in names
