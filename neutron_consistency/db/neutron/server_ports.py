"""This module defines when a port names a server."""

from __future__ import annotations

import sqlalchemy as sa

from neutron_consistency.common import terms
from neutron_consistency.common import text
from neutron_consistency.db.neutron import ports
from neutron_consistency.db.neutron import tables as t

# Containers' ports look like servers', and Nova knows none of them.
_CONTAINER_OWNERS = ('compute:zun', 'compute:kuryr')


def names_a_server(device_owner: str | None, device_id: str | None) -> bool:
    """Return whether the labels name a server. Any member can write them."""
    owner = device_owner or ''
    is_novas = (
        owner.startswith(terms.OF_NOVA) and owner not in _CONTAINER_OWNERS
    )
    return (is_novas or not owner) and text.is_uuid(device_id or '')


# These narrow a query. LIKE lets more through than names_a_server() does.
MAY_BE_CLAIMED = sa.and_(
    t.ports.c.device_owner.like(f'{terms.OF_NOVA}%'),
    t.ports.c.device_owner.notin_(_CONTAINER_OWNERS),
    ports.NAMES_A_UUID,
)
MAY_BE_UNCLAIMED = sa.and_(t.ports.c.device_owner == '', ports.NAMES_A_UUID)
MAY_NAME_A_SERVER = sa.or_(MAY_BE_CLAIMED, MAY_BE_UNCLAIMED)
