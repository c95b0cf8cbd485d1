"""Releases of Neutron differ in the deletes that they refuse."""

from __future__ import annotations

import functools
import pathlib
from typing import NamedTuple

from neutron_consistency.common import terms
from neutron_consistency.compat import neutron_source

_OWNERS = {
    'DEVICE_OWNER_AGENT_GW': terms.AGENT_GATEWAY,
    'DEVICE_OWNER_DHCP': terms.DHCP,
    'DEVICE_OWNER_DISTRIBUTED': terms.OVN_METADATA,
}


class Rules(NamedTuple):
    # The ports of these owners keep no network or subnet in use.
    auto_deleted_owners: frozenset[str]
    # If this is true, a segment's delete takes such ports with it.
    segment_deletes_ports: bool
    # If this is true, a router's port may be deleted once it has no address.
    frees_addressless_ports: bool
    # If this is true, a port's delete fails unless IPAM has reserved its
    # address.
    needs_reservation: bool
    has_extra_gateways: bool


@functools.lru_cache(maxsize=None)
def installed() -> Rules:
    return of(neutron_source.root())


def of(root: pathlib.Path) -> Rules:
    owners = neutron_source.names_in(
        'AUTO_DELETE_PORT_OWNERS',
        root / 'common/_constants.py',
        root / 'db/db_base_plugin_v2.py',
    )
    segment = neutron_source.names_in(
        '_prevent_segment_delete_with_port_bound', root / 'plugins/ml2/db.py'
    )
    l3 = neutron_source.names_in(
        'prevent_l3_port_deletion', root / 'db/l3_db.py'
    )
    ipam = neutron_source.names_in(
        'deallocate', root / 'ipam/drivers/neutrondb_ipam/driver.py'
    )
    return Rules(
        frozenset(value for key, value in _OWNERS.items() if key in owners),
        'delete_port' in segment,
        'fixed_ips' in l3,
        'IpAddressAllocationNotFound' in ipam,
        (root / 'db/l3_extra_gws_db.py').exists(),
    )
