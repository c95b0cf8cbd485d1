"""This module answers whether a port is OVN's metadata port.

Neutron knows that port only by its device_owner and device_id:

- Neutron 16 takes any `network:dhcp` port that names no DHCP agent. It writes
  the device_id `ovnmeta-ID`, which ports from before that release lack.
- Neutron 17 changes the owner of the `ovnmeta-ID` ports to
  `network:distributed`. For a while it takes any port with that owner too.
- New releases want both `network:distributed` and `ovnmeta-ID`, because the
  health monitors of OVN's load balancers have that owner as well.

The owner of a network can write both fields. So each answer says how Neutron
treats a port. None of them is evidence that a port may be deleted.
"""

from __future__ import annotations

import sqlalchemy as sa

from neutron_consistency.common import terms
from neutron_consistency.compat import sql
from neutron_consistency.db.neutron import tables as t

_OWNERS = (terms.OVN_METADATA, terms.DHCP)
_PREFIX = 'ovnmeta'
_AGENT_PREFIX = 'dhcp'


def device_id(network_or_segment_id: str) -> str:
    """Return the device_id that Neutron gives to a new metadata port."""
    return f'{_PREFIX}-{network_or_segment_id}'


def served_id(device_id: str) -> str | None:
    """Return the id of the network or segment that a device_id names."""
    prefix, _, id = device_id.partition('-')
    return id if prefix == _PREFIX else None


def is_labelled(device_owner: str, device_id: str) -> bool:
    """Return whether the port has the labels that some release writes.

    Ask this before you expect a port to behave as a metadata port.
    """
    return device_owner in _OWNERS and device_id.startswith(_PREFIX)


def has_newest_labels(device_owner: str, device_id: str) -> bool:
    """Return whether the newest releases take it for a metadata port."""
    return device_owner == terms.OVN_METADATA and bool(served_id(device_id))


def may_be_one(device_owner: str, device_id: str) -> bool:
    """Return whether any release of Neutron takes it for the metadata port.

    Ask this before you let a port go, if losing a metadata port would harm.
    """
    names_an_agent = device_id.startswith((_AGENT_PREFIX, terms.RESERVED_DHCP))
    return device_owner == terms.OVN_METADATA or (
        device_owner == terms.DHCP and not names_an_agent
    )


_port = t.ports.c
NAMES_A_DHCP_AGENT = sa.or_(
    _port.device_id.like(f'{_AGENT_PREFIX}%'),
    _port.device_id == terms.RESERVED_DHCP,
)
_IS_IN_OVN = sql.exists(
    t.ovn_resources, t.ovn_resources.c.resource_uuid == _port.id
)
# This is may_be_one() in SQL, where more is known: a DHCP port without the
# label counts only if Neutron's OVN driver has a record of it.
MAY_BE_ONE = sa.and_(
    _port.device_owner.in_(_OWNERS),
    sa.or_(
        _port.device_owner != terms.DHCP,
        _port.device_id.like(f'{_PREFIX}%'),
        sa.and_(~NAMES_A_DHCP_AGENT, _IS_IN_OVN),
    ),
)
