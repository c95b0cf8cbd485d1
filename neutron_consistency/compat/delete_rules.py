"""Where releases of Neutron differ in the deletes that they refuse.

The command line must not import Neutron, so this reads the installed source.
"""

from __future__ import annotations

import functools
from importlib import util
import pathlib
import re
from typing import NamedTuple

from neutron_consistency.common import exceptions
from neutron_consistency.common import terms

_OWNERS = {
    'DEVICE_OWNER_AGENT_GW': terms.AGENT_GATEWAY,
    'DEVICE_OWNER_DHCP': terms.DHCP,
    'DEVICE_OWNER_DISTRIBUTED': terms.OVN_METADATA,
}


class Rules(NamedTuple):
    # The ports of these owners keep no network or subnet in use.
    auto_deleted_owners: frozenset[str]
    # Whether a segment's delete takes such ports with it.
    segment_deletes_ports: bool
    # Whether a router's port may be deleted once it has no address.
    frees_addressless_ports: bool
    # Whether a port's delete fails if IPAM has not reserved its address.
    needs_reservation: bool
    has_extra_gateways: bool


@functools.lru_cache(maxsize=None)
def installed() -> Rules:
    owners = _part(
        r'^AUTO_DELETE_PORT_OWNERS = \[.*?\]',
        _source('common/_constants.py') + _source('db/db_base_plugin_v2.py'),
    )
    l3_check = _part(
        r'def prevent_l3_port_deletion\(.*?ServicePortInUse',
        _source('db/l3_db.py'),
    )
    ipam_driver = _source('ipam/drivers/neutrondb_ipam/driver.py')
    return Rules(
        frozenset(value for key, value in _OWNERS.items() if key in owners),
        'get_auto_deletable_port_ids' in _source('plugins/ml2/db.py'),
        'if not fixed_ips:' in l3_check,
        'IpAddressAllocationNotFound' in ipam_driver,
        bool(_source('db/l3_extra_gws_db.py')),
    )


def _source(name: str) -> str:
    spec = util.find_spec('neutron')
    if not (spec and spec.origin):
        raise exceptions.Unknown(
            'Neutron is not installed here, so its rules for deletes are '
            "unknown. Run this where Neutron's server is installed."
        )
    path = pathlib.Path(spec.origin).parent / name
    return path.read_text(encoding='utf-8') if path.exists() else ''


def _part(pattern: str, source: str) -> str:
    found = re.search(pattern, source, re.MULTILINE | re.DOTALL)
    if not found:
        raise exceptions.Unknown(
            "This Neutron's rules for deletes are not where they were "
            'expected. Upgrade neutron-consistency.'
        )
    return found[0]
